"""Add Loreboard to an agent host's files, and remove it again."""
