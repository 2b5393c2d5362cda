"""The rules of the graph, as pure code: no I/O, and the clock and search results are arguments."""
