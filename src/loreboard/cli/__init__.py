"""The `loreboard` command. Each subcommand is imported only when it is run."""
