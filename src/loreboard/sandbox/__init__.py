"""Worker processes for code that users write. They are killed at a deadline and capped in memory."""
