"""Fit the paths in a tool call to the checkout that the stdio server runs in."""

import json
from contextlib import suppress
from typing import Any

from loreboard.client.code.paths import Files
from loreboard.client.workspace import Workspace
from loreboard.errors import Invalid
from loreboard.model.code_paths import PATHS, header_value, is_absolute, paths_errors
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile

TAKE_PATHS = ("capture", "put_node", "confirm_node", "query_graph")


def with_paths(tool: str, arguments: dict[str, Any], workspace: Workspace) -> dict[str, Any]:
    """Make absolute paths inside the checkout relative, and give a capture without any those that its text names.

    What is malformed is left for the tool to refuse.
    """
    if tool == "put_node":
        return arguments | _relative_header(arguments.get("node"), workspace)
    key = "files" if tool == "query_graph" else PATHS
    given, text = arguments.get(key), arguments.get("text")
    if isinstance(given, str):
        # Some hosts send an array as JSON text.
        with suppress(ValueError):
            given = json.loads(given)
    if given and isinstance(given, list):
        return arguments | {key: _relative(given, workspace)}
    if tool == "capture" and not given and isinstance(text, str) and arguments["project"] == workspace.project:
        named = Files(workspace).named_in(text)
        return arguments | ({PATHS: named} if named else {})
    return arguments


def _relative(paths: list[Any], workspace: Workspace) -> list[Any]:
    return [(workspace.relative(one) or one) if isinstance(one, str) and is_absolute(one) else one for one in paths]


def _relative_header(text: object, workspace: Workspace) -> dict[str, str]:
    with suppress(Invalid):
        file = NodeFile(str(text))
        given = Node.of(file).items(PATHS)
        paths = _relative(given, workspace)
        if paths != given and not any(paths_errors(paths)):
            return {"node": file.with_fields({PATHS: header_value(paths)}).text}
    return {}
