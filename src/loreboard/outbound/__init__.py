"""Calls that leave the server: to a model, over HTTP or as a command."""
