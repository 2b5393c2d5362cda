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


def tools_option(default: str | None, shown: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--tools",
        default=default,
        metavar="SETS",
        callback=_tool_set,
        help=f"The tools to offer: daily, graph, boards or all. Join several with commas.  [default: {shown}]",
    )


def _tool_set(_context: click.Context, _parameter: click.Parameter, given: str | None) -> ToolSet | None:
    try:
        return None if given is None else ToolSet.parse(given)
    except Invalid as error:
        raise click.BadParameter(error.message) from None


def pairs(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("write it as NAME=VALUE")
    return dict(pair.split("=", 1) for pair in given)
