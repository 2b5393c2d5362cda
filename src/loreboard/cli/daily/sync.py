"""`loreboard sync`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from loreboard.cli.caller import Caller, counted, daily
from loreboard.client.channel import Channel
from loreboard.client.project import checkout_of, is_user_home
from loreboard.client.workspace import Workspace
from loreboard.errors import Invalid, some

_LISTED = 10
_NAMED = 3
_CHANGES = {"created": "added", "updated": "updated", "removed": "marked as removed"}


@click.command()
@click.option("--full", is_flag=True, help="Read and scan everything again, and replace what earlier scans found.")
@daily
def sync(caller: Caller, full: bool) -> None:
    """Take changes to imported sources, and find where this repository's files and commits cite nodes.

    It reads the default branch, from the last commit that the graph has seen. Apart from imported sources, it sends
    paths and the subjects of citing commits, and never a file's contents. Hooks run it in the background.
    """
    caller.workspace.registers = True
    result = scan_checkout(caller.channel, caller.workspace, caller.workspace.project, whole=full, with_sources=True)
    drifted = caller.fetch("GET /v1/drift", project=result["project"])["nodes"]
    caller.show(result | {"drifted": drifted}, lambda one: click.echo(described(one)))
    for line in source_changes(result):
        caller.note(line)
    for node_id in result["repointed"]:
        caller.note(f"The paths of {node_id} followed a rename.")
    for node in drifted[:_LISTED]:
        caller.note(f"⚠ {node['id']}: {node['marks'][0]['detail']}")
    if drifted:
        caller.note(
            f"{counted(len(drifted), 'node')} may be out of date. Settle each on Home, or with `loreboard confirm`."
        )


def scan_checkout(
    channel: Channel, workspace: Workspace, project: str, *, whole: bool = False, with_sources: bool = False
) -> dict[str, Any]:
    from loreboard.client.code import drift, scan
    from loreboard.client.following import sync as following

    checkout = checkout_of(workspace.folder)
    if checkout is None:
        raise Invalid(f"{workspace.folder} is not in a git repository")
    if is_user_home(checkout.root):
        raise Invalid(f"{checkout.root} holds your home folder, so it is no project and is not scanned")
    try:
        changes = following.sync(channel, checkout.root, project, whole=whole) if with_sources else None
        done = scan.sync(channel, checkout.root, project, whole=whole)
        drift.remember_renames(workspace, done.head)
    except OSError as error:
        raise Invalid(f"{checkout.root} could not be scanned: {error}") from None
    found = Counter(one["kind"] for one in done.citations or () if one["nodes"])
    counts: dict[str, Any] = {"files": found["file"], "commits": found["commit"], "skipped": done.skipped}
    counts |= {"repointed": list(done.repointed), "sources": changes and changes._asdict()}
    return {"project": project, "head": done.head, "since": done.base, "scanned": done.citations is not None, **counts}


def source_changes(result: dict[str, Any]) -> Iterator[str]:
    for change, told in _CHANGES.items():
        ids = result["sources"][change]
        if ids:
            yield f"{counted(len(ids), 'imported record')} {told}: {some(ids, _NAMED)}"
    yield from (f"warning: {problem}" for problem in result["sources"]["problems"])


def described(result: dict[str, Any]) -> str:
    if not result["head"]:
        return "There is nothing to scan: the default branch has no commit that this checkout contains."
    if result["skipped"] == "shallow":
        return "Nothing was scanned: a shallow clone would lose links. Run `git fetch --unshallow` first."
    if result["skipped"] == "behind":
        return (
            f"Nothing was scanned: the last scan was at {result['since'][:8]}, which is newer than this checkout. "
            "Pull, or replace that scan with --full."
        )
    if not result["scanned"]:
        return f"The links of {result['project']} are up to date, at {result['since'][:8]}."
    span = f"{result['since'][:8]}..{result['head'][:8]}" if result["since"] else f"up to {result['head'][:8]}"
    return f"Scanned {span}: {counted(result['files'], 'file')} and {counted(result['commits'], 'commit')} cite nodes."
