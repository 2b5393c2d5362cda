"""Operations through which `loreboard sync` keeps imported records as they are on the default branch."""

from typing import Literal

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import Operation, ProjectSlug, Reply, Request, Slug
from loreboard.model.api.code import FilePath, Sha
from loreboard.model.api.imports import Imported, SourceRecord

RecordKind = Literal["document", "issue", "rule", "revert"]


class FollowedSource(Request):
    kind: Slug
    path: FilePath = Field(description="The file or folder, from the repository's root")
    commit: Sha = Field(default="", description="The newest commit of the default branch that it was read at")
    time: int = Field(default=0, ge=0, lt=2**40, description="That commit's time")
    is_read: bool = Field(default=False, description="Whether the graph has all that it said at that commit")
    is_inferred: bool = Field(default=False, description="No import named it: it was worked out from its records")
    is_foreign: bool = Field(default=False, description="It is in another repository, so sync leaves it alone")
    watched: list[FilePath] = Field(default=[], description="Other files whose change may end one of its records")


class SourcesState(Request):
    version: int = Field(default=0, ge=0, description="The version of the importers that last read them")
    sources: list[FollowedSource] = Field(default=[])
    unmerged: dict[FilePath, Sha] = Field(
        default={}, description="Files imported from elsewhere than the default branch, with the blob that it had"
    )
    branch: FilePath = Field(default="", description="The name of the default branch")
    unreported: list[str] = Field(default=[], description="Problems that a background sync met")


class GetSources(Request):
    project: ProjectSlug
    records: bool = Field(default=False, description="Also list the project's imported records")


class StoredRecord(Reply):
    id: str
    kind: RecordKind
    title: str
    name: str = Field(description="What its source calls it, such as adr-12, bd-x7 or a revert's commit")
    file: str
    folder: str
    base: str = Field(description="Its `import_base`")
    is_removed: bool


class Sources(Reply):
    revision: str
    state: SourcesState
    records: list[StoredRecord] = Field(default=[])


GET_SOURCES = Operation(
    "get_imported_sources",
    GetSources,
    Sources,
    "The sources that a project has imported from its repository, and how far each has been read.",
    route="GET /v1/import/{project}/sources",
    slow=True,
)


class PutSources(Request):
    project: ProjectSlug
    revision: str = Field(max_length=64, description="The revision that was read")
    state: SourcesState


class Revised(Reply):
    revision: str


PUT_SOURCES = Operation(
    "put_imported_sources",
    PutSources,
    Revised,
    "Store how far a project's sources have been read. A 409 means that another sync came first.",
    route="POST /v1/import/{project}/sources",
    writes=True,
    stores_reply=True,
)


class SyncRecords(Request):
    project: ProjectSlug
    revision: str = Field(max_length=64, description="The revision of the project's sources that this sync stored")
    commit: Sha = Field(min_length=1, description="The commit that was read")
    records: list[SourceRecord] = Field(default=[], max_length=limits.BATCH_NODES)
    removed: list[Slug] = Field(default=[], max_length=limits.BATCH_NODES, description="Records that it no longer has")


SYNC_RECORDS = Operation(
    "sync_records",
    SyncRecords,
    Imported,
    "Merge the default branch's records, keeping edits made here, and mark those that it has removed.",
    route="POST /v1/import/{project}/sync",
    writes=True,
    stores_reply=True,
    slow=True,
)
