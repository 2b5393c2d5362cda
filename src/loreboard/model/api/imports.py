"""Operations that import other tools' records, or a graph folder's files, a batch at a time."""

from typing import Annotated, Literal

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import Operation, ProjectSlug, Reply, Request, Slug

Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]*$", max_length=64)]
# An edge's type, and the node at its other end.
Ends = Annotated[list[tuple[Slug, Slug]], Field(max_length=limits.BATCH_NODES)]

Verdict = Literal["created", "updated", "unchanged", "differs", "refused", "broken"]


class SourceNode(Request):
    id: Slug
    fields: dict[Key, str | list[str]] = Field(max_length=200)
    body: str = Field(max_length=limits.BODY_BYTES)
    edges: list[tuple[Slug, Slug]] = Field(default=[], max_length=limits.EDGES)


class SourceRecord(Request):
    origin: str = Field(description="Where it came from, for messages")
    nodes: list[SourceNode] = Field(min_length=1, description="The record's node, then the parts of a long text")
    inbound: Ends = Field(default=[], description="Edges that this record says other nodes have to it")
    implied: Ends = Field(default=[], description="Edges that other records say this one has")
    elsewhere: list[Slug] = Field(default=[], description="Linked nodes that are not part of this import")
    has_unresolved_links: bool = Field(default=False, description="If so, links with records outside this batch stay")
    earlier_ids: list[Slug] = Field(default=[], max_length=10, description="Ids that it may have had, if redacted")
    has_moved: bool = Field(default=False, description="Its file is the stored record's, so its folder may differ")
    is_older: bool = Field(default=False, description="The graph may have a later version, which is kept unless forced")


class GetImported(Request):
    project: ProjectSlug


class Origin(Reply):
    file: str = ""
    folder: str = ""
    source_id: str = ""


class ImportedIds(Reply):
    origins: dict[str, Origin] = Field(description="Where each node came from, by its id. Retracted ones count")


class Choices(Request):
    update: bool = Field(default=False, description="Also take what has changed")
    force: bool = Field(default=False, description="Take it even where the stored node has changed too")
    dry_run: bool = Field(default=False, description="Report what would happen, and store nothing")


class ImportRecords(Choices):
    records: list[SourceRecord] = Field(max_length=limits.BATCH_NODES, description="The records, each with its nodes")


class NamedFile(Request):
    name: str = Field(pattern=r"\.[mM][dD]$")
    text: str


class ImportFiles(Choices):
    files: list[NamedFile] = Field(max_length=limits.BATCH_NODES, description="The node files")
    source: str = Field(pattern="^[0-9a-f]{40}$", description="The same for every import of one folder")
    checkout: str = Field(default="", max_length=64, description="For a clone of the mirror, its log position")


class Result(Reply):
    origin: str
    id: str = ""
    outcome: Verdict
    cause: str = ""
    warnings: list[str] = Field(default=[])
    namesakes: list[str] = Field(default=[], description="For a new document, earlier imports with its title")


class Imported(Reply):
    results: list[Result]


GET_IMPORTED = Operation(
    "get_imported",
    GetImported,
    ImportedIds,
    "The ids that a project's imported records have, so that another import keeps them.",
    route="GET /v1/import/ids",
    slow=True,
)
IMPORT_RECORDS = Operation(
    "import_records",
    ImportRecords,
    Imported,
    "Store another tool's records as nodes, or merge their changes. Sending a batch again changes nothing.",
    route="POST /v1/import/records",
    writes=True,
    stores_reply=True,
    slow=True,
)
IMPORT_FILES = Operation(
    "import_files",
    ImportFiles,
    Imported,
    "Store the node files of a graph folder. Sending a batch again changes nothing.",
    route="POST /v1/import/files",
    writes=True,
    stores_reply=True,
    slow=True,
)
