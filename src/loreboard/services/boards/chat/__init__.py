"""A card's chat, and the operator's program that answers it."""
