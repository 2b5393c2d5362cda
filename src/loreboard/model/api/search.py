"""Operations that search the graph, and explain a digest."""

from pydantic import Field

from loreboard.model.api.base import Nothing, Omitted, Operation, ProjectName, ProjectScope, Reply, Request
from loreboard.model.api.digests import Digest, QueryGraph

MAX_HITS = 50


class Search(Request):
    q: str = Field(
        default="",
        description="Words, an id or a repo's path; the last word may be unfinished. Empty lists recent nodes",
    )
    type: str = Field(default="", description="Only nodes of this type")
    project: ProjectName = Field(default="", description="Only this repo's nodes, or this project's")
    scope: ProjectScope = "all"
    limit: int = Field(default=20, ge=1, description=f"At most {MAX_HITS} are returned")


class NodeSummary(Reply):
    """A node in a list."""

    id: str
    type: str
    title: str
    summary: str
    status: str | None
    project: str | None
    superseded_by: str | None
    resolved_by: str | None = Field(description="The node whose edge resolves or answers this one")
    retracted: bool
    source_removed: Omitted[bool] = Field(default=None, description="Set if its imported source no longer has it")

    def as_text(self) -> str:
        facts = ", ".join(filter(None, [self.type, self.status, self.project]))
        marks = [
            self.superseded_by and f"SUPERSEDED by {self.superseded_by}",
            self.resolved_by and f"resolved by {self.resolved_by}",
            self.retracted and "RETRACTED",
            self.source_removed and "removed from its source",
        ]
        return f"- {self.id} — {self.title} ({facts}): {self.summary}" + "".join(f" ⚠ {one}" for one in marks if one)


class Hit(NodeSummary):
    score: float = Field(description="From 0 to 1, as a share of the best hit's; 0 for an empty query")
    evidence: Omitted[list[str]] = Field(default=None, description="If it governs the path, how that is known")


class Hits(Reply):
    hits: list[Hit]
    truncated: bool = Field(description="More nodes match")
    path: Omitted[str] = Field(default=None, description="Set if `q` was read as a path")
    path_project: Omitted[str] = Field(default=None, description="The project that the path was looked up in")

    def as_text(self) -> str:
        lines = [hit.as_text() for hit in self.hits] or ["Nothing matches."]
        return "\n".join(lines + (["More match; narrow the search."] if self.truncated else []))


SEARCH = Operation(
    "search",
    Search,
    Hits,
    "Find nodes by words, id or path, best first. Weak matches are listed too.",
    route="GET /v1/search",
    tool=True,
)


class Browse(Search):
    """A search with the filters of `list_nodes`."""

    status: str = ""
    label: str = ""
    author: str = ""
    offset: int = Field(default=0, ge=0)


class Browsed(Hits):
    total: int | None = Field(description="Known unless there are words and more hits follow")


BROWSE = Operation("browse", Browse, Browsed, "One page of a search.")


class Filters(Reply):
    types: list[str]
    projects: list[str]
    statuses: list[str]
    labels: list[str]
    # By the value that a filter takes, the name to show.
    authors: dict[str, str]


SEARCH_FILTERS = Operation("search_filters", Nothing, Filters, "The values that a search can be filtered by.")


class Reason(Reply):
    node: NodeSummary
    why: str
    pinned: bool
    words: list[str]
    similarity: float | None


class Correction(Reply):
    id: str
    target: str
    pin: list[str]
    exclude: list[str]
    guidance: str
    prompt: str


class Explanation(Reply):
    digest: Digest
    # What a hook would tell an agent that has not asked. None around a node, which no hook does.
    pushed: Digest | None
    # Why nothing would be injected.
    silence: str
    reasons: list[Reason]
    # Chosen, but past the digest's size.
    left_out: int
    # There are more than were counted.
    is_cut: bool
    corrections: list[Correction]
    # The nodes that a correction can name as its target so as to apply to this digest.
    anchors: list[NodeSummary]


EXPLAIN_DIGEST = Operation("explain_digest", QueryGraph, Explanation, "A digest, and why each node is in it.")
