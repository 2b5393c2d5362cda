"""Reading, searching, writing and exporting nodes."""
