"""What an agent is told for a prompt, and why."""
