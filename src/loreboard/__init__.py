"""Self-hosted memory for a team and its coding agents."""
