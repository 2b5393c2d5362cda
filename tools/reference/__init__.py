"""Generates pages of docs/reference from the code. To add one, give `PAGES` a function that returns its Markdown."""

from collections.abc import Callable
from pathlib import Path

from tools.reference import commands, limits, mcp_tools, routes, settings

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
PAGES: dict[str, Callable[[], str]] = {
    "routes": routes.page,
    "tools": mcp_tools.page,
    "commands": commands.page,
    "settings": settings.page,
    "limits": limits.page,
}
NOTICE = "<!-- Made from the code by `make docs`. Edit the source, not this file. -->\n"


def generate() -> dict[Path, str]:
    return {FOLDER / f"{name}.md": f"{NOTICE}{page().rstrip()}\n" for name, page in PAGES.items()}
