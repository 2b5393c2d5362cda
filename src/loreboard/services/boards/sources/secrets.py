"""Setting, listing and looking up the secrets that sources use. Only the command line sets them."""

import re
from collections.abc import Iterable
from typing import Literal, get_args

from loreboard.errors import Invalid, NotFound
from loreboard.model.problems import quoted
from loreboard.outbound.secrets import Secret
from loreboard.runtime.core import Core
from loreboard.settings import Host
from loreboard.store import secrets

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"]
METHODS = get_args(Method)

SECRETS = 500
# Masking a shorter one would mangle ordinary data.
MIN_SECRET_CHARS = 8
MAX_SECRET_CHARS = 8192


def set_secret(core: Core, name: str, value: str, host: Host, methods: Iterable[str]) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise Invalid("a secret's name is 1 to 64 letters, digits, _ or -")
    if not (MIN_SECRET_CHARS <= len(value) <= MAX_SECRET_CHARS and value.isascii() and value.isprintable()):
        raise Invalid(f"a secret is {MIN_SECRET_CHARS} to {MAX_SECRET_CHARS} printable ASCII characters on one line")
    allowed = ",".join(dict.fromkeys(["GET", *methods]))
    # A home that the operator made beforehand may be open to other users.
    for path in core.settings.home.glob("loreboard.db*"):
        path.chmod(0o600)
    with core.database.writing() as connection:
        if sum(one.name != name for one in secrets.listed(connection)) >= SECRETS:
            raise Invalid(f"a home holds at most {SECRETS} secrets; remove one first")
        secrets.put(connection, secrets.Stored(name, value, str(host), allowed, int(core.clock())))


def remove_secret(core: Core, name: str) -> None:
    with core.database.writing() as connection:
        if not secrets.remove(connection, name):
            raise NotFound(f"there is no secret named {quoted(name)}")


def stored_secrets(core: Core) -> dict[str, Secret]:
    """Return the secrets by name. They are not cached, so a change counts at once in every process."""
    with core.database.reading() as connection:
        stored = secrets.listed(connection)
    return {
        one.name: Secret(one.name, one.value, Host.parse(one.host), tuple(one.methods.split(","))) for one in stored
    }
