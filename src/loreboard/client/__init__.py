"""Programs that talk to a server."""
