"""`loreboard why`."""

import os
from typing import Any

import click

from loreboard.cli.caller import Caller, daily, limit_option
from loreboard.cli.terminal import echo_heading, echo_plain


@click.command()
@click.argument("path", type=click.Path())
@limit_option(10, 200)
@daily
def why(caller: Caller, path: str, limit: int) -> None:
    """List the nodes that govern a file or folder, and how each link is known.

    Direct evidence comes first: a node's stated paths, citations in the file, records that name it, and citing commits
    that changed it. Guesses from its folder come last. PATH need not exist yet.
    """
    workspace = caller.workspace
    is_root = os.path.realpath(path) == str(workspace.code_root)
    inside = "." if is_root else caller.path_in_project(path)
    reply = caller.fetch("GET /v1/code/{project}/why", project=workspace.project, path=inside, limit=limit)
    if not os.path.lexists(path):
        caller.warn([f"{path} does not exist here"])
    caller.show(reply, _print_nodes)
    if reply["more"]:
        caller.note(f"… and {reply['more']} more, with weaker links. --limit lists them.")
    elif not reply["nodes"]:
        caller.note(f"Nothing is known to govern {inside}.")
    if not reply["is_scanned"]:
        caller.note("Only stated paths count, until `loreboard sync` scans this repository for citations.")


def _print_nodes(reply: dict[str, Any]) -> None:
    for node in reply["nodes"]:
        echo_heading(f"{node['id']}  {node['title']}")
        newer = f" by {node['superseded_by']}" if node["superseded_by"] else ""
        if newer or node["status"] == "superseded":
            echo_plain(f"  ⚠ superseded{newer}: history only")
        elif node.get("source_removed"):
            echo_plain("  ⚠ removed from its source: history only")
        for evidence in node["evidence"]:
            echo_plain(f"  - {evidence['text']}")
        if node["source"]:
            echo_plain(f"  read {node['source']}")
