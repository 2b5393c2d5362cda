"""`loreboard search`, `brief`, `get` and `whoami`."""

import os
import re
from typing import Any

import click

from loreboard.cli.caller import Caller, counted, daily, in_scope, limit_option, text_of, unjoined
from loreboard.cli.completion import node_argument, node_ids
from loreboard.cli.daily.comment import print_comments
from loreboard.cli.tables import print_table
from loreboard.cli.terminal import echo_plain, echo_text
from loreboard.client import outbox
from loreboard.client.code import warnings
from loreboard.errors import Invalid
from loreboard.model.drift import assumption_mark
from loreboard.model.tree_text import branch_line

_LIKE_AN_ID = re.compile(r"[a-z0-9]+-[a-z0-9-]+")


@click.command()
@click.argument("words", nargs=-1)
@click.option("--type", "-t", "kind", default="", metavar="TYPE", help="Only this type, such as decision.")
@limit_option(20, 50)
@daily
@in_scope
def search(caller: Caller, words: tuple[str, ...], kind: str, where: dict[str, str], limit: int) -> None:
    """Find nodes by words, id or path, best first. With no words, list the newest.

    For a path, the nodes that govern it come first. Write ./NAME for one with no slash or extension.
    """
    text = " ".join(words)
    path = caller.workspace.relative(text) if ("/" in text or "." in text) and os.path.lexists(text) else None
    reply = caller.fetch("GET /v1/search", q=f"./{path}" if path else text, type=kind, limit=limit, **where)
    caller.show(reply, lambda found: print_nodes(found["hits"]))
    if linked := sum("evidence" in hit for hit in reply["hits"]):
        caller.note(f"Linked to this path: the first {counted(linked, 'node')}. `loreboard why` says how.")
    if reply["truncated"]:
        caller.note("More nodes match. Add words, or use --type, --project or --limit.")
    elif not reply["hits"]:
        elsewhere = f" in the project {where['project']}. --all looks in every project" if where["project"] else ""
        caller.note(f"No node matches{elsewhere}.")


def print_nodes(nodes: list[dict[str, Any]]) -> None:
    rows = [(one["id"], _effective_status(one), one["project"] or "-", one["title"]) for one in nodes]
    if rows:
        print_table([("ID", "STATUS", "PROJECT", "TITLE"), *rows])


def _effective_status(node: dict[str, Any]) -> str:
    """Return a node's status, allowing for edges that supersede or resolve it."""
    ends = {"retracted": "retracted", "superseded_by": "superseded", "resolved_by": "resolved"}
    ends["source_removed"] = "removed"
    return next((word for key, word in ends.items() if node.get(key)), node["status"] or "-")


@click.command()
@click.argument("words", metavar="[PROMPT|ID]", nargs=-1, shell_complete=node_ids)
@click.option("--full", is_flag=True, help="Add the closest nodes' bodies, and the norms.")
@click.option("--file", "-f", "files", multiple=True, type=click.Path(), help="Add what governs this file. Repeatable.")
@daily
@in_scope
def brief(caller: Caller, words: tuple[str, ...], full: bool, files: tuple[str, ...], where: dict[str, str]) -> None:
    """Show what an agent is told: for a prompt or files, around a node or, with none of these, about this project.

    A PROMPT of - is read from standard input.
    """
    project = where["project"]
    if not (words or files):
        return _brief_project(caller, project)
    mode = "full" if full else "digest"
    text, paths = text_of(words, "a prompt") if words else "", [caller.path_in_project(file) for file in files]
    checkout = warnings.checkout_field(caller.workspace)
    reply = _digest(caller, text, project=project, scope="project", mode=mode, files=paths, **checkout)
    warnings.add_to(reply, "text", caller.workspace)
    if reply["found"] or caller.as_json:
        return caller.show(reply, lambda digest: echo_text(digest["text"]))
    return caller.note("The graph has nothing relevant. `loreboard search` also lists weak matches.")


