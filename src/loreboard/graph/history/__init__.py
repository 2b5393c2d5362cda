"""Rules about the past: dates of work, analytics, and erasing a text."""
