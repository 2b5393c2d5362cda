"""Turns a PostgreSQL URL into connection parameters. No message made here holds any part of the password."""

import re
from importlib.util import find_spec
from typing import Any

from loreboard.errors import Invalid

# Threads of one process that may read at once. Its one writer, and a read inside a read, do not count.
READERS = 8
# A URL may set its own. With these, a server that has vanished is noticed within half a minute.
_DEFAULTS = {
    "application_name": "loreboard",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
# A standby would answer with an older graph.
_REQUIRED = {"client_encoding": "UTF8", "target_session_attrs": "read-write"}
_MALFORMED = (
    "the database URL is not valid: write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with only libpq's "
    "parameters after a ?, and percent-encode any @ / % or space in the password"
)


def parameters(url: str) -> dict[str, Any]:
    """Return what to connect with. Raises `Invalid`."""
    if not url.startswith(("postgresql://", "postgres://")):
        raise Invalid("the database URL must start with postgresql:// or postgres://; for SQLite, give none")
    if not find_spec("psycopg"):
        raise Invalid("PostgreSQL needs the postgres extra: pip install 'loreboard[postgres]'")
    from psycopg import Error
    from psycopg.conninfo import conninfo_to_dict

    try:
        given = conninfo_to_dict(url)
    except (Error, UnicodeError):
        raise Invalid(_MALFORMED) from None
    # After an unescaped @ or /, the rest of a password is read as one of these, which messages show.
    if "@" in f"{given.get('host')}{given.get('dbname')}" or not re.fullmatch(r"[0-9,]*", str(given.get("port", ""))):
        raise Invalid(_MALFORMED)
    return {**_DEFAULTS, **given, **_REQUIRED}


def described(url: str) -> str:
    given = parameters(url)
    place = ":".join(given[name] for name in ("host", "port") if name in given)
    return f"the PostgreSQL database {given.get('dbname', 'of this user')} on {place or 'this machine'}"
