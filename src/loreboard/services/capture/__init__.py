"""Turning plain sentences into nodes."""
