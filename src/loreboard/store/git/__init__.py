"""The git mirror and its remote."""
