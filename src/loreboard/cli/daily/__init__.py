"""The commands listed under "Daily" in `loreboard --help`."""
