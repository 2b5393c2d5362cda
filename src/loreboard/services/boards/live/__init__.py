"""Running boards: their state in this process, their drivers and their event streams."""
