"""Reads numbers from text, as APIs and spreadsheets often send them: "12.5", "1,200", "1.234,5" or "1 200"."""

import re
from typing import Any, NamedTuple

# Anything larger cannot scale an axis.
_MAX = 1e300
_MAX_CHARS = 400


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?P<by>[{group} '\u2019\u00a0\u202f])\d{{3}}(?:(?P=by)\d{{3}})*"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""
    return re.compile(rf"[-+]?(?:(?:\d+|{thousands}{lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


# By decimal mark.
_NUMERALS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_GROUPING = re.compile(r"[^-+\deE.]")


class Column(NamedTuple):
    # None for a value that is not clearly a number.
    numbers: list[float | None]
    # A text such as "1,200" that was read as thousands with nothing in the column to confirm it, or "".
    assumed: str = ""


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def number_of(value: Any) -> float | None:
    return read_column([value]).numbers[0]


def read_column(values: list[Any]) -> Column:
    """Read values that share a decimal mark. It is a point unless a text such as "2,5" shows otherwise."""
    texts = dict.fromkeys(value for value in values if isinstance(value, str))
    readings = {text: (_read(text, "."), _read(text, ",")) for text in texts}
    has_point = any(point is not None and comma is None for point, comma in readings.values())
    has_comma = any(point is None and comma is not None for point, comma in readings.values())
    numbers: dict[str, float | None] = {}
    for text, (point, comma) in readings.items():
        if has_point and has_comma:
            numbers[text] = point if point == comma else None
        else:
            numbers[text] = comma if has_comma else point
    unsure = (text for text, (point, comma) in readings.items() if "," in text and point != comma)
    return Column(
        [numbers[one] if isinstance(one, str) else _bounded(one) if is_number(one) else None for one in values],
        "" if has_point or has_comma else next(unsure, ""),
    )


def _read(text: str, decimal: str) -> float | None:
    text = text.strip().replace("\u2212", "-")
    if len(text) > _MAX_CHARS or not _NUMERALS[decimal].fullmatch(text):
        return None
    text = text.replace(".", "").replace(",", ".") if decimal == "," else text
    return _bounded(float(_GROUPING.sub("", text)))


def _bounded(number: float) -> float | None:
    return float(number) if abs(number) < _MAX else None
