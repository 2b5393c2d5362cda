"""Operations that read and write nodes."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from loreboard import limits
from loreboard.model.api.base import Failure, NodeId, Omitted, Operation, Reply, Request, Slug
from loreboard.model.api.comments import Commented
from loreboard.model.drift import Mark, assumption_mark, warning
from loreboard.model.tree_text import branch_line

IfExists = Literal["error", "skip", "update"]

MAX_IDS = 100


class GetNode(Request):
    id: NodeId


class Resolution(Reply):
    by: str
    edge: str
    date: str | None
    title: str
    summary: str
    lagging: bool = True


class Finding(Reply):
    id: str
    title: str
    summary: str


class Retraction(Reply):
    at: str
    by: str
    reason: str

    def as_text(self) -> str:
        return f"⚠ RETRACTED by {self.by or 'someone'} ({self.at}), do not rely on it" + (
            f": {self.reason}" if self.reason else ""
        )


class Assumed(Reply):
    """What a decision assumes of a card, and whether that is so."""

    board: str
    card: str
    value: str
    figure: str
    text: str
    state: str = Field(description="holds, broken, unknown, or accepted: false, but confirmed since")
    detail: str = Field(description="The current figure if it is false, and the cause if it is unknown")

    def marks(self) -> list[Mark]:
        mark = assumption_mark(self.state, self.text, self.detail)
        return [mark] if mark else []


class Branch(Reply):
    """A line of the tree below a node. It belongs to the nearest line above it that is less deep."""

    depth: int
    relation: str = Field(description="blocker or child")
    id: Omitted[str] = None
    title: Omitted[str] = None
    state: Omitted[str] = None
    more: Omitted[int] = Field(default=None, description="In place of a node: how many more there are")


class NodeReply(Commented):
    id: str
    raw: str
    frontmatter: dict[str, Any]
    revision: str
    retracted: Omitted[Retraction] = None
    superseded_by: Omitted[str] = None
    resolution: Omitted[Resolution] = None
    assumption: Omitted[Assumed] = None
    open_findings: Omitted[list[Finding]] = None
    tree: Omitted[list[Branch]] = Field(default=None, description="Its blockers and children, and theirs")

    def as_text(self) -> str:
        notes = [f"revision: {self.revision}"]
        if self.retracted:
            notes.append(self.retracted.as_text())
        if self.superseded_by:
            notes.append(f"⚠ SUPERSEDED by {self.superseded_by}")
        if "source_removed" in self.frontmatter:
            notes.append("⚠ REMOVED from its source")
        if self.resolution:
            notes.append(f"⚠ {self.resolution.by} {self.resolution.edge} this; its status has not caught up")
        if self.assumption:
            notes.append(warning(self.assumption.marks()).strip() or f"assumption: {self.assumption.state}")
        notes += [f"⚠ open finding {finding.id}: {finding.title}" for finding in self.open_findings or ()]
        notes += [branch_line(branch.model_dump()) for branch in self.tree or ()]
        return "\n".join([*notes, *self.comment_lines(self.id), "", self.raw])


GET_NODE = Operation(
    "get_node",
    GetNode,
    NodeReply,
    "Read one node: its whole file, its parsed header, and the revision that an update needs.",
    route="GET /v1/nodes/{id}",
    tool=True,
)


class GetNodes(Request):
    ids: list[Annotated[str, Field(max_length=255)]] = Field(
        default=[], max_length=MAX_IDS, description="The nodes to read. Leave it out when you give cursor"
    )
    cursor: str = Field(default="", description="Instead of ids: the last page's next_cursor")


class NodePage(Reply):
    nodes: list[NodeReply]
    returned_ids: list[str]
    missing_ids: list[str]
    truncated: bool
    next_cursor: str | None


GET_NODES = Operation(
    "get_nodes",
    GetNodes,
    NodePage,
    "Read several nodes, in the order given, a page at a time.",
    route="POST /v1/nodes/batch",
)


class PutNode(Request):
    node: str = Field(description="The whole Markdown file: header and body")
    if_exists: IfExists = Field(default="error", description="What to do if the id is taken")
    revision: str = Field(default="", description="For an update: the revision you read")


class Written(Reply):
    ok: Literal[True] = True
    status: Literal["created", "updated", "skipped"]
    id: str
    revision: str
    warnings: list[str]

    def as_text(self) -> str:
        warnings = (f"warning: {warning}" for warning in self.warnings)
        return "\n".join([f"{self.status} {self.id}", f"revision: {self.revision}", *warnings])


PUT_NODE = Operation(
    "put_node",
    PutNode,
    Written,
    'Create a node, or replace one (if_exists "update" with the revision from get_node). The file:\n'
    "---\nid: dec-cache-ttl\ntype: decision\nproject: shop\ntitle: One line\n"
    "summary: Stands alone, 500 characters at most\ndate: 2026-03-02\npaths: src/cart, *.sql\n"
    "edges:\n  - {type: resolves, to: task-slow-cart}\n---\nBody, 8 KB at most.",
    tool=True,
    writes=True,
    lists_edges=True,
)


class PutNodes(Request):
    # Checked one by one, so that a malformed entry fails alone.
    nodes: list[Annotated[Any, WithJsonSchema({"anyOf": [{"type": "string"}, PutNode.model_json_schema()]})]] = Field(
        max_length=limits.BATCH_NODES
    )
    if_exists: IfExists = Field(default="error", description="The default for entries that give none")


class Refused(Failure):
    ok: Literal[False] = False
    status: Literal["error"] = "error"
    id: Omitted[str] = None


class Batch(Reply):
    results: list[Written | Refused]

    def partly_failed(self) -> bool:
        return not all(result.ok for result in self.results)


PUT_NODES = Operation(
    "put_nodes",
    PutNodes,
    Batch,
    "Create or replace nodes, in order. Each entry succeeds or fails alone; 207 if any failed.",
    route="POST /v1/nodes",
    writes=True,
    stores_reply=True,
)


class NameEdge(Request):
    id: NodeId
    type: str = Field(description="An edge type, alias or inverse label")
    to: str = Field(description="The id of the target node")


class AddEdge(NameEdge):
    attrs: dict[str, str] = Field(default={}, description="If given, replaces the edge's attributes")


ADD_EDGE = Operation(
    "add_edge",
    AddEdge,
    Written,
    "Link two existing nodes. Needs no revision, and is safe to repeat.",
    route="POST /v1/nodes/{id}/edges",
    tool=True,
    writes=True,
    stores_reply=True,
    lists_edges=True,
)


REMOVE_EDGE = Operation(
    "remove_edge",
    NameEdge,
    Written,
    "Remove a link, named as for add_edge. Safe to repeat.",
    route="DELETE /v1/nodes/{id}/edges",
    tool=True,
    writes=True,
    stores_reply=True,
)


class SetStatus(Request):
    id: NodeId
    status: str = Field(description="The new status; empty clears it")
    revision: str = Field(default="", description="The one you read. Send it to activate a schema or workflow")


class LinkCommit(Request):
    id: NodeId
    repo: Slug = Field(description="The repository's slug")
    sha: str = Field(pattern=r"^[0-9a-f]{7,40}$", description="7 to 40 lowercase hexadecimal digits")


LINK_COMMIT = Operation(
    "link_commit",
    LinkCommit,
    Written,
    "Record a commit on a node. Safe to repeat.",
    route="POST /v1/nodes/{id}/commits",
    writes=True,
    stores_reply=True,
)


class FindCommit(Request):
    sha: str = Field(pattern=r"^[0-9a-fA-F]{7,40}$")
    repo: str = Field(default="", description="Only links to this repo")


class CommitMatch(Reply):
    repo: str
    sha: str
    id: str
    type: str
    title: str
    summary: str
    status: str | None
    project: str | None


class CommitMatches(Reply):
    matches: list[CommitMatch]


FIND_COMMIT = Operation(
    "find_commit",
    FindCommit,
    CommitMatches,
    "The nodes that link a commit.",
    route="GET /v1/commits/{sha}",
)
