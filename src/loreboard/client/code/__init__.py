"""What only a client can do with code, since the server has no checkout."""
