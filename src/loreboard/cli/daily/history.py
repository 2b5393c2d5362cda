"""`loreboard history` and `blame`."""

import re
from pathlib import Path
from typing import Any

import click

from loreboard.cli.caller import Caller, daily, in_scope, limit_option
from loreboard.cli.completion import node_ids
from loreboard.cli.daily.read import print_nodes, warn_if_retracted
from loreboard.cli.tables import print_table
from loreboard.cli.terminal import echo_heading, echo_text
from loreboard.client.project import GitRefused, ask_git
from loreboard.errors import NotFound


@click.command()
@click.argument("node_id", metavar="[ID]", default="", shell_complete=node_ids)
@click.option("--diff", is_flag=True, help="With an ID: show what each version changed.")
@click.option("--since", default="", metavar="WHEN", help='Without an ID: a date, a commit, or such as "2 days ago".')
@limit_option(20, 200)
@daily
@in_scope
def history(caller: Caller, node_id: str, diff: bool, since: str, where: dict[str, str], limit: int) -> None:
    """List a node's versions or, with no ID, the nodes that changed lately. Times are in UTC."""
    if (since or where["scope"] == "all") if node_id else diff:
        raise click.UsageError("--diff goes with an ID, and --since, --project and --all without one")
    if node_id:
        reply = caller.fetch("GET /v1/nodes/{id}/history", id=node_id, limit=limit)
        for version in reply["history"] if diff else ():
            version["patch"] = _patch(caller, node_id, version["sha"])
        caller.show(reply, _print_diffs if diff else _print_versions)
    else:
        reply = caller.fetch("GET /v1/changes", since=since, limit=limit, **where)
        caller.show(reply, _print_changes)
    warn_if_retracted(caller, reply)
    caller.warn([reply.get("mirror_warning"), reply.get("project_warning")])
    if reply["truncated"]:
        caller.note("Older ones are left out; --limit shows more.")
    elif not reply["count"]:
        caller.note("Nothing has changed.")


def _patch(caller: Caller, node_id: str, sha: str) -> str | None:
    """Return a version's diff, or None if the mirror has not committed it yet."""
    return caller.fetch("GET /v1/nodes/{id}/history/{sha}", id=node_id, sha=sha)["patch"] if sha else None


def _facts(version: dict[str, Any]) -> tuple[str, ...]:
    return version["short"] or "-", _minute(version["date"]), version["actor_name"], version["via"], version["message"]


def _print_versions(reply: dict[str, Any]) -> None:
    print_table([("VERSION", "WHEN", "WHO", "VIA", "WHAT"), *map(_facts, reply["history"])])


def _print_diffs(reply: dict[str, Any]) -> None:
    for version in reply["history"]:
        echo_heading("  ".join(_facts(version)))
        echo_text((version["patch"] or "(no commit yet)").rstrip("\n") + "\n\n")


def _print_changes(reply: dict[str, Any]) -> None:
    rows = [(one["id"], _minute(one["date"]), _change(one), one["title"]) for one in reply["changes"]]
    if rows:
        print_table([("ID", "WHEN", "CHANGE", "TITLE"), *rows])


def _change(change: dict[str, Any]) -> str:
    verb = "retracted" if change.get("retracted") else "added" if change["change"] == "A" else "changed"
    return f"{verb} by {change['committed_by'].partition(' <')[0]}"


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")


@click.command()
@click.argument("commit")
@click.option("--repo", default="", metavar="SLUG", help="Only links to this repository.")
@daily
def blame(caller: Caller, commit: str, repo: str) -> None:
    """List the decisions and tasks behind a COMMIT: a sha, or a name in this repository such as HEAD.

    Exits 1 if no node links it.
    """
    sha = _sha_of(commit)
    reply = caller.fetch("GET /v1/commits/{sha}", sha=sha, repo=repo)
    if not reply["matches"]:
        raise NotFound(f"no node links the commit {sha[:12]}")
    caller.show(reply, lambda found: print_nodes(found["matches"]))


def _sha_of(commit: str) -> str:
    """Return a commit's sha. A sha is taken as it is, needing no clone; git resolves any other name."""
    if re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):
        return commit[:40]
    try:
        return ask_git(Path(), "rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}")[:40]
    except GitRefused:
        advice = "elsewhere, give 7 or more digits of its sha"
        raise NotFound(f"git finds no commit {commit} in this folder; {advice}") from None
