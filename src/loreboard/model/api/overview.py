"""Operations on the whole graph: its status and its export."""

from pydantic import Field
from typing_extensions import TypedDict

from loreboard.model.api.base import Download, Omitted, Operation, Reply, Request


class GetStatus(Request):
    titles: bool = Field(default=False, description="Add every node's id, type, project and title, newest first")


# Not a model, because there is one for every node.
class Title(TypedDict):
    id: str
    type: str
    project: str | None
    title: str


class RemoteState(Reply):
    url: str = Field(description="Without credentials")
    head: str | None = Field(description="The last commit that the remote is known to have")
    lag: int = Field(description="Writes that are stored but not yet pushed")
    error: str | None


class MirrorState(Reply):
    lag: int = Field(description="Writes that are stored but not yet in the git mirror")
    error: str | None
    remote: Omitted[RemoteState] = Field(default=None, description="Where this server pushes the mirror, if anywhere")


class BrokenFile(Reply):
    file: str
    error: str


class Ingestion(Reply):
    drafter: str = Field(description="What turns captured text into nodes")
    error: str | None = Field(description="Why the last call to the model failed, if it did")


class Status(Reply):
    node_count: int = Field(description="Comments are not counted, here or in `projects`")
    projects: dict[str, int]
    head: str | None = Field(description="The last commit in the git mirror")
    uptime: float = Field(description="Seconds")
    metrics: dict[str, int]
    mirror: MirrorState
    broken_files: list[BrokenFile]
    solo_approvals: int = Field(description="Schemas that their own author activated, in solo mode")
    ingestion: Ingestion
    titles: Omitted[list[Title]] = None


STATUS = Operation("status", GetStatus, Status, "Size and health of the graph.", route="GET /v1/status")


class Export(Request):
    gzip: bool = Field(default=False, description="Compress the tarball")
    history: bool = Field(default=False, description="For admins: a git bundle of every version instead")
    auth: bool = Field(default=False, description="Refused: tokens are never exported")


EXPORT = Operation(
    "export",
    Export,
    Download,
    "Every node file, as a tarball; or the whole history, as a git bundle.",
    route="GET /v1/export",
    slow=True,
    media_types=("application/x-tar", "application/gzip", "application/x-git-bundle"),
)
