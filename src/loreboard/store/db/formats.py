"""The format of a database, which is the number of its last migration, and the step to a later one."""

from functools import cache
from pathlib import Path

from sqlalchemy import Connection, inspect

from loreboard.errors import LoreError

TABLE = "alembic_version"
_MIGRATIONS = Path(__file__).parents[1] / "migrations"


@cache
def _known() -> list[str]:
    return sorted(path.name.partition("_")[0] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def current() -> str:
    return _known()[-1]


def stored(connection: Connection, what: str = "this database") -> str | None:
    """Return the database's format, or None if it has none. Raises `LoreError` if it is newer or foreign."""
    if not inspect(connection).has_table(TABLE):
        return None
    found: str | None = connection.exec_driver_sql(f"SELECT version_num FROM {TABLE}").scalar()
    if found is None or found in _known():
        return found
    if not (len(found) == len(current()) and found.isdecimal()):
        raise LoreError(f"{what} belongs to another program")
    raise LoreError(
        f"{what} was written by a newer Loreboard (format {found}; this one reads up to {current()}). "
        "It has not been changed; upgrade to open it"
    )


def upgrade(connection: Connection, to: str = "head") -> None:
    """Run the migrations in the caller's transaction."""
    # Imported here because it is slow to load and most starts do not need it.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)
