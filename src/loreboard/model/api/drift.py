"""Operations on drift: signs that a node may no longer hold, such as its files being gone or its assumption false."""

from typing import Annotated

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import Operation, ProjectName, ProjectSlug, Reply, Request, Slug
from loreboard.model.api.code import FilePath, Sha
from loreboard.model.api.nodes import Written

_Sketch = Annotated[str, Field(pattern="^(-|[0-9a-f]{0,200})$")]


class Confirm(Request):
    id: str
    paths: list[str] = Field(default=[])


CONFIRM = Operation(
    "confirm_node",
    Confirm,
    Written,
    "Say that a node still holds; paths repoints it.",
    route="POST /v1/nodes/{id}/confirm",
    tool=True,
    writes=True,
    stores_reply=True,
)


class DriftMark(Reply):
    reason: Slug = Field(description="gone or rewritten; for an assumption, broken or unknown")
    detail: str = Field(max_length=limits.PATH_CHARS + 200, description="A clause for people")
    path: FilePath = ""


class ListDrift(Request):
    project: ProjectName = ""
    id: str = Field(default="", description="Only this node")


class Drifted(Reply):
    id: str
    type: str
    title: str
    summary: str
    project: str
    paths: list[str]
    marks: list[DriftMark]


class DriftList(Reply):
    nodes: list[Drifted]


LIST_DRIFT = Operation(
    "list_drift",
    ListDrift,
    DriftList,
    "The live nodes whose files the last sync found gone or rewritten, or whose assumption is false or unknown.",
    route="GET /v1/drift",
)


class WatchedNode(Reply):
    """What a client needs to tell whether a node has drifted in its checkout."""

    id: str
    paths: list[str]
    confirmed: float = Field(description="When it last held for its files, in seconds since 1970")
    is_accepted: bool = Field(description="Whether that was a confirmation, which also accepts a missing file")
    sketches: dict[str, list[str]] = Field(description="By path, short hashes of the file as it was then")
    commit: str = Field(description="The commit that a client was at then, if one has said")
    seen: list[str] = Field(description="The paths that a sync has found on the default branch since then")
    state: str = Field(description="The checksum that came with the last sync's marks")
    marks: list[DriftMark]


class GetWatched(Request):
    project: ProjectSlug
    id: str = Field(default="", description="Only this node")


class Watched(Reply):
    nodes: list[WatchedNode]


GET_WATCHED = Operation(
    "get_watched",
    GetWatched,
    Watched,
    "A repository's live nodes that state paths, with what a client needs to check them for drift.",
    route="GET /v1/code/{project}/drift",
)


class Checked(Request):
    id: Slug
    confirmed: float = Field(description="As it was read. A node that has been confirmed since is skipped")
    sketches: dict[FilePath, Annotated[list[_Sketch], Field(max_length=limits.FILE_SKETCHES)]] = Field(default={})
    commit: Sha = ""
    state: str = Field(default="", max_length=64, description="Empty if this only adds sketches")
    marks: list[DriftMark] = Field(default=[], max_length=limits.NODE_PATHS)
    moved: dict[FilePath, FilePath] = Field(default={}, description="The new name of each renamed path")
    seen: list[FilePath] = Field(default=[])


class PutDrift(Request):
    project: ProjectSlug
    time: int = Field(default=0, ge=0, lt=2**40, description="Of the commit checked. An older one changes nothing")
    nodes: list[Checked]


class DriftStored(Reply):
    repointed: list[str] = Field(description="The nodes whose paths followed a rename")


PUT_DRIFT = Operation(
    "put_drift",
    PutDrift,
    DriftStored,
    "Store what a client found of nodes' files, and make their paths follow renames.",
    route="POST /v1/code/{project}/drift",
    writes=True,
    stores_reply=True,
)
