"""OAuth clients, codes, grants and device sign-ins. Each table is trimmed as it is added to."""

from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, Index, Table, delete, exists, insert, or_, select, update
from sqlalchemy.types import JSON, BigInteger, Boolean, Double, Text

from loreboard.store.derived_tokens import derived_tokens, end_family
from loreboard.store.tables import metadata, required, tokens

IDLE_CLIENTS, IDLE_CLIENTS_PER_ADDRESS = 2000, 200
DEVICES, DEVICES_PER_ADDRESS = 1000, 50
GRANTS_PER_TOKEN = CODES_PER_TOKEN = 100
_SPENT = "spent "

clients = Table(
    "oauth_clients",
    metadata,
    Column("id", Text, primary_key=True),
    *required(Text, "name", "address"),
    Column("redirect_uris", JSON, nullable=False),
    Column("created", Double, nullable=False),
    Column("used", Boolean, nullable=False),
)
codes = Table(
    "oauth_codes",
    metadata,
    Column("hash", Text, primary_key=True),
    *required(Text, "client", "redirect_uri", "challenge", "parent", "family"),
    Column("read_only", Boolean, nullable=False),
    Column("expires", Double, nullable=False),
)
grants = Table(
    "oauth_grants",
    metadata,
    Column("family", Text, primary_key=True),
    *required(Text, "client", "parent"),
    Column("renewed", Double, nullable=False),
    Index("oauth_grants_by_parent", "parent"),
)
devices = Table(
    "oauth_devices",
    metadata,
    Column("hash", Text, primary_key=True),
    *required(Text, "user_hash", "client", "address", "parent"),
    *required(Double, "expires", "polled"),
    Column("pause", BigInteger, nullable=False),
    *required(Boolean, "read_only", "denied"),
    Index("oauth_devices_by_user_code", "user_hash", unique=True),
)


class Client(NamedTuple):
    id: str
    name: str
    redirect_uris: list[str]


class Code(NamedTuple):
    hash: str
    client: str
    redirect_uri: str
    challenge: str
    # The hash of the personal token that approved it.
    parent: str
    read_only: bool
    expires: float
    # The grant that it was exchanged for, once it has been.
    family: str = ""


class Grant(NamedTuple):
    family: str
    client: str
    renewed: float
    # Of its refresh token, which outlasts its other tokens.
    expires: int
    read_only: bool
    # The hash of the personal token that approved it.
    parent: str
    person: str
    parent_label: str
    parent_expires: int | None
    # Only a registered client has these.
    client_name: str | None
    redirect_uris: list[str] | None


class Device(NamedTuple):
    hash: str
    user_hash: str
    client: str
    address: str
    expires: float
    # The seconds to leave between polls.
    pause: int
    polled: float = 0
    # The hash of the personal token that approved it, once one has.
    parent: str = ""
    read_only: bool = False
    denied: bool = False


def find_client(connection: Connection, client_id: str) -> Client | None:
    row = connection.execute(select(*clients.c[Client._fields]).where(clients.c.id == client_id)).first()
    return Client(*row) if row else None


def add_client(connection: Connection, client: Client, address: str, now: float) -> None:
    """Store a client, evicting idle ones (no grant or code) if need be, first those that were never used."""
    granted = (
        select(grants.c.client)
        .join(tokens, tokens.c.hash == grants.c.parent)
        .where(_token_in_force(now), has_tokens(now))
    )
    idle = clients.c.id.not_in(granted.union(select(codes.c.client).where(codes.c.expires > now)))
    order = [clients.c.used, clients.c.created]
    _make_room(connection, clients.c.id, IDLE_CLIENTS_PER_ADDRESS, order, idle, clients.c.address == address)
    _make_room(connection, clients.c.id, IDLE_CLIENTS, order, idle)
    connection.execute(insert(clients), {**client._asdict(), "address": address, "created": now, "used": False})


def find_code(connection: Connection, code_hash: str) -> Code | None:
    row = connection.execute(select(*codes.c[Code._fields]).where(codes.c.hash == code_hash)).first()
    return Code(*row) if row else None


def add_code(connection: Connection, code: Code, now: float) -> None:
    connection.execute(delete(codes).where(codes.c.expires <= now))
    _make_room(connection, codes.c.hash, CODES_PER_TOKEN, [codes.c.expires], codes.c.parent == code.parent)
    connection.execute(insert(codes), code._asdict())
    connection.execute(update(clients).where(clients.c.id == code.client).values(used=True))


