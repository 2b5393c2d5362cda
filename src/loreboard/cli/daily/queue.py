"""`loreboard next`, `claim` and `release`. These skip the outbox, since a late claim would be wrong."""

import sys
from typing import Any

import click

from loreboard.cli.caller import EXIT_NOTHING_TO_CLAIM, Caller, counted, daily, in_scope, limit_option
from loreboard.cli.completion import node_argument
from loreboard.cli.daily.comment import print_comments
from loreboard.cli.tables import print_table
from loreboard.cli.terminal import echo_plain

_HIDDEN = {
    "leased": "claimed by others",
    "reserved": "reserved by others",
    "dormant": "dormant",
    "muted": "muted",
    "archived": "in archived repos",
}
_SIDE_LISTS = {"questions": "open question", "reviews": "review", "findings": "finding", "pending": "unsorted capture"}
_SIDE_IDS = 3
_UNCLAIMABLE = {"question": "asked", "capture-pending": "unsorted", "workflow-run": "run"}

_session_option = click.option(
    "--session", default="", metavar="NAME", help="Tells one of your agents from the others."
)


@click.command("next")
@click.option("--claim", "take", is_flag=True, help="Take the top item that is ready and that nobody holds.")
@click.option("--type", "-t", "kinds", multiple=True, metavar="TYPE", help="Only this type. Repeatable.")
@click.option("--mine", is_flag=True, help="Only what is assigned to you, or what you steward or hold.")
@click.option("--why", is_flag=True, help="Give the reason for each item's rank, in place of its title.")
@limit_option(10, 100)
@_session_option
@daily
@in_scope
def next_(
    caller: Caller,
    take: bool,
    kinds: tuple[str, ...],
    mine: bool,
    why: bool,
    limit: int,
    session: str,
    where: dict[str, str],
) -> None:
    """List the open work, most pressing first, or take the top of it.

    With --claim, each call gets a different item, even your own in two terminals. It exits 3 if none is left.
    """
    wanted = {"type": ",".join(kinds), "assignee": "me" if mine else "", "session": session}
    if take:
        reply = caller.fetch("POST /v1/queue/claim", **where, **wanted)
        caller.show(reply, _print_claimed)
        if reply["item"]:
            return
    else:
        reply = caller.fetch("GET /v1/queue", limit=limit, **where, **wanted)
        caller.show(reply, lambda queue: _print_items(queue["items"], "why" if why else "title"))
    if not caller.as_json:
        _explain(caller, where["project"], wanted, caller.fetch("GET /v1/queue", **where, **wanted) if take else reply)
    if take:
        caller.note("There is nothing to take: an item must be ready to do, and held by nobody.")
        sys.exit(EXIT_NOTHING_TO_CLAIM)


def _print_claimed(reply: dict[str, Any]) -> None:
    if item := reply["item"]:
        _print_lease(reply)
        echo_plain(f"{item['title']} ({item['why']})")
        print_comments(item["id"], reply)


def _print_lease(reply: dict[str, Any]) -> None:
    echo_plain("claimed {node_id} until {expires_at:.16}Z".format_map(reply["lease"]))


def _print_items(items: list[dict[str, Any]], last: str) -> None:
    rows = [(item["id"], item["priority"] or "-", _state(item), item[last]) for item in items]
    if rows:
        print_table([("ID", "PRI", "STATE", last.upper()), *rows])


def _state(item: dict[str, Any]) -> str:
    if lease := item.get("lease_state"):
        return "reserved" if lease == "reserved" else "claimed"
    return _UNCLAIMABLE.get(item["type"], "ready") if item["suggest"] == "do" else str(item["suggest"])


def _explain(caller: Caller, project: str, wanted: dict[str, str], queue: dict[str, Any]) -> None:
    """Say what the list leaves out, so that a short one is never taken for all there is."""
    where = f" in the project {project}" if project else ""
    hidden = ", ".join(f"{queue[key]} {why}" for key, why in _HIDDEN.items() if queue.get(key))
    caller.note(f"{counted(queue['count'], 'open item')}{where}" + (f", besides {hidden}." if hidden else "."))
    if project and not queue["count"]:
        if not caller.fetch("GET /v1/search", project=project, limit=1)["hits"]:
            caller.note(f"No node belongs to {project}. The project comes from this folder, or from --project.")
        if elsewhere := caller.fetch("GET /v1/queue", limit=0, **wanted)["count"]:
            caller.note(f"--all finds {counted(elsewhere, 'open item')}.")
    for key, noun in _SIDE_LISTS.items():
        if total := len(queue.get(key, ())) + queue.get(f"more_{key}", 0):
            ids = [one["id"] for one in queue[key][:_SIDE_IDS]] + (["…"] if total > _SIDE_IDS else [])
            caller.note(f"{counted(total, noun)}: {', '.join(ids)}")


@click.command()
@node_argument
@_session_option
@daily
def claim(caller: Caller, node_id: str, session: str) -> None:
    """Take a task for 45 minutes, so that nobody else starts it. Repeat to keep it."""
    reply = caller.fetch("POST /v1/nodes/{id}/claim", id=node_id, session=session)
    caller.show(reply, _print_lease)
    if not caller.as_json:
        print_comments(node_id, reply)
    caller.warn(reply.get("warnings", ()))


@click.command()
@node_argument
@_session_option
@daily
def release(caller: Caller, node_id: str, session: str) -> None:
    """Give a task back: end your claim and your assignment."""
    reply = caller.fetch("POST /v1/nodes/{id}/release", id=node_id, session=session)
    caller.show(reply, lambda _: echo_plain(f"released {reply['id']}"))
