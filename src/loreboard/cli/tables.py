"""Rows as aligned columns: fitted to a terminal, and whole in a pipe."""

import shutil
import sys
from collections.abc import Iterator, Sequence

import click
from rich.cells import cell_len, set_cell_size

from loreboard.cli.terminal import echo_heading, plain_cell

_GAP = "  "
# Cut shorter than this, a title says nothing.
_MIN_COLUMN_WIDTH = 24
# One long cell must not pad every other row to its length.
_MAX_PADDED_WIDTH = 100


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows, the first being the headings. The first column is never cut: it is what a reader types next."""
    cells = [[plain_cell(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    if sys.stdout.isatty():
        room = shutil.get_terminal_size().columns
        widths = _fitted(widths, room - len(_GAP) * (len(widths) - 1))
        if not widths:
            return _print_stacked(cells, room)
        cells = [list(map(_cut, row, widths)) for row in cells]
    else:
        widths = [min(width, _MAX_PADDED_WIDTH) for width in widths]
    heading, *lines = (_GAP.join(map(_padded, row, widths)).rstrip() for row in cells)
    echo_heading(heading)
    return click.echo("".join(f"{line}\n" for line in lines), nl=False)


def _fitted(widths: list[int], room: int) -> list[int]:
    """Narrow the widest columns until all fit. Return [] if they cannot."""
    first, *others = widths
    for most in range(max(room, _MIN_COLUMN_WIDTH), _MIN_COLUMN_WIDTH - 1, -1):
        narrowed = [first, *(min(width, most) for width in others)]
        if sum(narrowed) <= room:
            return narrowed
    return []


def _print_stacked(cells: list[list[str]], room: int) -> None:
    (_, *names), *rows = cells
    for first, *others in rows:
        echo_heading(first)
        facts = (f"{name.lower()}: {cell}" for name, cell in zip(names, others, strict=True) if cell not in ("", "-"))
        for line in _packed(facts, room - len(_GAP)):
            click.echo(_GAP + line)


def _packed(facts: Iterator[str], room: int) -> list[str]:
    lines: list[str] = []
    for fact in facts:
        if lines and cell_len(lines[-1] + _GAP + fact) <= room:
            lines[-1] += _GAP + fact
        else:
            lines.append(_cut(fact, room))
    return lines


def _cut(cell: str, width: int) -> str:
    return cell if cell_len(cell) <= width else set_cell_size(cell, max(width - 1, 0)) + "…"


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - cell_len(cell))
