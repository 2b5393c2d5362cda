"""The operation that sets a node's priority. The client's manual imports it from this module."""

from pydantic import Field

from loreboard.model.api.base import NodeId, Operation, Request
from loreboard.model.api.nodes import Written


class SetPriority(Request):
    id: NodeId
    priority: str = Field(description="p1 (highest), p2, p3, or none to clear")


SET_PRIORITY = Operation(
    "set_priority",
    SetPriority,
    Written,
    "Set a node's priority in the queue, noting who set it.",
    route="POST /v1/nodes/{id}/priority",
    tool=True,
    writes=True,
    stores_reply=True,
)
