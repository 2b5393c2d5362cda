"""The queue: which nodes are open work, and in what order."""
