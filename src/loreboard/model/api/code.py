"""Operations through which a client's scan reports where a repository's code and commits cite nodes."""

from typing import Annotated, Literal

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import Operation, ProjectSlug, Reply, Request, Slug

FilePath = Annotated[str, Field(max_length=limits.PATH_CHARS)]
Sha = Annotated[str, Field(pattern="^([0-9a-f]{40}|[0-9a-f]{64})?$")]


class GetScan(Request):
    project: ProjectSlug
    head: Sha = Field(default="", description="The commit to scan. If it was the last, the reply lists no nodes")
    shallow: bool = Field(default=False, description="Whether the clone lacks some of the history")


class ImportedRecord(Reply):
    id: str
    name: str = Field(description="What its source calls it, such as adr-12 or bd-x7")
    file: str
    folder: str


class ScanState(Reply):
    head: str = Field(description="The last commit scanned; empty if the next scan must be a whole one")
    time: int = Field(description="That commit's time")
    has_history: bool = Field(description="Whether the last scan saw the whole history")
    basis: str = Field(description="A checksum of what to look for. Send it back with the scan")
    ids: list[str] = Field(description="The nodes that may be cited")
    records: list[ImportedRecord]


GET_SCAN = Operation(
    "get_scan",
    GetScan,
    ScanState,
    "How far a repository has been scanned, and what to look for.",
    route="GET /v1/code/{project}/scan",
    slow=True,
)


class Citation(Request):
    kind: Literal["file", "commit", "record"] = Field(
        description="A file or commit that cites nodes, or an imported record's file that names paths"
    )
    place: FilePath = Field(description="The file's path, or the commit's sha")
    nodes: list[Slug] = Field(max_length=limits.CITED_NODES, description="Empty if it no longer cites any")
    paths: list[FilePath] = Field(default=[], max_length=limits.CITED_PATHS, description="Those changed, or named")
    subject: str = Field(default="", max_length=limits.SUBJECT_CHARS)
    time: int = Field(default=0, ge=0, lt=2**40)


class PutScan(Request):
    project: ProjectSlug
    base: Sha = Field(description="The last commit scanned; empty to replace all that earlier scans found")
    head: Sha
    time: int = Field(ge=0, lt=2**40)
    basis: str = Field(max_length=64)
    citations: list[Citation]
    shallow: bool = Field(default=False, description="Whether the scan lacks some of the history")
    awaited: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(
        default=[], max_length=limits.AWAITED_IDS, description="The CRC-32 of each cited id that names no node yet"
    )
    scan_id: str = Field(default="", max_length=64, description="The same random text in each request of one scan")
    is_first: bool = Field(default=True, description="Whether this is the scan's first request")
    is_last: bool = Field(default=True, description="Nothing changes until the last request")


class Scanned(Reply):
    citations: int = Field(description="How many the repository has now")


PUT_SCAN = Operation(
    "put_scan",
    PutScan,
    Scanned,
    "Store what a scan found. A 409 means that another scan came first.",
    route="POST /v1/code/{project}/scan",
    writes=True,
    stores_reply=True,
)
