"""`loreboard board`, with `list` and `show`."""

import json
from typing import Any

import click

from loreboard.cli.caller import Caller, counted, daily
from loreboard.cli.completion import board_ids
from loreboard.cli.main import LazyGroup
from loreboard.cli.tables import print_table
from loreboard.cli.terminal import echo_heading, echo_plain, echo_text
from loreboard.errors import NotFound

_AGES = {"d": 86_400_000, "h": 3_600_000, "min": 60_000, "s": 1000}
# Rows may each have keys of their own, and a table of them all would be quadratic.
MAX_COLUMNS = 40

board = LazyGroup(
    name="board",
    help="Read boards, and move their cards to and from files.",
    sections={
        "Commands": {
            "list": ("daily.board:list_", "List the boards."),
            "show": ("daily.board:show", "Show a board's cards and their values."),
        },
        "On the server's machine": {
            "load": ("daily.board_files:load", "Save a folder's cards, or a template's, to a board."),
            "dump": ("daily.board_files:dump", "Write a board's cards to a folder."),
        },
    },
)


@click.command("list")
@daily
def list_(caller: Caller) -> None:
    """List the boards."""
    reply = caller.fetch("GET /api/boards")
    rows = [(one["id"], one["label"]) for one in reply["boards"]]
    caller.show(reply, lambda _: print_table([("ID", "LABEL"), *rows]))


@click.command()
@click.argument("board_id", metavar="[BOARD]", default="default", shell_complete=board_ids)
@click.argument("card_ids", metavar="[CARD]...", nargs=-1)
@daily
def show(caller: Caller, board_id: str, card_ids: tuple[str, ...]) -> None:
    """Show a board's cards, or the named ones: each one's status, age, errors and values."""
    reply = caller.fetch("GET /api/boards/{board}/views", board=board_id)
    if unknown := set(card_ids).difference(card["id"] for card in reply["cards"]):
        raise NotFound(f"the board {board_id} has no card {min(unknown)}")
    cards = [card for card in reply["cards"] if not card_ids or card["id"] in card_ids]
    caller.show(reply | {"cards": cards}, _print_cards)
    if not cards:
        caller.note(f"The board {board_id} has no cards. `loreboard board list` names the others.")
    elif caller.target.server:
        return
    elif never := sum(not card["computed"] for card in cards):
        caller.note(f"No server has computed {counted(never, 'card')}. Only `loreboard serve` fetches and computes.")
    else:
        caller.note("These are the values that a server last saved.")


def _print_cards(reply: dict[str, Any]) -> None:
    for card in reply["cards"]:
        title = f"{card['title']} ({card['id']})" if card["title"] else card["id"]
        status = card["status"] if card["computed"] else "not computed"
        facts = [status, card["stale"] and "stale", _age(card["age_ms"])]
        echo_heading(f"{title}: {', '.join(filter(None, facts))}")
        if card["waits_for"]:
            echo_plain(f"waits for: {', '.join(card['waits_for'])}")
        for error in card["errors"]:
            echo_plain(f"error: {'.'.join(filter(None, [error['card'], error.get('bindTo')]))}: {error['error']}")
        for element in card["elements"]:
            _print_element(element)
            if element["left_out"]:
                echo_plain(element["left_out"])
        click.echo()


def _age(ms: int | None) -> str:
    if ms is None:
        return ""
    return next((f"{ms // size} {unit} old" for unit, size in _AGES.items() if ms >= size), "just now")


def _print_element(element: dict[str, Any]) -> None:
    label, value = _text(element["label"]), element["value"]
    if element["kind"] == "metric" and isinstance(value, dict) and "value" in value:
        label = label or _text(value.get("label"))
        value = " ".join(filter(None, [_text(value["value"]), _text(value.get("detail"))]))
    if not (value and isinstance(value, list | dict)):
        return echo_text(f"{label}: {_text(value) or '-'}" if label else _text(value) or "-")
    if label:
        echo_plain(f"{label}:")
    if isinstance(value, list) and all(isinstance(row, dict) and row for row in value):
        columns = (element["columns"] or list(dict.fromkeys(key for row in value for key in row)))[:MAX_COLUMNS]
        return print_table([columns, *([_text(row.get(key)) for key in columns] for row in value)])
    lines = [f"{key}: {_text(one)}" for key, one in value.items()] if isinstance(value, dict) else map(_text, value)
    return echo_text("\n".join(f"- {line}" for line in lines))


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
