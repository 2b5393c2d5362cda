"""What each operation returns. REST sends the JSON; MCP sends the same JSON and `as_text()`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

_T = TypeVar("_T")
# A key that is left out, not null, when there is nothing to say.
Omitted = Annotated[_T | None, Field(exclude_if=lambda value: value is None)]


class Reply(BaseModel):
    def as_text(self) -> str:
        return self.model_dump_json()

    def partly_failed(self) -> bool:
        return False


# Not a model, because there is one for every node.
class Title(TypedDict):
    id: str
    type: str
    project: str | None
    title: str


class MirrorState(Reply):
    lag: int = Field(description="Writes that are stored but not yet in the git mirror")
    error: str | None


class BrokenFile(Reply):
    file: str
    error: str


class Status(Reply):
    node_count: int
    projects: dict[str, int]
    head: str | None = Field(description="The last commit in the git mirror")
    uptime: float = Field(description="Seconds")
    metrics: dict[str, int]
    mirror: MirrorState
    broken_files: list[BrokenFile]
    titles: Omitted[list[Title]] = None


class Me(Reply):
    person: str | None
    name: str
    email: str | None
    bound: bool
    is_admin: bool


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


class Digest(Reply):
    found: bool
    text: str
    node_ids: list[str]
    top_sim: float

    def as_text(self) -> str:
        return self.text if self.found else "The graph has nothing relevant."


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


class NodeReply(Reply):
    id: str
    raw: str
    frontmatter: dict[str, Any]
    revision: str
    superseded_by: Omitted[str] = None
    resolution: Omitted[Resolution] = None
    open_findings: Omitted[list[Finding]] = None

    def as_text(self) -> str:
        notes = [f"revision: {self.revision}"]
        if self.superseded_by:
            notes.append(f"⚠ SUPERSEDED by {self.superseded_by}")
        if self.resolution:
            notes.append(f"⚠ {self.resolution.by} {self.resolution.edge} this; its status has not caught up")
        notes += [f"⚠ open finding {finding.id}: {finding.title}" for finding in self.open_findings or ()]
        return "\n".join([*notes, "", self.raw])


class Written(Reply):
    ok: Literal[True] = True
    status: Literal["created", "updated", "skipped"]
    id: str
    revision: str
    warnings: list[str]

    def as_text(self) -> str:
        warnings = (f"warning: {warning}" for warning in self.warnings)
        return "\n".join([f"{self.status} {self.id}", f"revision: {self.revision}", *warnings])


class Failure(Reply):
    code: str
    message: str
    details: list[str]
    revision: Omitted[str] = Field(default=None, description="On a conflict, the node's current revision")


class ErrorEnvelope(Reply):
    error: Failure


class Refused(Failure):
    ok: Literal[False] = False
    status: Literal["error"] = "error"
    id: Omitted[str] = None


class Batch(Reply):
    results: list[Written | Refused]

    def partly_failed(self) -> bool:
        return not all(result.ok for result in self.results)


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


class TokenInfo(Reply):
    hash_prefix: str
    person: str
    name: str
    email: str | None
    created: str
    expires: str | None
    expired: bool


class MintedToken(TokenInfo):
    token: str = Field(description="Shown this once")


class Tokens(Reply):
    tokens: list[TokenInfo]
    count: int


class Revoked(Reply):
    revoked: bool = True
    hash_prefix: str


@dataclass(frozen=True)
class Download:
    """A reply that is a file, produced as it is sent."""

    media_type: str
    headers: dict[str, str]
    chunks: Iterator[bytes]
