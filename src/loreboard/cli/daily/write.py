"""`loreboard add`, `ask`, `done`, `retract` and `revert`."""

import os
import sys
from typing import IO, Any

import click

from loreboard.cli.caller import Caller, daily, in_project, read_text, text_of
from loreboard.cli.completion import node_argument, node_ids
from loreboard.cli.terminal import echo_plain
from loreboard.client.code import drift
from loreboard.client.code.paths import Files
from loreboard.errors import Conflict, Invalid
from loreboard.model.code_paths import anchor, expanded


@click.command()
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option(
    "--path",
    "paths",
    multiple=True,
    type=click.Path(readable=False),
    help="A file, folder or glob that it governs. Repeatable. [default: those that the text names]",
)
@click.option("--during", metavar="ID", shell_complete=node_ids, help="The node you were working on.")
@click.option("--blocks", metavar="ID", shell_complete=node_ids, help="A node that waits for this work.")
@click.option(
    "--blocked-by", multiple=True, metavar="ID", shell_complete=node_ids, help="Work to do first. Repeatable."
)
@click.option("--parent", metavar="ID", shell_complete=node_ids, help="The work that it is part of.")
@click.option("--label", "-l", "labels", multiple=True, help="A label. Repeatable.")
@click.option("--priority", type=click.Choice(["p1", "p2", "p3"], case_sensitive=False), help="p1 is the highest.")
@click.option("--needed-by", metavar="YYYY-MM-DD", help="A deadline.")
@click.option("--supersedes", metavar="ID", shell_complete=node_ids, help="A node that this replaces.")
@click.option("--me", "personal", is_flag=True, help="A preference: only your own agents are told it.")
@click.option("--file", "-f", type=click.File("rb"), help="Store this node file as it is, in place of TEXT.")
@click.option("--revision", default="", help="With --file: replace the node, if it is still as `get` showed it.")
@daily
@in_project
def add(caller: Caller, words: tuple[str, ...], file: IO[bytes] | None, revision: str, **context: Any) -> None:
    """Record a decision, task, issue, rule or fact from a few plain sentences, given here or on standard input.

    An opening label settles the type: "Decision: …", "TODO: …", "Bug: …" or "Rule: …".
    """
    if file:
        source = click.get_current_context().get_parameter_source("project")
        has_context = any(value for key, value in context.items() if key != "project")
        if words or source is click.core.ParameterSource.COMMANDLINE or has_context:
            raise click.UsageError(
                "--file takes no text, project, link, label, path, deadline or --me; put those in the file"
            )
        return _put(caller, read_text(file), revision)
    if revision:
        raise click.UsageError("--revision goes with --file")
    # Agents and scripts run this command too, but with no terminal.
    sender = "terminal" if sys.stdin.isatty() or sys.stderr.isatty() else ""
    text = text_of(words, "the text")
    context["paths"] = _paths(caller, context["paths"], text, context["project"])
    reply = caller.deliver("POST /v1/capture", text=text, context=context, source=sender)
    drift.record_sketches(caller.channel, caller.workspace, reply)
    caller.show(reply, _print_captured)
    caller.warn(reply["warnings"])
    for other in reply.get("unsettled", ()):
        caller.note(f"If this replaces {other['id']}: {other['supersede']['command']}")
        caller.note("If both hold: " + (other["both_hold"]["command"] if other["contradicts"] else "do nothing"))
    return None


def _paths(caller: Caller, given: tuple[str, ...], text: str, project: str) -> list[str]:
    """Return a capture's paths from the repository's root: those given, or else those that its text names."""
    workspace, files = caller.workspace, Files(caller.workspace)
    if not given:
        return files.named_in(text) if project and project == workspace.project else []
    paths = []
    for one in expanded(given):
        if not one.strip():
            raise click.UsageError("--path needs a file, folder or glob")
        is_root = os.path.realpath(one) == str(workspace.code_root)
        paths.append("**" if is_root else caller.path_in_project(one.replace("\\", "/")))
        if not files.exists(anchor(paths[-1])):
            caller.warn([f"{paths[-1]} does not exist in this checkout"])
    return paths


