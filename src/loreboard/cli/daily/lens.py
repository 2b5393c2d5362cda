"""`loreboard lens`."""

import json
from typing import Any

import click

from loreboard.cli.caller import Caller, daily
from loreboard.cli.completion import lens_ids
from loreboard.cli.options import pairs
from loreboard.cli.tables import print_table
from loreboard.cli.terminal import echo_text
from loreboard.model.viewtree import Component, table_rows, view_text


@click.command()
@click.argument("lens_id", metavar="[ID]", default="", shell_complete=lens_ids)
@click.argument("params", metavar="[NAME=VALUE]...", nargs=-1, callback=pairs)
@daily
def lens(caller: Caller, lens_id: str, params: dict[str, str]) -> None:
    """Draw a saved view of the graph or, with no ID, list the views and their params.

    For example: loreboard lens lens-lineage focus=dec-seat-hold
    """
    if not lens_id:
        return caller.show(caller.fetch("GET /v1/lenses"), _print_catalog)
    page = caller.channel.download("GET /v1/lens/{lens_id}/render", params | {"lens_id": lens_id, "format": "json"})
    return caller.show(json.loads(b"".join(page)), _print_view)


def _print_catalog(reply: dict[str, Any]) -> None:
    rows = [(one["id"], " ".join(one["params"]) or "-", one["title"]) for one in reply["lenses"]]
    print_table([("ID", "PARAMS", "TITLE"), *rows])


def _print_view(part: Component) -> None:
    if part["kind"] == "table":
        print_table(table_rows(part))
    elif part["kind"] == "view":
        echo_text(view_text(part | {"children": []}))
        for child in part["children"]:
            click.echo()
            _print_view(child)
    else:
        echo_text(view_text(part))
