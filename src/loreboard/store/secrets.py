"""Secrets for cards' sources. They must be sent to their hosts, so they are stored unhashed."""

from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Connection, Table, Text, delete, insert, select

from loreboard.store.tables import metadata, required

source_secrets = Table(
    "source_secrets",
    metadata,
    Column("name", Text, primary_key=True),
    *required(Text, "value", "host"),
    # Comma-separated.
    Column("methods", Text, nullable=False),
    Column("created", BigInteger, nullable=False),
)


class Stored(NamedTuple):
    name: str
    value: str
    host: str
    methods: str
    created: int


def listed(connection: Connection) -> list[Stored]:
    return [Stored(*row) for row in connection.execute(select(source_secrets).order_by(source_secrets.c.name))]


def put(connection: Connection, secret: Stored) -> None:
    remove(connection, secret.name)
    connection.execute(insert(source_secrets), secret._asdict())


def remove(connection: Connection, name: str) -> bool:
    return connection.execute(delete(source_secrets).where(source_secrets.c.name == name)).rowcount > 0
