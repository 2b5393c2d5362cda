"""Who may call: tokens, sessions, lens tickets, rate limits and people."""
