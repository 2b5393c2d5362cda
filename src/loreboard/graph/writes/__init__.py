"""How a write is staged, validated and authorised."""
