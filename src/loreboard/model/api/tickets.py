"""Operations that share a lens with someone who has no token."""

from typing import Any

from pydantic import Field

from loreboard.model.api.base import Operation, Reply, Request


class LensRequest(Request):
    lens_id: str = Field(max_length=200)


class ShareLens(LensRequest):
    expires: str = Field(default="", description="A number of days or an ISO date: 7d by default, 30d at most")
    params: dict[str, Any] = Field(default={}, description="The lens's params. The holder cannot change them")


class Ticket(Reply):
    ticket: str = Field(description="Shown this once")
    url: str
    lens_id: str
    params: dict[str, str]
    sharer_person_id: str
    exp: str = Field(description="When the link ends")
    ends_with_token: bool = Field(description="It ends sooner than you asked, because your token does")


SHARE_LENS = Operation(
    "share_lens",
    ShareLens,
    Ticket,
    "Make a link that shows one lens, as you see it, and nothing else.",
    route="POST /v1/lens/{lens_id}/ticket",
    writes=True,
    slow=True,
)


class Unshared(Reply):
    lens_id: str
    tickets_revoked: int


UNSHARE_LENS = Operation(
    "unshare_lens",
    LensRequest,
    Unshared,
    "End every link that you have made to a lens.",
    route="DELETE /v1/lens/{lens_id}/ticket",
    writes=True,
    stores_reply=True,
)
