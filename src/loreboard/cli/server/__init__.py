"""The commands listed under "Server" in `loreboard --help`, and the process that `serve` runs."""
