"""What a chart's bound value comes to: labels, and named series of numbers."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from loreboard.server.web.elements.element import Element, as_list, as_object, is_number, number_of, text_of

MAX_SERIES = 8
_MAX_POINTS = {"line": 1000, "bar": 200, "pie": 1000, "doughnut": 1000}


class Data(NamedTuple):
    kind: str
    label_name: str
    labels: list[Any]
    series: dict[str, list[float | None]]
    hidden: int


def chart_data(element: Element) -> Data:
    rows = _rows(element.value)
    records = [row if isinstance(row, dict) else _record(index, row) for index, row in enumerate(rows[:1])]
    first = as_object(records[0]) if records else {}
    guess = "pie" if {"label", "value"} <= first.keys() else "line" if first.keys() & {"x", "date"} else "bar"
    asked = text_of(element.options.get("chartType"))
    kind = asked if asked in _MAX_POINTS else guess if rows and isinstance(rows[0], dict) else "bar"
    most = min(_MAX_POINTS[kind], element.most_rows() if "maxRows" in element.options else element.room)
    # A line's newest points matter most.
    start = max(len(rows) - most, 0) if kind == "line" else 0
    part = enumerate(rows[start : start + most], start)
    records = [row if isinstance(row, dict) else _record(index, row) for index, row in part]
    columns = element.columns(records)
    label = _label_column(element, columns, records)
    found = ((name, [number_of(row.get(name)) for row in records]) for name in columns if name != label)
    series = [(text_of(name), numbers) for name, numbers in found if any(one is not None for one in numbers)]
    labels = [row.get(label) if label else index for index, row in enumerate(records, start + 1)]
    return Data(kind, label, labels, dict(series[:MAX_SERIES]), len(rows) - len(records))


def _rows(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return as_list(value) if isinstance(value, list | None) else [value]
    if isinstance(value.get("datasets"), list):
        # Chart.js's own shape.
        sets = [as_object(one) for one in value["datasets"][:MAX_SERIES]]
        rows = [{"x": label} for label in as_list(value.get("labels"))]
        for number, one in enumerate(sets, 1):
            for row, point in zip(rows, as_list(one.get("data")), strict=False):
                row[text_of(one.get("label")) or f"Series {number}"] = point
        return rows
    if "x" not in value and all(is_number(one) or one is None for one in value.values()):
        return [{"name": key, "value": one} for key, one in value.items()]
    return [value]


def _record(index: int, row: Any) -> dict[str, Any]:
    name, value = row[:2] if isinstance(row, list) and len(row) > 1 else (index + 1, row)
    return {"name": name, "value": value}


def _label_column(element: Element, columns: list[str], rows: list[dict[str, Any]]) -> str:
    if len(columns) < 2:
        return ""
    if element.options.get("columns"):
        return columns[0]
    usual = [name for name in ("label", "x", "date", "name") if name in columns]
    worded = (name for name in columns if any(isinstance(row.get(name), str) for row in rows))
    return usual[0] if usual else next(worded, columns[0])


def moments(labels: list[Any]) -> list[datetime]:
    """Return the labels as times in UTC, or [] unless all of them are."""
    try:
        times = [datetime.fromisoformat(label) for label in labels]
        return [time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC) for time in times]
    except (TypeError, ValueError, OverflowError):
        return []
