"""`loreboard comment`, and how other commands print a node's comments."""

from typing import Any

import click

from loreboard.cli.caller import Caller, counted, daily, text_of
from loreboard.cli.completion import node_argument
from loreboard.cli.terminal import echo_plain


@click.command()
@node_argument
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--list", "listing", is_flag=True, help="Print all of its comments, oldest first.")
@daily
def comment(caller: Caller, node_id: str, words: tuple[str, ...], listing: bool) -> None:
    """Leave a progress note on a node, given here or on standard input. Whoever reads or claims it next sees that."""
    if listing and words:
        raise click.UsageError("--list takes no text")
    if listing:
        return _list(caller, node_id)
    reply = caller.deliver("POST /v1/nodes/{id}/comments", id=node_id, text=text_of(words, "the comment"))
    verb = "commented" if reply["status"] == "created" else "already commented"
    return caller.show(reply, lambda _: echo_plain(f"{verb} on {reply['id']} ({reply['comment']['id']})"))


def _list(caller: Caller, node_id: str) -> None:
    comments, offset = [], 0
    while offset is not None:
        page = caller.fetch("GET /v1/nodes/{id}/comments", id=node_id, offset=offset)
        comments += page["comments"]
        offset = page["next_offset"]
    caller.show({"comments": comments}, lambda reply: print_comments(node_id, reply))
    if not comments:
        caller.note(f"{node_id} has no comments.")


def print_comments(node_id: str, reply: dict[str, Any], *, err: bool = False) -> None:
    if reply.get("earlier_comments"):
        earlier = counted(reply["earlier_comments"], "earlier comment")
        echo_plain(f"{earlier}; `loreboard comment --list {node_id}` shows all", err=err)
    for one in reply.get("comments", ()):
        echo_plain(f"comment by {one['author'] or 'someone'}, {one['at']} ({one['id']}):", err=err)
        for line in one["text"].expandtabs().split("\n"):
            echo_plain(f"> {line}".rstrip(" "), err=err)
