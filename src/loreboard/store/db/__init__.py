"""SQLite and PostgreSQL themselves: connections, locks, upgrades and backups."""