def _digest(caller: Caller, text: str, **fields: Any) -> Any:
    if _LIKE_AN_ID.fullmatch(text):
        try:
            return caller.fetch("POST /v1/digest", root_id=text, **fields)
        except Invalid as error:
            caller.note(f"Read as a prompt: {error.message}")
    return caller.fetch("POST /v1/digest", query=text, **fields)


def _brief_project(caller: Caller, project: str) -> None:
    if not project:
        raise click.UsageError("a briefing is about one project; name it with --project, or give a prompt or an id")
    checkout = warnings.checkout_field(caller.workspace)
    reply = caller.fetch("GET /v1/briefing/{project}", project=project, compile=True, **checkout)
    warnings.add_to(reply, "compiled", caller.workspace)
    parts = reply.get("body"), reply.get("compiled"), reply.get("project_brief", {}).get("body")
    bodies = [part.strip() for part in parts if part]
    if bodies or caller.as_json:
        caller.show(reply, lambda _: echo_text("\n\n".join(bodies)))
    else:
        caller.note(f"The graph has nothing about the project {project}. Name another with --project.")


@click.command()
@node_argument
@daily
def get(caller: Caller, node_id: str) -> None:
    """Print a node's file. Its revision, blockers, children and any reason not to rely on it, go to standard error."""
    node = caller.fetch("GET /v1/nodes/{id}", id=node_id)
    caller.show(node, lambda _: echo_text(node["raw"]))
    caller.note(f"revision: {node['revision']}")
    for branch in node.get("tree", ()):
        caller.note(branch_line(branch))
    warn_if_retracted(caller, node)
    if successor := node.get("superseded_by"):
        caller.warn([f"superseded by {successor}"])
    if "source_removed" in node["frontmatter"]:
        caller.warn(["removed from its source"])
    if resolution := node.get("resolution"):
        caller.warn(["{by} {edge} this; its status has not caught up".format_map(resolution)])
    if assumed := node.get("assumption"):
        mark = assumption_mark(assumed["state"], assumed["text"], assumed["detail"])
        if mark:
            caller.warn([mark.detail])
        else:
            caller.note(f"assumption: {assumed['state']}")
    caller.warn(f"open finding {one['id']}: {one['title']}" for one in node.get("open_findings", ()))
    if not caller.as_json:
        print_comments(node_id, node, err=True)


def warn_if_retracted(caller: Caller, reply: dict[str, Any]) -> None:
    if retracted := reply.get("retracted"):
        caller.warn(["retracted by {by} at {at}: {reason}".format_map(retracted).removesuffix(": ")])


@click.command()
@daily
def whoami(caller: Caller) -> None:
    """Say who you are, and which graph and project the commands work on in this folder."""
    workspace = caller.workspace
    workspace.refresh()
    caller.target = workspace.target
    server, home = caller.target.server, str(caller.target.home)
    place = {"mode": "remote" if server else "local", "server": server or None, "home": home}
    if not caller.as_json:
        # First, because it matters most when the server does not answer.
        echo_plain(f"mode: remote, on the server {server}" if server else f"mode: local, on the home {home}")
        if workspace.unjoined_server:
            echo_plain(f"why: {unjoined(workspace)}")
    me = caller.fetch("GET /v1/me") | place
    caller.show(me | {"project": workspace.project, "unjoined_server": workspace.unjoined_server or None}, _print_me)
    if server and (waiting := outbox.counts(caller.target)[0]):
        caller.note(f"The outbox holds {counted(waiting, 'write')}.")


def _print_me(me: dict[str, Any]) -> None:
    email = f" <{me['email']}>" if me["email"] else ""
    person = me["person"] if me["bound"] else "no person node"
    facts = [person, me["is_admin"] and "admin", me["read_only"] and "read-only"]
    echo_plain(f"you: {me['name']}{email} ({', '.join(filter(None, facts))})")
    echo_plain(f"project: {me['project']}")
