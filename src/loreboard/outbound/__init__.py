"""Calls that leave the server: HTTP requests, models, external programs and SQLite files."""
