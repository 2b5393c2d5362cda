"""Operations behind the web pages that show and edit one node. None counts as activity on the node."""

from typing import Any, Literal

from pydantic import Field

from loreboard.model.api.base import NodeId, Operation, ProjectName, Reply, Request
from loreboard.model.api.leases import LeaseView
from loreboard.model.api.nodes import Branch
from loreboard.model.api.search import Correction, NodeSummary

Offer = Literal["approve", "review", "triage", "claim", "resolve", "dismiss", "replace"]


class ViewNode(Request):
    id: NodeId
    # One type of inbound edge to list at length, and where to start in it.
    edges: str = ""
    skip: int = Field(default=0, ge=0)


class EdgeGroup(Reply):
    type: str
    inbound: bool
    count: int
    skipped: int
    # By id; None where the edge dangles.
    ends: dict[str, NodeSummary | None]


class Lineage(Reply):
    nodes: list[NodeSummary]
    # Source, type and target.
    edges: list[tuple[str, str, str]]
    is_partial: bool


class Document(Reply):
    node: NodeSummary
    fields: dict[str, Any]
    body: str
    # The ids in the body that are nodes.
    mentioned: list[str]


class NodeView(Document):
    raw: str
    revision: str
    successor: NodeSummary | None
    # What resolved it, while its status still reads as open.
    resolver: NodeSummary | None
    # The newest of the nodes that resolve or answer it.
    resolutions: list[Document]
    # Each with what those wait for in turn.
    blockers: list[Branch]
    children: list[Branch]
    comment_count: int
    offers: list[Offer]
    lease: LeaseView | None
    # Whether it has an `assigned` edge to the viewer.
    is_assigned: bool
    findings: list[NodeSummary]
    # The corrections in force that target, pin or exclude it.
    corrections: list[Correction]
    groups: list[EdgeGroup]
    # Targets that are no nodes, yet do not dangle.
    built_in_lenses: list[str]
    root_id: str
    admins: list[str]
    lineage: Lineage
    commits: list[tuple[str, str]]
    # The patterns that it states, and the files of `files_project` that scans link to it most strongly.
    paths: list[str]
    files: list[str]
    files_project: str
    statuses: list[str]
    edge_labels: list[str]


VIEW_NODE = Operation("view_node", ViewNode, NodeView, "A node with its warnings, edges and lineage.")


class FindTargets(Request):
    # The node at the edge's other end.
    id: NodeId
    q: str


class Targets(Reply):
    # The nodes whose id or whole title is the text, the likeliest first.
    named: list[NodeSummary]
    named_count: int
    # If there are none, what search finds.
    similar: list[NodeSummary]
    # The text is the id of the root, which is no node.
    is_root: bool = False


FIND_TARGETS = Operation("find_targets", FindTargets, Targets, "The nodes that a text may name as the end of an edge.")


class ListEditions(Request):
    id: NodeId
    skip: int = Field(default=0, ge=0, le=100_000)
    limit: int = Field(default=15, ge=1, le=50)


class Edition(Reply):
    revision: str
    who: str
    via: str
    at: str
    message: str
    text: str
    # The text of the version before; None for the first.
    before: str | None


class Editions(Reply):
    node: NodeSummary
    editions: list[Edition]
    skipped: int
    has_older: bool


LIST_EDITIONS = Operation(
    "list_editions", ListEditions, Editions, "A node's versions, newest first, without waiting for the mirror."
)


class PreviewNode(Request):
    text: str


class Preview(Reply):
    document: Document | None
    problems: list[str]
    warnings: list[str]


PREVIEW_NODE = Operation("preview_node", PreviewNode, Preview, "Read a node file as a write would, and store nothing.")


class GetStarters(Request):
    project: ProjectName = ""


class Starter(Reply):
    description: str
    text: str


class Starters(Reply):
    by_type: dict[str, Starter]


STARTERS = Operation("node_starters", GetStarters, Starters, "A file to start from, for each type that people write.")
