"""`loreboard list`."""

from collections.abc import Callable
from typing import Any

import click

from loreboard import limits
from loreboard.cli.caller import Caller, Command, counted, daily, in_scope, limit_option
from loreboard.cli.completion import node_ids, node_types, person_ids
from loreboard.cli.tables import print_table


def _filter(*names: str, metavar: str, help: str, **more: Any) -> Callable[[Command], Command]:
    return click.option(*names, multiple=True, metavar=metavar, help=help, **more)


@click.command("list")
@_filter(
    "--type",
    "-t",
    metavar="TYPE",
    shell_complete=node_types,
    help="A node type, an imported one such as epic, or any.  [default: work]",
)
@_filter("--status", "-s", metavar="STATUS", help="A status, or closed, retracted or any.  [default: current]")
@_filter("--label", "-l", metavar="LABEL", help="It has this label, and any others that you give.")
@_filter("--priority", metavar="PRIORITY", help="p1, p2, p3 or none.")
@_filter("--assignee", "-a", metavar="PERSON", shell_complete=person_ids, help="An id, a name, me or none.")
@_filter("--author", metavar="PERSON", shell_complete=person_ids, help="An id, a name, an email or me.")
@_filter("--parent", metavar="ID", shell_complete=node_ids, help="The children of this node, or none.")
@click.option(
    "--sort",
    type=click.Choice(["priority", "newest", "updated", "id"]),
    default="priority",
    show_default=True,
    help="The order.",
)
@click.option("--offset", type=click.IntRange(0), default=0, help="How many to skip.")
@limit_option(50, limits.LISTED_NODES)
@daily
@in_scope
def list_(caller: Caller, sort: str, offset: int, limit: int, where: dict[str, str], **given: tuple[str, ...]) -> None:
    """List the open work, or the nodes that pass some filters.

    Repeat a filter, or separate its values with commas.
    """
    filters = {name: ",".join(values) for name, values in given.items()}
    work = not filters["type"]
    if filters["type"] == "any":
        filters["type"] = ""
    reply = caller.fetch("GET /v1/nodes", **filters, **where, work=work, sort=sort, offset=offset, limit=limit)
    caller.show(reply, _print_nodes)
    total, shown = reply["total"], len(reply["nodes"])
    noun = ("" if filters["status"] else "open " if work else "current ") + ("work item" if work else "node")
    found = counted(total, noun) + (f" in the project {where['project']}" if where["project"] else "")
    caller.note(f"{offset + 1:,} to {offset + shown:,} of {found}." if 0 < shown < total else f"{found}.")
    if reply["next_offset"]:
        caller.note(f"The next page: --offset {reply['next_offset']}")
    elif not total:
        wider = {"--status any": not filters["status"], "--type any": work, "--all": where["project"]}
        if any(wider.values()):
            caller.note(f"To look further: {', '.join(option for option, helps in wider.items() if helps)}")


def _print_nodes(reply: dict[str, Any]) -> None:
    """Print the columns that some node has a value in."""
    rows = [
        {
            "ID": node["id"],
            "PRI": node["priority"],
            "STATUS": "blocked" if node["blocked"] else "on hold" if node["on_hold"] else node["state"],
            "ASSIGNEE": ", ".join(name.removeprefix("person-") for name in node["assignees"]),
            "LABELS": ", ".join(node["labels"]),
            "TITLE": node["title"],
        }
        for node in reply["nodes"]
    ]
    if rows:
        columns = [name for name in rows[0] if any(row[name] for row in rows)]
        print_table([columns, *([row[name] or "-" for name in columns] for row in rows)])
