"""Where things are kept: the SQL record, the git mirror, cached snapshots, and node files on disk."""
