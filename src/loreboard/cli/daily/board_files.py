"""`loreboard board load` and `dump`."""

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from loreboard.cli.completion import board_ids
from loreboard.cli.options import home_option, pairs
from loreboard.cli.terminal import echo_plain
from loreboard.runtime.opening import open_home
from loreboard.services.auth.identity import OPERATOR
from loreboard.services.boards import folders
from loreboard.services.boards.overview import board_id_for


def _board_id(_context: click.Context, _parameter: click.Parameter, name: str) -> str:
    usable = board_id_for(name)
    if usable != name:
        raise click.BadParameter(f"it may have only letters, digits, _ or -, as in {usable}")
    return name


_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
board_argument = click.argument("board_id", metavar="BOARD", callback=_board_id, shell_complete=board_ids)


@click.command()
@board_argument
@click.argument("folder", metavar="[DIR]", required=False, type=_FOLDER)
@click.option("--template", type=click.Choice(folders.template_names()), help="Load a board that ships with Loreboard.")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", callback=pairs, help="A template's setting.")
@click.option("--secret", default="", metavar="NAME", help="Send this secret with a template's requests.")
@home_option
def load(
    board_id: str, folder: Path | None, template: str | None, settings: dict[str, str], secret: str, home: Path | None
) -> None:
    """Save a folder's JSON and YAML cards, or a template's, to a board, creating it if need be.

    Exits 1 if a file is broken; all the others are still loaded.
    """
    if (folder is None) == (template is None):
        raise click.UsageError("give either DIR or --template")
    if folder and (settings or secret):
        raise click.UsageError("--set and --secret go with --template")
    with open_home(home) as core:
        if folder:
            counts = _report(folders.load(core, OPERATOR, board_id, folder))
        else:
            counts = _report(folders.load_template(core, OPERATOR, board_id, str(template), settings, secret))
    sys.exit(1 if counts["broken"] else 0)


@click.command()
@board_argument
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "yaml"]),
    help="[default: that of the card's file, or json for a card that has none]",
)
@home_option
def dump(board_id: str, folder: Path, form: str | None, home: Path | None) -> None:
    """Write a board's cards to a folder, one file each."""
    with open_home(home) as core:
        _report(folders.dump(core, board_id, folder, form))


def _report(outcomes: Iterable[folders.Outcome]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for path, kind, notes in outcomes:
        counts[kind] += 1
        for note in notes:
            echo_plain(f"{'error' if kind == 'broken' else kind}: {path.name}: {note}", err=True)
    told = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
    click.echo(f"{counts.total()} files: {told or 'the board has no cards'}")
    return counts
