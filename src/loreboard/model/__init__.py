"""The node format, and the declaration of each operation."""
