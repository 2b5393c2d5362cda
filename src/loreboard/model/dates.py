"""Read and write dates, and read moments as people type them ("2 days ago"). All times are UTC."""

import calendar
import re
from datetime import UTC, date, datetime, timedelta

_ISO = re.compile(r"\d{4}-\d{2}-\d{2}", re.ASCII)
_MONTHS = "january february march april may june july august september october november december".split()
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?:[T ].*)?", re.ASCII)
_YEAR_LAST = re.compile(
    r"(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{4})",
    re.ASCII,
)
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[t ].+)?", re.ASCII)
# An unescaped + in a URL arrives as a space.
_LOST_PLUS = re.compile(r"(?<=:\d\d)(\.\d+)? \+?(?=\d\d(?::?\d\d)?$)", re.ASCII)
_AGO = re.compile(r"(\d{1,9}|an?|one|last) ?([a-z]+?)s?(?: ago)?", re.ASCII)
_SECONDS = {
    name: seconds
    for names, seconds in {"second sec s": 1, "minute min": 60, "hour hr h": 3600, "day d": 86_400}.items()
    for name in names.split()
} | {"week": 604_800, "w": 604_800}
_MONTHS_IN = {"month": 1, "year": 12}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()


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


def read_moment(text: str, now: datetime) -> datetime | None:
    """Read an ISO date or time, or a phrase such as "2 days ago". None if it is neither."""
    text = text.strip().lower()
    try:
        if _ISO_MOMENT.fullmatch(text):
            moment = datetime.fromisoformat(_LOST_PLUS.sub(r"\1+", text).upper())
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        # Git's users write 2.days.ago.
        return _phrase(" ".join(text.replace(".", " ").split()), now)
    except (ValueError, OverflowError):
        return None


def _phrase(text: str, now: datetime) -> datetime | None:
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    named = {"now": now, "today": midnight, "midnight": midnight, "yesterday": midnight - timedelta(days=1)}
    if text in named:
        return named[text]
    if (day := text.removeprefix("last ")) in _WEEKDAYS:
        return midnight - timedelta(days=(now.weekday() - _WEEKDAYS.index(day)) % 7 or 7)
    match = _AGO.fullmatch(text)
    if match is None:
        return None
    count, unit = int(match[1]) if match[1].isdecimal() else 1, match[2]
    if unit in _MONTHS_IN:
        year, month = divmod(now.year * 12 + now.month - 1 - count * _MONTHS_IN[unit], 12)
        return now.replace(year=year, month=month + 1, day=min(now.day, calendar.monthrange(year, month + 1)[1]))
    return now - timedelta(seconds=count * _SECONDS[unit]) if unit in _SECONDS else None
