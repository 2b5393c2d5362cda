"""Staging imported files and records, and merging them with edits made here."""
