"""People: who they are, joining and leaving, and routing questions to them."""
