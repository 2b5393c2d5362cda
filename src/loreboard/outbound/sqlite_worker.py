"""Runs one read-only query: a JSON request on standard input, rows on standard output, a refusal on standard error.

It is a process of its own because SQLite's memory limit is for a whole process, and some queries cannot be
interrupted. It imports only the standard library, to start quickly.
"""

import json
import math
import signal
import sqlite3
import sys

ROWS = 100_000
MEMORY_BYTES = 256 * 1024 * 1024

# Virtual tables such as json_each prepare writes that they never run. A real one fails on the read-only file.
_ALLOWED = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_RECURSIVE,
    sqlite3.SQLITE_INSERT,
    sqlite3.SQLITE_UPDATE,
    sqlite3.SQLITE_DELETE,
}
# Full-text tables ask for data_version.
_PRAGMAS = ("data_version", "table_info")
_OUR_TABLES = "SELECT count(*) FROM sqlite_master WHERE name IN ('changes_by_node', 'entries', 'tokens')"


def _authorize(action: int, first: str | None, second: str | None, *_: object) -> int:
    allowed = (
        action in _ALLOWED
        or (action == sqlite3.SQLITE_FUNCTION and second not in ("load_extension", "fts3_tokenizer"))
        or (action == sqlite3.SQLITE_PRAGMA and first in _PRAGMAS)
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return value.hex()
    return None if isinstance(value, float) and math.isinf(value) else value


def _answer(uri: str, query: str, params: list[object], max_bytes: int, seconds: int) -> None:
    # In case the server dies first.
    signal.alarm(seconds)
    connection = sqlite3.connect(f"{uri}?mode=ro", uri=True, isolation_level=None)
    connection.executescript(f"PRAGMA hard_heap_limit={MEMORY_BYTES}; PRAGMA temp_store=MEMORY; PRAGMA query_only=ON")
    if connection.execute(_OUR_TABLES).fetchone()[0] == 3:
        sys.exit("that is a Loreboard database or backup, which holds secrets")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, max_bytes)
    connection.set_authorizer(_authorize)
    cursor = connection.execute(query, params)
    names = [column[0] for column in cursor.description or ()]
    if not names:
        sys.exit("it must be one SELECT")
    if len(set(names)) < len(names):
        sys.exit("two of its columns have the same name; rename one with AS")
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    sys.stdout.write("[")
    for count, row in enumerate(cursor):
        if count == ROWS:
            sys.exit(f"it gives over {ROWS} rows; add LIMIT, or aggregate")
        sys.stdout.write(("," if count else "") + encode(dict(zip(names, map(_plain, row), strict=True))))
    sys.stdout.write("]")


if __name__ == "__main__":
    try:
        _answer(**json.load(sys.stdin))
    except MemoryError:
        sys.exit(f"it needs over {MEMORY_BYTES // 2**20} MiB of memory")
    except (sqlite3.Error, ValueError, OverflowError) as error:
        refused = getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY)
        sys.exit(f"{error}; a source may only read, with one SELECT" if refused else str(error)[:500])