def _print_captured(reply: dict[str, Any]) -> None:
    verb = "already have" if reply.get("duplicate_of") else reply["status"]
    for node in reply["nodes"]:
        echo_plain(f"{verb} {node['id']}: {node['title']}")
    if reply.get("paths"):
        echo_plain(f"paths: {', '.join(reply['paths'])}")
    for node_id in reply.get("supersedes", ()):
        echo_plain(f"superseded {node_id}")


def _put(caller: Caller, text: str, revision: str) -> None:
    entry = {"node": text, "if_exists": "update" if revision else "error", "revision": revision}
    reply = caller.deliver("POST /v1/nodes", nodes=[entry])
    result = stored(caller, reply)
    caller.show(reply, lambda _: echo_plain("{status} {id}".format_map(result)))
    caller.warn(result["warnings"])


def stored(caller: Caller, reply: dict[str, Any]) -> dict[str, Any]:
    """Return the result of a batch of one node, or raise its refusal."""
    result: dict[str, Any] = reply["results"][0]
    if result["ok"]:
        drift.record_sketches(caller.channel, caller.workspace, result)
        return result
    if result["code"] == Conflict.code:
        hint = "to replace it, pass the --revision that `loreboard get` shows"
        raise Conflict(result["message"], [hint], revision=result.get("revision"))
    refusal = Invalid(result["message"])
    refusal.details, refusal.beside = result["details"], reply
    raise refusal


@click.command()
@click.argument("words", metavar="[QUESTION]", nargs=-1)
@click.option("--about", multiple=True, metavar="ID", shell_complete=node_ids, help="A node it concerns. Repeatable.")
@click.option("--title", default="", help="[default: the start of the question]")
@daily
@in_project
def ask(caller: Caller, words: tuple[str, ...], about: tuple[str, ...], title: str, project: str) -> None:
    """File a question for whoever stewards the closest node."""
    text = text_of(words, "the question")
    reply = caller.deliver("POST /v1/questions", text=text, title=title, mentions=list(about), project=project)
    whom = "routed to {routed_to}, who stewards {via}" if reply["routed_to"] else "open to everyone"
    _report(caller, reply, f"asked {{id}}, {whom}")


@click.command()
@node_argument
@click.argument("words", metavar="[NOTE]", nargs=-1)
@click.option("--title", default="", help="For the note.")
@daily
def done(caller: Caller, node_id: str, words: tuple[str, ...], title: str) -> None:
    """Finish a task or answer a question. The NOTE that resolves it and its final status are one write."""
    reason = text_of(words, "a note of what was done")
    reply = caller.deliver("POST /v1/nodes/{id}/resolve", id=node_id, reason=reason, title=title)
    if reply["status"] == "skipped":
        _report(caller, reply, "{id} was already finished with this note")
    else:
        _report(caller, reply, "{id} is {node_status}" + ("; the note is {note}" if "note" in reply else ""))


@click.command()
@node_argument
@click.argument("words", metavar="[REASON]", nargs=-1)
@daily
def retract(caller: Caller, node_id: str, words: tuple[str, ...]) -> None:
    """Stop a wrong node from reaching anyone. Nothing is deleted, and `revert` undoes it."""
    reply = caller.deliver("POST /v1/nodes/{id}/retract", id=node_id, reason=" ".join(words))
    _report(caller, reply, "{id} was already retracted" if reply["status"] == "skipped" else "retracted {id}")


@click.command()
@node_argument
@click.argument("version", default="")
@daily
def revert(caller: Caller, node_id: str, version: str) -> None:
    """Undo a retraction or, given a VERSION from `history`, write that version as the newest."""
    reply = caller.fetch("POST /v1/nodes/{id}/restore", id=node_id, version=version)
    _report(caller, reply, "{id} needed no change" if reply["status"] == "skipped" else "reverted {id}")


def _report(caller: Caller, reply: dict[str, Any], template: str) -> None:
    caller.show(reply, lambda _: echo_plain(template.format_map(reply)))
    caller.warn(reply["warnings"])
