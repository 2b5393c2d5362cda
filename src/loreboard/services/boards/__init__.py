"""Live boards, and the operations on them."""
