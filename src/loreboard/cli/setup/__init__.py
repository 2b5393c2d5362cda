"""The commands listed under "Set-up" in `loreboard --help`."""
