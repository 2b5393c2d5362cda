"""Options that many commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from loreboard.errors import Invalid
from loreboard.model.tool_sets import ToolSet

home_option = click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    help="Work on this local home.  [default: $LOREBOARD_HOME, else the platform's data folder]",
)


def tools_option(default: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--tools",
        default=default,
        show_default=True,
        metavar="SETS",
        callback=_tool_set,
        help="The tools to list: daily, graph, boards or all. Join several with commas.",
    )


def _tool_set(_context: click.Context, _parameter: click.Parameter, given: str) -> ToolSet:
    try:
        return ToolSet.parse(given)
    except Invalid as error:
        raise click.BadParameter(error.message) from None


def pairs(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("write it as NAME=VALUE")
    return dict(pair.split("=", 1) for pair in given)
