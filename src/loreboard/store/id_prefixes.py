"""Node ids for shell completion. It uses the driver directly, since loading SQLAlchemy is too slow for a key press."""

from contextlib import closing
from pathlib import Path
from typing import Any

from loreboard.paths import SQLITE_FILE, database_url


def ids_starting(home: Path, start: str, most: int) -> list[str]:
    """Return the ids that begin with `start`. It only reads, so it never creates or migrates a home."""
    query = "SELECT DISTINCT node_id FROM changes WHERE node_id BETWEEN ? AND ? AND fault IS NULL ORDER BY 1 LIMIT ?"
    database: Any
    if url := database_url():
        import psycopg

        from loreboard.store.db.postgres_url import parameters

        fail_fast: dict[str, Any] = {**parameters(url), "connect_timeout": 2}
        database, query = psycopg.connect(**fail_fast), query.replace("?", "%s")
    else:
        import sqlite3

        database = sqlite3.connect(f"{(home / SQLITE_FILE).as_uri()}?mode=ro", uri=True, timeout=1)
    with closing(database):
        return [node_id for (node_id,) in database.execute(query, (start, f"{start}~", most))]
