"""Where cards get their data: one module for each kind of source."""
