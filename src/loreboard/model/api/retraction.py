"""Operations that retract a node or restore an earlier version."""

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import Operation, Request
from loreboard.model.api.nodes import Written


class Retract(Request):
    id: str
    reason: str = Field(default="", max_length=limits.SUMMARY_CHARS, description="Why it is wrong")
    revision: str = Field(default="", description="Refuse unless this is the current one")


RETRACT = Operation(
    "retract_node",
    Retract,
    Written,
    "Stop a wrong node: it leaves every digest, briefing, search and the queue, and its edges stop counting. "
    "restore_node undoes this.",
    route="POST /v1/nodes/{id}/retract",
    tool=True,
    writes=True,
    stores_reply=True,
)


class Restore(Request):
    id: str
    version: str = Field(default="", max_length=100, description="A sha or revision from node_history")
    revision: str = Field(default="", description="Refuse unless this is the current one")


RESTORE = Operation(
    "restore_node",
    Restore,
    Written,
    "Write an earlier version of a node as its newest. With no version, undo a retraction.",
    route="POST /v1/nodes/{id}/restore",
    tool=True,
    writes=True,
    stores_reply=True,
    slow=True,
)
