"""Saved views of the graph."""
