"""The operation that claims the next item of the queue."""

from typing import Literal

from pydantic import Field

from loreboard.model.api.base import Operation, Reply
from loreboard.model.api.leases import LeaseView
from loreboard.model.api.queue import QueueFilters, QueueItem


class Taken(Reply):
    ok: Literal[True] = True
    status: Literal["claimed", "empty"] = Field(description="empty if no item is both ready and free")
    item: QueueItem | None = Field(description="As it was ranked, just before the claim")
    lease: LeaseView | None

    def as_text(self) -> str:
        if not (self.item and self.lease):
            return "empty: no item is both ready and free."
        return f"claimed: {self.lease.as_text()}\n{self.item.title} ({self.item.type}): {self.item.why}"


CLAIM_NEXT = Operation(
    "claim_next",
    QueueFilters,
    Taken,
    "Claim the top item of the queue that is ready to do and that nobody holds. No two calls get the same one.",
    route="POST /v1/queue/claim",
    tool=True,
    writes=True,
    destructive=False,
    stores_reply=True,
    slow=True,
)
