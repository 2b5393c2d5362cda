"""The device grant: a terminal shows a short code, and polls while a person approves it in any browser."""

import re
import secrets
from typing import NamedTuple

from mcp.shared.auth import OAuthToken
from pydantic import BaseModel
from sqlalchemy import Connection

from loreboard.errors import NotFound
from loreboard.runtime.core import Core
from loreboard.services.auth.access import hash_of
from loreboard.services.auth.rate_limits import RateLimits
from loreboard.services.oauth import clients, grants
from loreboard.services.oauth.consent import Approval
from loreboard.services.oauth.protocol import Fields, OAuthError, check_resource, required
from loreboard.store import oauth

DEVICE_SECONDS = 900
POLL_SECONDS = 5
CLIENT_ID_CHARS = 512

# No vowels, so no words, and nothing that looks like a digit.
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
# Network delay can bring two well-spaced polls closer together.
_JITTER_SECONDS = 1
_NO_SUCH_CODE = "that code is unknown, used or expired; check it, or start the sign-in again"


class Started(BaseModel):
    device_code: str
    user_code: str
    verification_uri: str
    verification_uri_complete: str
    expires_in: int = DEVICE_SECONDS
    interval: int = POLL_SECONDS


class Waiting(NamedTuple):
    user_code: str
    name: str
    address: str


def start(core: Core, fields: Fields, base: str, address: str) -> Started:
    """Begin a device sign-in. The client need not be registered: it has no redirect address to check."""
    client = required(fields, "client_id")
    if len(client) > CLIENT_ID_CHARS:
        raise OAuthError("invalid_request", f"client_id may have at most {CLIENT_ID_CHARS} characters")
    check_resource(fields, base)
    secret, now = secrets.token_hex(32), core.clock()
    with core.database.writing() as connection:
        user_code = _unused_code(connection)
        device = oauth.Device(hash_of(secret), hash_of(user_code), client, address, now + DEVICE_SECONDS, POLL_SECONDS)
        # An expired device code is kept a while, so that its client is told why.
        oauth.add_device(connection, device, forget_before=now - DEVICE_SECONDS)
    page = f"{base}/oauth/device"
    return Started(
        device_code=secret,
        user_code=user_code,
        verification_uri=page,
        verification_uri_complete=f"{page}?user_code={user_code}",
    )


def waiting(core: Core, typed: str, address: str, is_answer: bool = False) -> Waiting:
    """Find the sign-in with this user code, or raise `NotFound`. Codes are guessable, so misses are throttled.

    An answer finds one that is already decided too, since a browser may send it twice.
    """
    rate_limits, user_code = core.part(RateLimits), _formatted(typed)
    rate_limits.check(address)
    try:
        with core.database.reading() as connection:
            device = _unexpired(core, connection, user_code)
        if _is_decided(device) and not is_answer:
            raise NotFound(_NO_SUCH_CODE)
    except NotFound:
        rate_limits.failed(address)
        raise
    client = clients.find(core, device.client)
    return Waiting(user_code, client.name if client else clients.shown_name(device.client), device.address)


def decide(core: Core, asking: Waiting, approved: Approval | None) -> None:
    """Record the person's answer. Repeating it changes nothing; any other answer after it raises `NotFound`."""
    parent, read_only = approved or ("", False)
    with core.database.writing() as connection:
        device = _unexpired(core, connection, asking.user_code)
        decided = device._replace(parent=parent, read_only=read_only, denied=not approved)
        if _is_decided(device) and decided != device:
            raise NotFound(_NO_SUCH_CODE)
        oauth.save_device(connection, decided)


def poll(core: Core, fields: Fields) -> OAuthToken:
    code_hash = hash_of(required(fields, "device_code"))
    with core.database.writing() as connection:
        device, now = oauth.find_device(connection, code_hash), core.clock()
        if device is None or fields.get("client_id", device.client) != device.client:
            raise OAuthError("invalid_grant", "the device code is unknown or used, or is another client's")
        if device.expires <= now:
            raise OAuthError("expired_token", "nobody approved the code in time; sign in again")
        if device.denied:
            raise OAuthError("access_denied", "the sign-in was denied")
        if device.parent:
            oauth.spend_device(connection, device)
            approved = Approval(device.parent, device.read_only)
            return grants.begin(core, connection, grants.new_handle(), device.client, approved)
        early = now - device.polled < device.pause - _JITTER_SECONDS
        pause = device.pause + POLL_SECONDS * early
        oauth.save_device(connection, device._replace(polled=now, pause=pause))
    if early:
        raise OAuthError("slow_down", f"leave {pause} seconds between polls")
    raise OAuthError("authorization_pending", "nobody has approved the code yet")


def _is_decided(device: oauth.Device) -> bool:
    return bool(device.parent or device.denied)


def _unexpired(core: Core, connection: Connection, user_code: str) -> oauth.Device:
    device = oauth.find_device(connection, hash_of(user_code), by_user_code=True)
    if device is None or device.expires <= core.clock():
        raise NotFound(_NO_SUCH_CODE)
    return device


def _unused_code(connection: Connection) -> str:
    while True:
        user_code = _formatted("".join(secrets.choice(_LETTERS) for _ in range(8)))
        if oauth.find_device(connection, hash_of(user_code), by_user_code=True) is None:
            return user_code


def _formatted(typed: str) -> str:
    letters = re.sub(r"[^A-Z0-9]", "", typed.upper())
    return f"{letters[:4]}-{letters[4:]}"
