"""Operations that list what agents wrote lately, for people to keep or retract."""

from typing import Literal

from pydantic import Field

from loreboard.model.api.base import NodeId, Omitted, Operation, Reply, Request
from loreboard.model.api.nodes import Retraction


class ListAgentWrites(Request):
    limit: int = Field(default=20, ge=1, le=100, description="How many to list")
    offset: int = Field(default=0, ge=0, lt=2**31, description="How many to skip")


class Write(Reply):
    id: str
    type: str
    title: str
    summary: str
    project: str | None
    created: bool = Field(description="Whether this write made the node")
    message: str
    by: str
    via: str
    date: str
    seq: int = Field(description="Its place in the change log")
    retracted: Omitted[Retraction] = None


class AgentWrites(Reply):
    writes: list[Write]
    count: int = Field(description="How many there are on all pages")


AGENT_WRITES = Operation(
    "list_agent_writes",
    ListAgentWrites,
    AgentWrites,
    "The nodes that agents changed lately and nobody has kept since, newest first.",
    route="GET /v1/agent-writes",
)


class Keep(Request):
    id: NodeId
    seq: int = Field(default=0, ge=0, lt=2**31, description="That of the write you saw; a later one stays listed")


class Kept(Reply):
    ok: Literal[True] = True
    id: str


KEEP = Operation(
    "keep_write",
    Keep,
    Kept,
    "Take a node off the list of agents' writes, for everyone, until an agent changes it again.",
    route="POST /v1/nodes/{id}/keep",
    writes=True,
    stores_reply=True,
)
