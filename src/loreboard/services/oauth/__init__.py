"""The OAuth authorization server: clients, consent, grants and device sign-ins."""
