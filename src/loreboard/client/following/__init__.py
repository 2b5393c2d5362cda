"""Keeping imported records as they are on their repository's default branch."""
