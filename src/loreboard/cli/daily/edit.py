"""`loreboard edit`, `link`, `unlink`, `priority`, `triage` and `reopen`.

A write that replaces a value skips the outbox: sent late, it would overwrite what a teammate has written since.
"""

import sys
from typing import Any

import click

from loreboard.cli.caller import Caller, daily, read_text
from loreboard.cli.completion import edge_types, node_argument, node_ids, node_types, person_ids
from loreboard.cli.terminal import echo_plain

_target = click.argument("to", metavar="TARGET", shell_complete=node_ids)
_edge_type = click.argument("kind", metavar="TYPE", shell_complete=edge_types)


@click.command()
@node_argument
@click.option("--title", help="One line.")
@click.option("--summary", help="What digests show.")
@click.option("--body", help="The whole text, or - to read standard input.")
@click.option("--status", "-s", help="Such as abandoned. `done` finishes work, and `claim` takes it.")
@click.option("--priority", help="p1, p2, p3 or none.")
@click.option("--assignee", "-a", metavar="PERSON", shell_complete=person_ids, help="A person's id, me or none.")
@click.option("--parent", metavar="ID", shell_complete=node_ids, help="The work that it is part of, or none.")
@click.option("--label", "-l", "add_labels", multiple=True, help="Add this label. Repeatable.")
@click.option("--remove-label", "remove_labels", multiple=True, help="Remove this label. Repeatable.")
@click.option("--needed-by", metavar="YYYY-MM-DD", help="A deadline.")
@click.option("--wake", metavar="YYYY-MM-DD", help="Keep it out of the queue until this day.")
@click.option("--hold", "on_hold", metavar="REASON", help="Why it should not be started.")
@click.option("--revision", default="", help="Change it only if it is still as `get` showed it.")
@daily
def edit(caller: Caller, node_id: str, revision: str, **options: Any) -> None:
    """Change some fields of a node in one write or, with no options, open its file in $VISUAL or $EDITOR.

    An empty value clears a field.
    """
    fields = {name: value for name, value in options.items() if value not in (None, ())}
    if fields.get("body") == "-":
        fields["body"] = read_text(sys.stdin.buffer)
        if not fields["body"].strip():
            raise click.UsageError('standard input is empty; to clear the body, give --body ""')
    if fields:
        reply = caller.fetch("POST /v1/nodes/{id}/edit", id=node_id, revision=revision, **fields)
    elif revision:
        raise click.UsageError("--revision goes with a field to change")
    else:
        from loreboard.cli.daily.editor import edit_in_editor

        reply = edit_in_editor(caller, node_id)
    _report(caller, reply, f"updated {node_id}", f"no change to {node_id}")


@click.command()
@node_argument
@_edge_type
@_target
@daily
def link(caller: Caller, node_id: str, kind: str, to: str) -> None:
    """Add an edge from ID to TARGET, as in `loreboard link task-launch blocked-by task-migrate`."""
    reply = caller.deliver("POST /v1/nodes/{id}/edges", id=node_id, type=kind, to=to)
    _report_edge(caller, reply, kind, f"linked {node_id} {kind} {to}", f"already linked: {node_id} {kind} {to}")


@click.command()
@node_argument
@_edge_type
@_target
@daily
def unlink(caller: Caller, node_id: str, kind: str, to: str) -> None:
    """Remove the edge from ID to TARGET."""
    reply = caller.deliver("DELETE /v1/nodes/{id}/edges", id=node_id, type=kind, to=to)
    _report_edge(caller, reply, kind, f"unlinked {node_id} {kind} {to}", f"there was no link {node_id} {kind} {to}")


@click.command()
@node_argument
@click.argument("level", type=click.Choice(["p1", "p2", "p3", "none"], case_sensitive=False))
@daily
def priority(caller: Caller, node_id: str, level: str) -> None:
    """Set a node's priority in the queue. p1 is the highest."""
    reply = caller.fetch("POST /v1/nodes/{id}/priority", id=node_id, priority=level)
    has = "no priority" if level == "none" else f"priority {level}"
    _report(caller, reply, f"{node_id} has {has}", f"{node_id} already had {has}")


@click.command()
@node_argument
@click.argument("kind", metavar="[TYPE]", default="", shell_complete=node_types)
@click.option("--title", default="", help="[default: the start of the text]")
@click.option("--dismiss", is_flag=True, help="Drop it, in place of a TYPE.")
@daily
def triage(caller: Caller, node_id: str, kind: str, title: str, dismiss: bool) -> None:
    """File an unsorted capture as a TYPE, such as task or decision. `list -t capture-pending` shows those that wait."""
    if bool(kind) == dismiss:
        raise click.UsageError("give either a TYPE or --dismiss")
    reply = caller.deliver("POST /v1/nodes/{id}/triage", id=node_id, type=kind, title=title, dismiss=dismiss)
    _report(caller, reply, f"dismissed {node_id}" if dismiss else f"filed {node_id} as {reply['note']}")


@click.command()
@node_argument
@daily
def reopen(caller: Caller, node_id: str) -> None:
    """Put finished work back in the queue. The note that closed it is kept."""
    _report(caller, caller.fetch("POST /v1/nodes/{id}/status", id=node_id, status="open"), f"{node_id} is open")


def _report_edge(caller: Caller, reply: dict[str, Any], kind: str, done: str, skipped: str) -> None:
    if not caller.as_json:
        # Which file holds a `blocked-by` edge matters to a program that has read one, not to a person who links two.
        reply["warnings"] = [one for one in reply["warnings"] if not one.startswith(f"the {kind} edge ")]
    _report(caller, reply, done, skipped)


def _report(caller: Caller, reply: dict[str, Any], done: str, skipped: str = "") -> None:
    caller.show(reply, lambda _: echo_plain(skipped if skipped and reply["status"] == "skipped" else done))
    caller.warn(reply["warnings"])
