"""Chooses a chart's rows and series from its bound value, and says what that leaves out."""

import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

from loreboard.cards.card import as_list, as_object
from loreboard.cards.elements import DEFAULT_ROWS, ViewElement, text_of
from loreboard.cards.numerals import Column, is_number, number_of, read_column
from loreboard.model.values import Json

MAX_SERIES = 8
_MAX_POINTS = {"line": 1000, "bar": 200, "pie": 1000, "doughnut": 1000}
_YEAR_FIRST = re.compile(r"\d{4}[-/](?:\d\d|Q\d)(?:[-/]\d\d)?")
# Such as "$5", "12 %" or "3 ms".
_AMOUNT = re.compile(r"\W{0,3}\d[\d.,' ]{0,30}\W?[A-Za-z]{0,3}")


class ChartData(NamedTuple):
    kind: str
    label_name: str
    labels: list[Any]
    series: dict[str, list[float | None]]
    # What was left out or assumed, in words.
    remarks: list[str]


def chart_data(element: ViewElement) -> ChartData:
    rows = _rows(element.value)
    kind = _kind(element, rows)
    records = [row if isinstance(row, dict) else _record(index, row) for index, row in enumerate(rows)]
    most = min(_MAX_POINTS[kind], element.max_rows() if "maxRows" in element.options else element.room)
    places, word = _kept(element, kind, records, most)
    part = [records[place] for place in places]
    names = element.columns(part)
    label = _label_column(element, names, part)
    cells = {text_of(name): [row.get(name) for row in part] for name in names if name != label}
    columns = {name: read_column(values) for name, values in cells.items()}
    series = [(name, one.numbers) for name, one in columns.items() if any(n is not None for n in one.numbers)]
    remarks = [f"{len(rows) - len(part):,} {word} not shown"] if len(part) < len(rows) else []
    if len(series) > MAX_SERIES:
        remarks.append(f"{len(series) - MAX_SERIES} more series not shown")
    remarks += _reading_remarks(cells, columns, are_named=bool(element.options.get("columns")))
    labels = [records[place].get(label) if label else place + 1 for place in places]
    return ChartData(kind, label, labels, dict(series[:MAX_SERIES]), remarks)


def time_of(label: Any) -> datetime | None:
    """Read an ISO 8601 label as a time in UTC."""
    try:
        time = datetime.fromisoformat(label)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None


def _kind(element: ViewElement, rows: list[Any]) -> str:
    asked, first = text_of(element.options.get("chartType")), as_object(rows[0] if rows else None)
    guess = "pie" if {"label", "value"} <= first.keys() else "line" if first.keys() & {"x", "date"} else "bar"
    return asked if asked in _MAX_POINTS else guess


def _kept(element: ViewElement, kind: str, records: list[Json], most: int) -> tuple[list[int], str]:
    """Return the places of the rows to draw, the newest if labels tell, and a word for the others."""
    places = range(len(records))
    if len(records) <= most or kind not in ("line", "bar"):
        return list(places[:most]), "more"
    sample = records[:DEFAULT_ROWS]
    label = _label_column(element, element.columns(sample), sample)
    # Numbers order a line, whereas those under bars may be mere names.
    for read in (time_of, _year_first, number_of) if kind == "line" else (time_of, _year_first):
        keys: list[Any] = [key for row in sample if (key := read(row.get(label))) is not None]
        # Bars that are not in order of time are a ranking, whose first rows matter.
        if 2 * len(keys) > len(sample) and (kind == "line" or sorted(keys) in (keys, keys[::-1])):
            keys = [read(row.get(label)) for row in records]
            dated = [place for place in places if keys[place] is not None]
            return sorted(sorted(dated, key=keys.__getitem__, reverse=True)[:most]), "earlier"
    return (list(places[len(records) - most :]), "earlier") if kind == "line" else (list(places[:most]), "more")


def _year_first(label: Any) -> str | None:
    """Return a label such as 2027-01 or 2027-Q1, which sorts as text."""
    return label if isinstance(label, str) and _YEAR_FIRST.fullmatch(label) else None


def _reading_remarks(cells: dict[str, list[Any]], columns: dict[str, Column], *, are_named: bool) -> list[str]:
    """Say which values were not read as numbers, and which only by assumption. A column of words is no series."""
    skipped = []
    for name, values in cells.items():
        numbers = columns[name].numbers
        unread = [text_of(one, 40) for one, number in zip(values, numbers, strict=True) if number is None]
        if are_named or len(unread) < len(values) or any(map(_AMOUNT.fullmatch, unread)):
            skipped += [f'"{text}" in the column {name}' for text in unread if text.strip()]
    remarks = []
    if len(skipped) == 1:
        remarks.append(f"Skipped 1 value that is not clearly a number: {skipped[0]}")
    elif skipped:
        remarks.append(f"Skipped {len(skipped):,} values that are not clearly numbers, such as {skipped[0]}")
    assumed = next((one.assumed for one in columns.values() if one.assumed), "")
    return [*remarks, f'Read "{assumed}" as {text_of(number_of(assumed))}'] if assumed else remarks


def _rows(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return as_list(value) if isinstance(value, list | None) else [value]
    if isinstance(value.get("datasets"), list):
        # Chart.js's own shape.
        sets = [as_object(one) for one in value["datasets"][: 2 * MAX_SERIES]]
        rows = [{"x": label} for label in as_list(value.get("labels"))]
        for number, one in enumerate(sets, 1):
            for row, point in zip(rows, as_list(one.get("data")), strict=False):
                row[text_of(one.get("label")) or f"Series {number}"] = point
        return rows
    if "x" not in value and all(map(_is_amount, value.values())):
        return [{"name": key, "value": one} for key, one in value.items()]
    return [value]


def _is_amount(value: Any) -> bool:
    """Return whether a value is no label. Text of bare digits may be one, such as a year."""
    if isinstance(value, str):
        return not value.isdigit() and number_of(value) is not None
    return is_number(value) or value is None


def _record(index: int, row: Any) -> Json:
    name, value = row[:2] if isinstance(row, list) and len(row) > 1 else (index + 1, row)
    return {"name": name, "value": value}


def _label_column(element: ViewElement, columns: list[str], rows: list[Json]) -> str:
    if len(columns) < 2:
        return ""
    if element.options.get("columns"):
        return columns[0]
    usual = [name for name in ("label", "x", "date", "name") if name in columns]
    if usual:
        return usual[0]
    worded = [name for name in columns if any(isinstance(row.get(name), str) for row in rows)]
    numberless = (name for name in worded if all(number_of(row.get(name)) is None for row in rows))
    return next(numberless, (worded or columns)[0])
