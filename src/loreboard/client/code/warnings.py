"""Add a checkout's drift to a digest. What reads files and runs git is loaded only if a told node has paths."""

from collections.abc import Callable
from typing import Any

from loreboard.client.project import checkout_of
from loreboard.client.workspace import Workspace


def checkout_field(workspace: Workspace) -> dict[str, str]:
    """Return the field by which a request for a digest says that we will check its nodes' files."""
    return {"checkout": workspace.project} if workspace.root and checkout_of(workspace.root) else {}


def add_to(reply: dict[str, Any], key: str, workspace: Workspace, seconds: Callable[[], float] = lambda: 30) -> None:
    """Add warnings to the text under `key` in a reply, and drop the reply's list of nodes to check."""
    nodes = reply.pop("watched", None)
    if nodes:
        from loreboard.client.code.drift import in_checkout
        from loreboard.model.drift import with_warnings

        reply[key] = with_warnings(reply[key], in_checkout(workspace, nodes, seconds))
