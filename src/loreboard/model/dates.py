"""Dates in node headers and replies."""

import re
from datetime import UTC, date, datetime

_ISO = re.compile(r"\d{4}-\d{2}-\d{2}", re.ASCII)
_MONTHS = "january february march april may june july august september october november december".split()
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?:[T ].*)?", re.ASCII)
_YEAR_LAST = re.compile(
    r"(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{4})",
    re.ASCII,
)


def timestamp(seconds: float, precision: str = "seconds") -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def is_iso_date(text: str) -> bool:
    return bool(_ISO.fullmatch(text)) and read_date(text) is not None


def read_date(text: str) -> date | None:
    """Read a date as people spell it. None if it is no date, or could be two (01/02/2026)."""
    if match := _YEAR_FIRST.fullmatch(text):
        return _date(match[1], match[2], match[3])
    if match := _YEAR_LAST.fullmatch(text.lower()):
        readings = {_date(match[3], match[1], match[2]), _date(match[3], match[2], match[1])} - {None}
        return readings.pop() if len(readings) == 1 else None
    return None


def _date(year: str, month: str, day: str) -> date | None:
    named = next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(month)), None)
    try:
        return date(int(year), named or int(month), int(day))
    except ValueError:
        return None
