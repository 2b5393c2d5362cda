"""Importing node files and other tools' records."""