def spend_code(connection: Connection, code_hash: str, family: str) -> None:
    connection.execute(update(codes).where(codes.c.hash == code_hash).values(family=family))


def client_of_grant(connection: Connection, family: str) -> str | None:
    client: str | None = connection.scalar(select(grants.c.client).where(grants.c.family == family))
    return client


def grants_in_force(
    connection: Connection, audience: str, now: float, person: str | None, family_prefix: str = ""
) -> list[Grant]:
    """Return one person's grants that can still act, or everyone's. The latest renewed come first."""
    refresh = derived_tokens.c
    found = (
        select(
            *grants.c["family", "client", "renewed"],
            *refresh["expires", "read_only"],
            *tokens.c["hash", "person", "label", "expires"],
            *clients.c["name", "redirect_uris"],
        )
        .select_from(grants)
        .join(derived_tokens, refresh.family == grants.c.family)
        .join(tokens, tokens.c.hash == grants.c.parent)
        .outerjoin(clients, clients.c.id == grants.c.client)
        .where(refresh.kind == "refresh", refresh.spent.is_(None), refresh.expires > now, refresh.audience == audience)
        .where(_token_in_force(now), grants.c.family.startswith(family_prefix, autoescape=True))
        .order_by(grants.c.renewed.desc(), grants.c.family)
    )
    if person is not None:
        found = found.where(tokens.c.person == person)
    return [Grant(*row) for row in connection.execute(found)]


def add_grant(connection: Connection, family: str, client: str, parent: str, now: float) -> None:
    """Store an OAuth grant. Past the limit, end the personal token's grant that was renewed longest ago."""
    connection.execute(delete(grants).where(~has_tokens(now)))
    own = grants.c.parent == parent
    for ended in _make_room(connection, grants.c.family, GRANTS_PER_TOKEN, [grants.c.renewed], own):
        end_family(connection, ended)
    connection.execute(insert(grants), {"family": family, "client": client, "parent": parent, "renewed": now})


def note_renewal(connection: Connection, family: str, now: float) -> None:
    connection.execute(update(grants).where(grants.c.family == family).values(renewed=now))


def find_device(connection: Connection, code_hash: str, *, by_user_code: bool = False) -> Device | None:
    column = devices.c.user_hash if by_user_code else devices.c.hash
    row = connection.execute(select(*devices.c[Device._fields]).where(column == code_hash)).first()
    return Device(*row) if row else None


def add_device(connection: Connection, device: Device, forget_before: float) -> None:
    connection.execute(delete(devices).where(devices.c.expires <= forget_before))
    order = [~devices.c.hash.startswith(_SPENT), devices.c.parent != "", devices.c.expires]
    _make_room(connection, devices.c.hash, DEVICES_PER_ADDRESS, order, devices.c.address == device.address)
    _make_room(connection, devices.c.hash, DEVICES, order)
    connection.execute(insert(devices), device._asdict())


def save_device(connection: Connection, device: Device) -> None:
    connection.execute(update(devices).where(devices.c.hash == device.hash).values(device._asdict()))


def spend_device(connection: Connection, device: Device) -> None:
    """End a device code. Its user code is still found, so that a repeated answer is not taken for a mistake."""
    connection.execute(update(devices).where(devices.c.hash == device.hash).values(hash=_SPENT + device.hash))


def has_tokens(now: float) -> ColumnElement[bool]:
    return exists().where(derived_tokens.c.family == grants.c.family, derived_tokens.c.expires > now)


def _token_in_force(now: float) -> ColumnElement[bool]:
    return tokens.c.revoked.is_(None) & or_(tokens.c.expires.is_(None), tokens.c.expires > now)


def _make_room(
    connection: Connection, key: ColumnElement[str], most: int, worth: list[Any], *among: ColumnElement[bool]
) -> list[str]:
    """Delete the rows of least worth until one more fits, and return their keys."""
    surplus = select(key).where(*among).order_by(*(one.desc() for one in worth)).offset(most - 1)
    if keys := list(connection.scalars(surplus)):
        connection.execute(delete(key.table).where(key.in_(keys)))
    return keys
