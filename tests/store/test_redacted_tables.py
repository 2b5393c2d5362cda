import json
import sqlite3
import subprocess
import sys
from contextlib import closing

from loreboard.store.db.database import Database

LIST_TABLES = """
import json
from loreboard.store import rewriting
print(json.dumps({table.name: table.c.keys() for table in rewriting.tables()}))
"""


def test_a_fresh_process_would_redact_every_column_of_every_table(tmp_path):
    """This process has imported every table already, so it would not notice one that a redaction misses."""
    Database(tmp_path / "loreboard.db").close()
    with closing(sqlite3.connect(tmp_path / "loreboard.db")) as connection:
        stored = connection.execute(
            "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c"
            " WHERE m.type = 'table' AND m.name != 'alembic_version'"
        ).fetchall()
    listed = json.loads(subprocess.check_output([sys.executable, "-c", LIST_TABLES]))
    assert {(table, column) for table, columns in listed.items() for column in columns} == set(stored)
