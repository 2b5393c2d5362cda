"""Operations that say which nodes govern a file, and how that is known."""

from typing import Literal

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import Omitted, Operation, ProjectSlug, Reply, Request, Slug
from loreboard.model.api.code import FilePath
from loreboard.model.api.search import NodeSummary

MAX_LISTED = 200


class Evidence(Reply):
    kind: Literal["stated", "cited", "named", "commits", "namesake", "folder"] = Field(
        description="Strongest first. The last two are guesses"
    )
    text: str = Field(description="The evidence, in words")
    place: str = Field(description="The pattern, file or folder that it is about")
    count: int = Field(default=1, description="How many patterns, files or commits")
    sha: Omitted[str] = Field(default=None, description="The newest of the commits")
    subject: Omitted[str] = None


class SourcedNode(NodeSummary):
    source: str | None = Field(description="The file that it was imported from")


class Governing(SourcedNode):
    is_guess: bool = Field(description="Nothing links it to this very path")
    evidence: list[Evidence]


class Why(Request):
    project: ProjectSlug
    path: FilePath = Field(description="A file or folder, from the repo's root")
    limit: int = Field(default=10, ge=1, le=MAX_LISTED)


class Governors(Reply):
    path: str
    nodes: list[Governing]
    more: int = Field(description="How many were left out")
    is_scanned: bool = Field(description="False until a scan of the repo, so only stated paths count")


WHY = Operation(
    "why",
    Why,
    Governors,
    "The nodes that govern a file or folder, with the evidence for each. Guesses come last.",
    route="GET /v1/code/{project}/why",
)


class FindRules(Request):
    project: ProjectSlug
    files: list[FilePath] = Field(default=[], max_length=limits.REVIEW_BATCH, description="From the repo's root")
    ids: list[Slug] = Field(default=[], max_length=limits.REVIEW_BATCH, description="Nodes to describe as well")


class Rule(SourcedNode):
    citing_files: int = Field(description="How many files of the default branch cite it")


class Rules(Reply):
    files: dict[str, dict[str, list[Evidence]]] = Field(description="By path, then by node id")
    nodes: dict[str, Rule]
    is_scanned: bool


FIND_RULES = Operation(
    "find_rules",
    FindRules,
    Rules,
    "The decisions, rules and notes firmly linked to each file: no guesses, tasks or personal preferences.",
    route="POST /v1/code/{project}/rules",
)
