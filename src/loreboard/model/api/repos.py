"""Operations that say which repositories the graph knows, and add one."""

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import Nothing, Operation, ProjectSlug, Reply, Request


class KnownRepo(Reply):
    id: str
    slugs: list[str] = Field(description="Oldest first")
    fingerprints: list[str]


class Repos(Reply):
    repos: list[KnownRepo]
    projects: list[str] = Field(description="Every project that has a node")


LIST_REPOS = Operation(
    "list_repos",
    Nothing,
    Repos,
    "The repositories and projects that the graph knows, so that a client can look for its own without naming it.",
    route="GET /v1/repos",
)


class RegisterRepo(Request):
    name: ProjectSlug = Field(description="The slug to use if the repository is new and no other has it")
    fingerprints: list[str] = Field(
        max_length=limits.FINGERPRINTS, description="root:<sha>, remote:<host/path> or folder:<checksum>"
    )
    exact: bool = Field(default=False, description="Join the project `name` even if another repository has it")


class Registered(Reply):
    project: str


REGISTER_REPO = Operation(
    "register_repo",
    RegisterRepo,
    Registered,
    "Find or create a repository's repo node, and return its project's slug. It is safe to repeat.",
    route="POST /v1/repos",
    writes=True,
    stores_reply=True,
)
