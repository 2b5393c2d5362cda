"""The operation that claims the next item of the queue."""

from typing import Literal

from pydantic import Field

from loreboard.model.api.base import Operation
from loreboard.model.api.comments import Commented
from loreboard.model.api.leases import LeaseView
from loreboard.model.api.queue import QueueFilters, QueueItem


class Taken(Commented):
    ok: Literal[True] = True
    status: Literal["claimed", "empty"] = Field(description="empty if no item is both ready and free")
    item: QueueItem | None = Field(description="As it was ranked, just before the claim")
    lease: LeaseView | None

    def as_text(self) -> str:
        if not (self.item and self.lease):
            return "empty: no item is both ready and free."
        lines = [f"claimed: {self.lease.as_text()}", f"{self.item.title} ({self.item.type}): {self.item.why}"]
        return "\n".join([*lines, *self.comment_lines(self.item.id)])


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
