"""Storing what scans find in a repository, and keeping it in memory for digests."""
