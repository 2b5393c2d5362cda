"""Choosing and printing the nodes that an agent is told."""
