"""What the server checks and records by itself: findings and repository fingerprints."""
