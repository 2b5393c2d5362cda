"""`loreboard redact`: erase a secret or personal detail from history."""

import sys
from typing import Any

import click

from loreboard.cli.caller import Caller, daily, read_text
from loreboard.cli.terminal import echo_plain
from loreboard.errors import some

_ROUTE = "POST /v1/admin/redactions"
_SECONDS = 600
_MAX_NAMED = 20


@click.command(context_settings={"allow_extra_args": True})
@click.option("--node", "node_id", default="", metavar="ID", help="A node whose history must hold the text.")
@click.option("--only", is_flag=True, help="Leave other nodes, cards and chat as they are, and name them.")
@click.option("--reason", default="", help="Why, for the audit.")
@click.option("--dry-run", is_flag=True, help="Count what holds the text, and change nothing.")
@click.option("--list", "listing", is_flag=True, help="List earlier redactions instead.")
@daily
def redact(caller: Caller, node_id: str, only: bool, reason: str, dry_run: bool, listing: bool) -> None:
    """Erase a text from all of history, for good. Only an admin may.

    The text is asked for, or read from standard input: an argument would stay in the shell's history. On a
    terminal you see what holds it, and confirm. Exits 1 if it is left anywhere in the database or the home.
    """
    # Click's own refusal would quote the argument.
    if click.get_current_context().args:
        raise click.UsageError("the text is never an argument: pipe it in, or type it when asked; --node names a node")
    if listing:
        caller.show(caller.fetch("GET /v1/admin/redactions"), _show_audit)
        return
    asking = sys.stdin.isatty()
    prompt = "Text to erase (one line)"
    text = click.prompt(prompt, hide_input=True, err=True) if asking else read_text(sys.stdin.buffer)
    fields = {"text": text, "id": node_id, "only": only, "reason": reason}
    # Not through the outbox, which would keep the text on disk.
    if asking and not dry_run:
        _show_counts(caller.channel.send(_ROUTE, fields | {"dry_run": True}, seconds=_SECONDS), err=True)
        click.confirm("This cannot be undone. Erase it?", abort=True, err=True)
    reply = caller.channel.send(_ROUTE, fields | {"dry_run": dry_run}, seconds=_SECONDS)
    caller.show(reply, _show)
    if reply["status"] == "incomplete":
        sys.exit(1)


def _show(reply: Any) -> None:
    _show_counts(reply)
    for copy in reply["copies"]:
        echo_plain(f"Still in the {copy['kind']} {copy['place']} ({copy['at']})")
    if reply["status"] != "dry_run":
        for reminder in reply["reminders"]:
            echo_plain(reminder)


def _show_counts(reply: Any, *, err: bool = False) -> None:
    erased, deleted = ("Would put", "Would delete") if reply["status"] == "dry_run" else ("Put", "Deleted")
    lines = [f"{erased} {reply['marker']} in its place, in:", *_details(reply)]
    lines += [f"{deleted} {path}" for path in reply["deleted"]]
    lines += [f"NOT erased from {place}" for place in reply["remaining"]]
    for line in lines:
        echo_plain(line, err=err)


def _show_audit(reply: Any) -> None:
    for one in reply["redactions"]:
        for line in [f"{one['marker']}  {one['at']}  {one['by']}  {one['reason']}".rstrip(), *_details(one)]:
            echo_plain(line)
    if not reply["redactions"]:
        echo_plain("Nothing has been redacted.")


def _details(redaction: Any) -> list[str]:
    lines = [f"  {kind}: {count:,}" for kind, count in redaction["counts"].items()]
    labels = {"nodes": "nodes", "renamed": "new ids", "cards": "cards"}
    return lines + [f"  {label}: {some(redaction[key], _MAX_NAMED)}" for key, label in labels.items() if redaction[key]]
