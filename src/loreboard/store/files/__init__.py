"""Node files, card files and the graph snapshot on disk."""
