"""Terminal output, progress bars and the browser. Control codes in users' text are escaped, and markup is not read."""

import json
import os
import re
import sys
from collections.abc import Iterable
from typing import Any, TypeVar

import click

# Control codes, the marks that reverse text or break a line, and bytes that were not UTF-8.
_CONTROL = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_IN_TEXT = re.compile(f"[{_CONTROL}]")
_IN_LINE = re.compile(f"[\t\n{_CONTROL}]")
_T = TypeVar("_T")


def plain_cell(text: str) -> str:
    return _IN_LINE.sub(" ", text)


def echo_plain(line: str, *, err: bool = False) -> None:
    """Print one line, escaping control codes and line breaks."""
    click.echo(_IN_LINE.sub(_escaped, line), err=err)


def echo_text(text: str, *, err: bool = False) -> None:
    """Print any number of lines, escaping control codes other than line breaks and tabs."""
    click.echo(_IN_TEXT.sub(_escaped, text.replace("\r\n", "\n")).removesuffix("\n"), err=err)


def echo_heading(line: str) -> None:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    click.secho(plain_cell(line), bold=True, color=wanted and sys.stdout.isatty())


def echo_json(value: Any, *, err: bool = False) -> None:
    """Print a value as one line of JSON, with control codes escaped."""
    text = json.dumps(value, ensure_ascii=False)
    click.echo(_IN_LINE.sub(lambda found: f"\\u{ord(found[0]):04x}", text), err=err)


def _escaped(found: re.Match[str]) -> str:
    return ascii(found[0])[1:-1]


def progress(label: str, items: Iterable[_T], total: int) -> Iterable[_T]:
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, label, total, console=Console(stderr=True), transient=True)


def open_page(url: str) -> None:
    """Open a URL in the browser, from a child process, because `webbrowser` passes on the whole environment."""
    # Slow to import, and every command imports this module.
    import subprocess

    from loreboard.paths import environment_without_settings

    command = [sys.executable, "-I", "-c", "import sys, webbrowser; webbrowser.open(sys.argv[1])", url]
    subprocess.run(command, env=environment_without_settings())
