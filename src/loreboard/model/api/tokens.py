"""Operations that list, mint and revoke tokens, and identify the caller."""

from pydantic import Field

from loreboard.model.api.base import Nothing, Operation, Reply, Request, Slug

LABEL_CHARS = 200


class Me(Reply):
    person: str | None
    name: str
    email: str | None
    bound: bool
    is_admin: bool
    org: str = Field(default="local", description="A server holds one organisation")
    read_only: bool


ME = Operation("me", Nothing, Me, "Who the token belongs to.", route="GET /v1/me")


class TokenInfo(Reply):
    hash_prefix: str
    person: str
    name: str
    email: str | None
    label: str | None
    read_only: bool
    created: str
    last_used: str | None
    expires: str | None
    expired: bool


class Tokens(Reply):
    tokens: list[TokenInfo]
    count: int


LIST_TOKENS = Operation("list_tokens", Nothing, Tokens, "List tokens.", route="GET /v1/admin/tokens", admin=True)
LIST_OWN_TOKENS = Operation("list_own_tokens", Nothing, Tokens, "List your tokens.", route="GET /v1/me/tokens")


class TokenOptions(Request):
    expires: str = Field(default="", description="A number of days (30d) or an ISO date")
    label: str = Field(default="", max_length=LABEL_CHARS, description="What it is for")
    read_only: bool = Field(default=False, description="Refuse every write")


class MintToken(TokenOptions):
    person: Slug = Field(description="The id of the person it acts as")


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
MINT_OWN_TOKEN = Operation(
    "mint_own_token",
    TokenOptions,
    MintedToken,
    "Make a token for yourself. It lasts a year, unless you ask for less.",
    route="POST /v1/me/tokens",
    success=201,
    writes=True,
)


class RevokeToken(Request):
    hash_prefix: str = Field(pattern=r"^[0-9a-fA-F]{8,64}$")


class Revoked(Reply):
    revoked: bool = True
    hash_prefix: str
    oauth_grants_revoked: int


REVOKE_TOKEN = Operation(
    "revoke_token",
    RevokeToken,
    Revoked,
    "Revoke the one token whose hash starts like this.",
    route="DELETE /v1/admin/tokens/{hash_prefix}",
    admin=True,
    writes=True,
    stores_reply=True,
)
REVOKE_OWN_TOKEN = Operation(
    "revoke_own_token",
    RevokeToken,
    Revoked,
    "Revoke the one token of yours whose hash starts like this.",
    route="DELETE /v1/me/tokens/{hash_prefix}",
    writes=True,
    stores_reply=True,
)
