"""Makes PostgreSQL store and compare values as SQLite does, so that one definition of a table serves both."""

from typing import Any

from psycopg import Connection
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from sqlalchemy import Column, Integer, Text
from sqlalchemy.ext.compiler import compiles


@compiles(Integer, "postgresql")
def _integer(_type: Integer, _compiler: object, **context: Any) -> str:
    """Columns have 64 bits, as SQLite's do. Casts are left alone, because SQLAlchemy's own queries need them."""
    return "BIGINT" if _defines_column(context) else "INTEGER"


@compiles(Text, "postgresql")
def _text(_type: Text, _compiler: object, **context: Any) -> str:
    """Columns sort by bytes, whatever the database's language."""
    return 'TEXT COLLATE "C"' if _defines_column(context) else "TEXT"


def _defines_column(context: dict[str, Any]) -> bool:
    return isinstance(context.get("type_expression"), Column)


# PostgreSQL's text cannot hold NUL. Part of the stored format, and chosen so that the order of texts is kept.
_ESCAPE, _FOR_NUL, _FOR_ESCAPE = b"\1", b"\1\2", b"\1\3"


class _TextDumper(Dumper):
    def dump(self, obj: str) -> bytes:
        return obj.encode().replace(_ESCAPE, _FOR_ESCAPE).replace(b"\0", _FOR_NUL)


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        if "\1" in text:
            return bytes(data).replace(_FOR_NUL, b"\0").replace(_FOR_ESCAPE, _ESCAPE).decode()
        return text


def adapt(connection: Connection[Any]) -> None:
    connection.adapters.register_dumper(str, _TextDumper)
    connection.adapters.register_loader("text", _TextLoader)
