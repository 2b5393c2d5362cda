"""Parses CSV text into a list of objects. A column becomes numbers only if every value in it survives that."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from loreboard.errors import SourceFailed
from loreboard.model.problems import quoted
from loreboard.model.values import Json
from loreboard.outbound.results import RESULT_BYTES, Budget

_DELIMITERS = ",;\t|"
_SAMPLE_CHARS = 64 * 1024
_EXCEL_HINT = re.compile(r"sep=([^\r\n\"])\r?\n")
# No leading zero or plus sign, which mark codes and telephone numbers. 12E3 is more often a code too.
_NUMBER = {
    mark: re.compile(rf"-?(?:0|[1-9][0-9]{{0,15}})(?:[{mark}][0-9]{{1,24}})?(?:[eE][-+][0-9]{{1,3}})?") for mark in ".,"
}
_MAYBE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
# A number, date or time.
_DATUM = re.compile(r"[-+.]?[0-9][-+0-9.,:/ eETZ]*")
_SKIP = "if lines come before the header, set skipLines"

csv.field_size_limit(RESULT_BYTES)


def read_rows(
    text: str, *, delimiter: str = "", decimal: str = "", skip_lines: int = 0, has_header: bool | None = None
) -> list[Json]:
    """Return an object for each row, or raise `SourceFailed` naming the line at fault."""
    text = text.removeprefix("\ufeff")
    if "\0" in text:
        raise SourceFailed('the reply is not CSV text; if it is UTF-16, set "encoding": "utf-16"')
    if not text.strip() or text.lstrip()[:20].lower().startswith(("<!doctype", "<html")):
        raise SourceFailed("the reply is empty or a web page, where CSV was expected")
    if hint := _EXCEL_HINT.match(text):
        delimiter, skip_lines = delimiter or hint[1], max(1, skip_lines)
    lines = io.StringIO(text, newline="")
    text = text[sum(map(len, islice(lines, skip_lines))) :]
    delimiter = delimiter or max(_DELIMITERS, key=lambda one: _fit(text[:_SAMPLE_CHARS], one))
    header, rows = _table(_records(text, delimiter, skip_lines), has_header)
    columns = _named(header, list(zip(*rows, strict=True))) if rows else {}
    typed = [_typed(cells, delimiter, decimal) for cells in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*typed, strict=True)]


def _fit(sample: str, delimiter: str) -> tuple[bool, float, int]:
    """Rank a delimiter by how evenly, and then how finely, it splits the first rows."""
    rows = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True)
    widths = [len(row) for row in islice(filter(any, rows), 50)] or [0]
    usual, times = Counter(widths).most_common(1)[0]
    # One that the header lacks is more likely a decimal comma, or punctuation.
    return widths[0] > 1, times / len(widths) if usual > 1 else 0, usual


def _records(text: str, delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise SourceFailed(f"CSV line {line} has a stray or unclosed quote ({error})") from None


def _table(records: Iterator[tuple[int, list[str]]], has_header: bool | None) -> tuple[list[str], list[list[str]]]:
    first = next(records, (0, list[str]()))
    header = [name.strip() for name in first[1]]
    if has_header is None and any(header) and all(map(_DATUM.fullmatch, filter(None, header))):
        raise SourceFailed(
            'the CSV starts with numbers, not names; set "header": false if that line is data, or true if it is not'
        )
    if has_header is False:
        header, records = [f"column{number}" for number in range(1, len(header) + 1)], chain([first], records)
    # Every row repeats the names, so a small file can make a huge result.
    budget, width, row_bytes = Budget(), len(header), sum(len(name) + 5 for name in header)
    rows = []
    for line, cells in records:
        if len(cells) != width:
            if (len(cells) < width and any(header[len(cells) :])) or "".join(cells[width:]).strip():
                raise SourceFailed(
                    f"CSV line {line} has {len(cells)} values, but the header has {width}; "
                    f"check the delimiter, and {_SKIP}"
                )
            cells = (cells + [""] * width)[:width]
        budget.spend(row_bytes)
        rows.append(cells)
    return header, rows


def _named(header: list[str], columns: list[tuple[str, ...]]) -> dict[str, Sequence[str]]:
    """Return the columns by name, less a spreadsheet's empty ones. A data frame's unnamed first is `column1`."""
    named: dict[str, Sequence[str]] = {}
    for position, (name, cells) in enumerate(zip(header, columns, strict=True), 1):
        if not name and not "".join(cells).strip():
            continue
        if not name and position > 1:
            raise SourceFailed(f"CSV column {position} has values but no name; {_SKIP}")
        name = name or "column1"
        if name in named:
            raise SourceFailed(f"the CSV header has {quoted(name)} twice; {_SKIP}")
        named[name] = cells
    return named


def _typed(cells: Sequence[str], delimiter: str, decimal: str) -> Sequence[Any]:
    values = {cell: cell.strip() for cell in cells}
    filled = set(values.values()) - {""}
    for mark in decimal or ".,":
        if not filled or not all(map(_NUMBER[mark].fullmatch, filled)):
            continue
        # Where either mark may be the decimal one, 1.234 could be a thousand times more.
        marked = [one for one in filled if mark in one]
        is_ambiguous = not decimal and (delimiter == ";" or mark == ",")
        if is_ambiguous and marked and all(map(_MAYBE_THOUSANDS.fullmatch, marked)):
            break
        numbers = {one: _exactly(one.replace(mark, ".")) for one in filled}
        if None not in numbers.values():
            return [numbers.get(values[cell]) for cell in cells]
    return cells


def _exactly(text: str) -> int | float | None:
    """Return the number, unless a double would change it."""
    if text.lstrip("-").isdigit():
        return whole if abs(whole := int(text)) <= 2**53 else None
    number = float(text)
    return number if repr(number) == text or Decimal(repr(number)) == Decimal(text) else None
