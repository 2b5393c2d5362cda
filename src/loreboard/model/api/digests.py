"""Operations for digests, briefings and the corrections to them."""

from typing import Annotated, Literal, Self

from pydantic import AliasChoices, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from loreboard import limits
from loreboard.model.api.base import Omitted, Operation, ProjectName, ProjectScope, ProjectSlug, Reply, Request, Slug
from loreboard.model.api.code import FilePath
from loreboard.model.api.drift import WatchedNode
from loreboard.model.api.nodes import Written

KNOWN_IDS = 1000

# For a client with a checkout of this project. It gets `watched` to check there, and not the default branch's drift.
_Checkout = SkipJsonSchema[ProjectName]
# The agent host that a hook or a stdio server runs in. It is not told the rules that it loads by itself.
_Host = SkipJsonSchema[str]
_Watched = Annotated[SkipJsonSchema[list[WatchedNode]], Field(exclude_if=lambda value: not value)]


MAX_LEADS = 24
_Chances = Annotated[dict[Slug, Annotated[float, Field(ge=0, le=1)]], Field(max_length=MAX_LEADS)]


class Leads(Reply):
    """What a conversation has suggested since its last prompt, as node ids with their chances."""

    prompt: _Chances | None = None
    files: _Chances = Field(default={})
    # How many lines it has been told.
    lines: int = Field(default=0, ge=0)


class QueryGraph(Request):
    query: str = Field(default="", description="The task, question or prompt, in plain words")
    root_id: str = Field(
        default="",
        validation_alias=AliasChoices("root_id", "root"),
        description="Start from this node instead",
    )
    files: list[FilePath] = Field(
        default=[], max_length=limits.DIGEST_FILES, description="Paths from the repo's root; adds what governs them"
    )
    mode: Literal["digest", "full"] = Field(
        default="digest", description="digest: a line per node; full: bodies and norms"
    )
    project: ProjectName = Field(default="", description="Your repo's slug; favours its nodes")
    scope: ProjectScope = "all"
    min_sim: float = Field(default=0.08, ge=0, le=1, description="The relevance gate; lower it to see weaker matches")
    # These are for hooks, so they take no room in the tool's schema.
    # Nobody asked for this digest, so it holds only the few short lines that earn their place.
    pushed: SkipJsonSchema[bool] = False
    # The nodes that a conversation was told of earlier.
    known: SkipJsonSchema[list[str]] = Field(default=[], max_length=KNOWN_IDS)
    leads: SkipJsonSchema[Leads] = Leads()
    checkout: _Checkout = ""
    host: _Host = ""

    @model_validator(mode="after")
    def _has_subject(self) -> Self:
        if not (self.root_id or self.files) and "query" not in self.model_fields_set:
            raise ValueError("send query or files, or root_id to start from a node")
        return self


class Digest(Reply):
    found: bool
    text: str
    node_ids: list[str]
    top_sim: float
    # Those of `known` that no longer hold, with why.
    withdrawn: SkipJsonSchema[Omitted[dict[str, str]]] = Field(default=None, exclude_if=lambda value: not value)
    # For a hook to send back with the conversation's next file.
    leads: SkipJsonSchema[Omitted[Leads]] = Field(default=None, exclude_if=lambda value: value is None)
    watched: _Watched = Field(default=[])

    def as_text(self) -> str:
        return self.text if self.found else "The graph has nothing relevant."


QUERY_GRAPH = Operation(
    "query_graph",
    QueryGraph,
    Digest,
    "Find what the team already knows: decisions, tasks, norms and notes. "
    "Give query or files before you start work or make a design choice, or root_id to go deeper. "
    "found: false is no error.",
    route="POST /v1/digest",
    tool=True,
)


class GetBriefing(Request):
    project: ProjectSlug
    fp: str = Field(default="", description="The repo's fingerprints: root:<sha>,remote:<host/path>")
    compile: bool = Field(
        default=False, description="Add `compiled`: a briefing if none is stored, else your preferences"
    )
    checkout: _Checkout = ""
    host: _Host = ""


class StoredBriefing(Reply):
    id: str
    version: int | str
    body: str


class GraphStatus(Reply):
    node_count: int


class Briefing(Reply):
    found: bool
    id: Omitted[str] = None
    version: Omitted[int | str] = None
    body: Omitted[str] = None
    graph_status: GraphStatus
    project_brief: Omitted[StoredBriefing] = None
    compiled: Omitted[str] = Field(default=None, description="In a digest's format; empty if nothing is known")
    watched: _Watched = Field(default=[])


BRIEFING = Operation(
    "briefing",
    GetBriefing,
    Briefing,
    "The stored briefing of a project, and that of its group.",
    route="GET /v1/briefing/{project}",
    slow=True,
)


class ProposeCorrection(Request):
    target: str = Field(description='When it applies: a node id, "project:<slug>" or "global"')
    pin: list[str] = Field(default=[], description="Ids of nodes to always include")
    exclude: list[str] = Field(default=[], description="Ids of nodes to leave out")
    prompt: str = Field(default="", description="With a node as target: exclude only for prompts like this")
    guidance: str = Field(default="", description="Text to add to every such digest")
    title: str = Field(default="", description="One line")


PROPOSE_CORRECTION = Operation(
    "propose_correction",
    ProposeCorrection,
    Written,
    "Fix future digests when one missed a node, showed a misleading one or lacked guidance. "
    "It applies at once, until its status is set to retired.",
    route="POST /v1/corrections",
    tool=True,
    success=201,
    writes=True,
    destructive=False,
    stores_reply=True,
)
