"""The rules of the graph. Pure: data in, data out; the clock and the ranking are arguments."""
