"""Tokens, and who they stand for."""

from pydantic import Field

from loreboard.model.api.base import Nothing, Operation, Reply, Request, Slug


class Me(Reply):
    person: str | None
    name: str
    email: str | None
    bound: bool
    is_admin: bool


ME = Operation("me", Nothing, Me, "Who the token belongs to.", route="GET /v1/me")


class TokenInfo(Reply):
    hash_prefix: str
    person: str
    name: str
    email: str | None
    created: str
    expires: str | None
    expired: bool


class Tokens(Reply):
    tokens: list[TokenInfo]
    count: int


LIST_TOKENS = Operation("list_tokens", Nothing, Tokens, "List tokens.", route="GET /v1/admin/tokens", admin=True)


class MintToken(Request):
    person: Slug
    expires: str = Field(default="", description="A number of days (30d) or an ISO date")


class MintedToken(TokenInfo):
    token: str = Field(description="Shown this once")


MINT_TOKEN = Operation(
    "mint_token",
    MintToken,
    MintedToken,
    "Make a token for an existing person.",
    route="POST /v1/admin/tokens",
    success=201,
    admin=True,
    writes=True,
)


class RevokeToken(Request):
    hash_prefix: str = Field(pattern=r"^[0-9a-fA-F]{8,64}$")


class Revoked(Reply):
    revoked: bool = True
    hash_prefix: str


REVOKE_TOKEN = Operation(
    "revoke_token",
    RevokeToken,
    Revoked,
    "Revoke the one token whose hash starts like this.",
    route="DELETE /v1/admin/tokens/{hash_prefix}",
    admin=True,
    writes=True,
)
