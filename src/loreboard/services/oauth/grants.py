"""OAuth grants: exchanging a code for one, refreshing it and revoking it. Each step is one transaction.

A refresh token ends in its grant's handle, whose hash is the grant's family. So a replay is recognised however old it
is, although only the last few tokens are kept.
"""

import base64
import hashlib
import re
import secrets

from mcp.server.auth.handlers.token import AuthorizationCodeRequest
from mcp.shared.auth import OAuthToken
from sqlalchemy import Connection

from loreboard.errors import Unauthorized
from loreboard.runtime.core import Core
from loreboard.services.auth import access
from loreboard.services.oauth.consent import Approval
from loreboard.services.oauth.protocol import Fields, OAuthError, normal_url, parsed, required
from loreboard.store import derived_tokens, oauth, tokens

ACCESS_SECONDS = 30 * 86400
REFRESH_SECONDS = 90 * 86400
# Two processes of one client may refresh together. The slower is refused, but that does not end the grant.
RACE_SECONDS = 60
KEPT_TOKENS = 16

_HANDLE_CHARS = 32


def new_handle() -> str:
    return secrets.token_hex(_HANDLE_CHARS // 2)


def begin(core: Core, connection: Connection, handle: str, client: str, approved: Approval) -> OAuthToken:
    found = tokens.find(connection, approved.parent)
    if found is None or found[0].expired(core.clock()):
        raise _refused("the personal token that approved this is revoked or expired")
    oauth.add_grant(connection, access.hash_of(handle), client, approved.parent, core.clock())
    return _issue(core, connection, handle, found[0], approved.read_only)


def exchange_code(core: Core, fields: Fields) -> OAuthToken:
    request = parsed(AuthorizationCodeRequest, fields)
    with core.database.writing() as connection:
        code = oauth.find_code(connection, access.hash_of(request.code))
        if code is None or code.expires <= core.clock() or code.client != request.client_id:
            raise _refused("the code is unknown or expired, or is another client's")
        if request.redirect_uri and str(normal_url(str(request.redirect_uri))) != code.redirect_uri:
            raise _refused("redirect_uri is not the one that the code was sent to")
        # Before the replay rule, or anyone who found a used code in a browser's history could end the grant.
        if not _verifier_matches(request.code_verifier, code.challenge):
            raise _refused("code_verifier does not match the challenge, or is not 43 to 128 unreserved characters")
        if not code.family:
            handle = new_handle()
            oauth.spend_code(connection, code.hash, access.hash_of(handle))
            return begin(core, connection, handle, code.client, Approval(code.parent, code.read_only))
        derived_tokens.end_family(connection, code.family)
    raise _refused("the code was already used, so its grant has been ended; sign in again")


def refresh(core: Core, fields: Fields) -> OAuthToken:
    secret, handle = _split(required(fields, "refresh_token"))
    family = access.hash_of(handle)
    with core.database.writing() as connection:
        client, now = oauth.client_of_grant(connection, family), core.clock()
        if client is None or fields.get("client_id", client) != client:
            raise _refused("the refresh token is unknown, or is another client's")
        found = derived_tokens.find(connection, access.hash_of(secret))
        if found and found[1].family == family:
            spent = found[1].spent
            if spent is None:
                return _rotate(core, connection, secret, handle)
            if int(now) - spent <= RACE_SECONDS:
                raise _refused("the refresh token has just been used; use the one that replaced it")
        derived_tokens.end_family(connection, family)
    raise _refused("the refresh token was already used, or revoked, and its grant has ended; sign in again")


def revoke(core: Core, fields: Fields) -> None:
    """End the grant that an access or refresh token belongs to. An unknown token is no error."""
    secret = required(fields, "token")
    if secret.startswith("spor_pat_"):
        raise OAuthError("unsupported_token_type", "revoke a personal token with DELETE /v1/me/tokens/{hash_prefix}")
    with core.database.writing() as connection:
        found = derived_tokens.find(connection, access.hash_of(secret))
        # A lens ticket shares the family of the OAuth grant that made it, but must not be able to end that.
        family = found[1].family if found and found[1].kind != "ticket" else access.hash_of(_split(secret)[1])
        if client := oauth.client_of_grant(connection, family):
            if fields.get("client_id", client) != client:
                raise _refused("the token is another client's")
            derived_tokens.end_family(connection, family)


def _rotate(core: Core, connection: Connection, secret: str, handle: str) -> OAuthToken:
    try:
        personal, old, _ = access.find_derived(core, connection, secret, "refresh", core.settings.public_url)
    except Unauthorized as error:
        raise _refused(error.message) from None
    derived_tokens.trim_family(connection, old.family, "access", KEPT_TOKENS - 1)
    derived_tokens.trim_family(connection, old.family, "refresh", KEPT_TOKENS - 1)
    derived_tokens.spend(connection, old.hash, int(core.clock()))
    oauth.note_renewal(connection, old.family, core.clock())
    return _issue(core, connection, handle, personal, old.read_only)


def _issue(core: Core, connection: Connection, handle: str, personal: tokens.Token, read_only: bool) -> OAuthToken:
    def issue(kind: derived_tokens.Kind, seconds: int) -> str:
        return access.issue(
            core,
            connection,
            kind,
            parent=personal.hash,
            family=access.hash_of(handle),
            audience=core.settings.public_url,
            seconds=seconds,
            read_only=read_only,
        )

    # Every use checks the personal token, so its expiry only needs reporting here.
    left = ACCESS_SECONDS if personal.expires is None else personal.expires - int(core.clock())
    return OAuthToken(
        access_token=issue("access", ACCESS_SECONDS),
        refresh_token=issue("refresh", REFRESH_SECONDS) + handle,
        expires_in=min(left, ACCESS_SECONDS),
    )


def _split(refresh_token: str) -> tuple[str, str]:
    return refresh_token[:-_HANDLE_CHARS], refresh_token[-_HANDLE_CHARS:]


def _verifier_matches(verifier: str, challenge: str) -> bool:
    if not re.fullmatch(r"[A-Za-z0-9._~-]{43,128}", verifier):
        return False
    digest = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
    return secrets.compare_digest(digest.decode().rstrip("="), challenge)


def _refused(why: str) -> OAuthError:
    return OAuthError("invalid_grant", why)
