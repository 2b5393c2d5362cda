"""Dynamic registration. Every client is public: PKCE protects its codes, so it gets no secret."""

import secrets
from collections.abc import Mapping
from typing import Any

from mcp.shared.auth import OAuthClientInformationFull, OAuthClientMetadata

from loreboard.graph.writes.credentials import withheld
from loreboard.runtime.core import Core
from loreboard.services.oauth import redirects
from loreboard.services.oauth.protocol import GRANT_TYPES, OAuthError, parsed
from loreboard.store import oauth
from loreboard.store.oauth import Client

NAME_CHARS = 80


def register(core: Core, fields: Mapping[str, Any], address: str) -> OAuthClientInformationFull:
    client, now = described(secrets.token_hex(16), fields), core.clock()
    with core.database.writing() as connection:
        oauth.add_client(connection, client, address, now)
    return OAuthClientInformationFull.model_validate(
        {
            "client_id": client.id,
            "client_id_issued_at": int(now),
            "client_name": client.name,
            "redirect_uris": client.redirect_uris,
            "grant_types": [one for one in GRANT_TYPES if one in (fields.get("grant_types") or GRANT_TYPES[:2])],
            "token_endpoint_auth_method": "none",
        }
    )


def described(client_id: str, fields: Mapping[str, Any]) -> Client:
    """Check a client's metadata, and keep only what consent needs."""
    given = {name: value for name, value in fields.items() if value is not None}
    metadata = parsed(OAuthClientMetadata, given, "invalid_client_metadata")
    if not {"authorization_code", GRANT_TYPES[-1]} & set(metadata.grant_types):
        raise OAuthError("invalid_client_metadata", "grant_types must include authorization_code")
    name = shown_name(metadata.client_name or "")
    return Client(client_id, name, redirects.registrable(metadata.redirect_uris or []))


def shown_name(text: str) -> str:
    """Drop the invisible characters with which a name could reorder or hide the words around it."""
    visible = "".join(filter(str.isprintable, " ".join(text.split())))
    return withheld(visible)[:NAME_CHARS].strip() or "Unnamed app"


def find(core: Core, client_id: str) -> Client | None:
    with core.database.reading() as connection:
        return oauth.find_client(connection, client_id)
