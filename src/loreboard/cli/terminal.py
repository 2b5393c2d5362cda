"""Printing what users wrote. None of it reaches a terminal as a command, and none is read as markup."""

import json
import os
import re
import sys
from collections.abc import Iterable
from typing import Any, TypeVar

import click

from loreboard.paths import environment_without_settings

# Control codes, the marks that reverse text or break a line, and bytes that were not UTF-8.
_OBEYED = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_IN_TEXT = re.compile(f"[{_OBEYED}]")
_IN_LINE = re.compile(f"[\t\n{_OBEYED}]")


def plain_text(text: str) -> str:
    """Spell out what a terminal would obey, except line breaks and tabs."""
    return _IN_TEXT.sub(_spelt, text.replace("\r\n", "\n"))


def plain_cell(text: str) -> str:
    return _IN_LINE.sub(" ", text)


def echo_plain(line: str, *, err: bool = False) -> None:
    """Print one line, whatever it holds."""
    click.echo(_IN_LINE.sub(_spelt, line), err=err)


def echo_text(text: str, *, err: bool = False) -> None:
    """Print any number of lines."""
    click.echo(plain_text(text).removesuffix("\n"), err=err)


def echo_heading(line: str) -> None:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    click.secho(plain_cell(line), bold=True, color=wanted and sys.stdout.isatty())


def echo_json(value: Any, *, err: bool = False) -> None:
    """Print one line, which parses back to exactly the value."""
    text = json.dumps(value, ensure_ascii=False)
    click.echo(_IN_LINE.sub(lambda found: f"\\u{ord(found[0]):04x}", text), err=err)


def _spelt(found: re.Match[str]) -> str:
    return ascii(found[0])[1:-1]


T = TypeVar("T")


def progress(label: str, items: Iterable[T], total: int) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, label, total, console=Console(stderr=True), transient=True)


def open_page(url: str) -> None:
    """Through a process of its own, because `webbrowser` hands the browser the whole environment."""
    # Slow to import, and every command imports this module.
    import subprocess

    command = [sys.executable, "-I", "-c", "import sys, webbrowser; webbrowser.open(sys.argv[1])", url]
    subprocess.run(command, env=environment_without_settings())
