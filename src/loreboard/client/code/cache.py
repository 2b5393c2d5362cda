"""What is remembered of a checkout's files between runs: verdicts on drift, and its branch's renames."""

from loreboard.client.state import StateFile
from loreboard.client.workspace import Workspace


def names_of(workspace: Workspace, path: str) -> list[str]:
    """Return a path and, if this branch has renamed it, the name under which the graph still knows it."""
    former = state_file(workspace, "renames").read().get("former", {}).get(path)
    return [path, former] if former else [path]


def state_file(workspace: Workspace, kind: str) -> StateFile:
    return StateFile(workspace.configured.home / "hooks" / "repositories", f"{kind} {workspace.root}")
