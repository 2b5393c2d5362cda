"""Upkeep: the periodic jobs and their scheduler, warm-up, git pushes and backups."""
