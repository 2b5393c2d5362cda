"""Read amounts, durations and times in English text, so that "an hour" equals "60 minutes"."""

import re
from typing import NamedTuple


class Quantity(NamedTuple):
    # What is measured, such as "seconds". Empty for a bare number.
    dimension: str
    value: str


_DAY = 86_400
_SCALES: dict[str, dict[str, float]] = {
    "seconds": {
        "ms millisecond": 0.001,
        "sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "d day": _DAY,
        "week": 7 * _DAY,
        "month": 30 * _DAY,
        "quarter": 90 * _DAY,
        "year": 360 * _DAY,
    },
    "bytes": {"byte": 1, "kb kib": 2**10, "mb mib": 2**20, "gb gib": 2**30, "tb tib": 2**40},
    "metres": {"mm": 0.001, "cm": 0.01, "metre meter": 1, "km": 1000},
    "grams": {"mg": 0.001, "gram": 1, "kg": 1000},
    "hertz": {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    "percent": {"% percent": 1},
    "money": {"$ € £ dollar euro pound usd eur gbp": 1, "cent": 0.01},
    "times": {"x time": 1},
    "pixels": {"px pixel": 1},
    "": {"k thousand": 1e3, "million": 1e6},
}
_UNITS = {
    name: (dimension, scale)
    for dimension, scales in _SCALES.items()
    for names, scale in scales.items()
    for name in names.split()
}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred".split()
_WORDS = {word: number for number, word in enumerate([*_SMALL, "seventeen", "eighteen", "nineteen"])}
_WORDS |= {word: 10 * number for number, word in enumerate(_TENS, 2)}
_PHRASES = {
    "hourly": "1 hour",
    "daily": "1 day",
    "weekly": "1 week",
    "monthly": "1 month",
    "quarterly": "1 quarter",
    "yearly": "1 year",
    "annually": "1 year",
    "twice": "2 times",
    "noon": "12:00",
    "midnight": "0:00",
    "half an hour": "30 minutes",
}
_PHRASE = re.compile(rf"\b(?:{'|'.join(_PHRASES)})\b", re.IGNORECASE)
_NUMBER_WORD = re.compile(rf"\b({'|'.join(_WORDS)})(?:-({'|'.join(_SMALL[1:10])}))?\b", re.IGNORECASE)
_ONE_PERIOD = re.compile(r"\b(?:an?|(per )|every|each) ?(?<= )(?=(?:second|minute|hour|day|week|month|quarter|year)\b)")
_UNIT = "|".join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))
# Three digits and an "s" are a status code in the plural, and not seconds.
QUANTITY = re.compile(
    r"(?<![\w.-])(?:(?P<hour>\d\d?)(?::(?P<minute>\d\d)|(?= ?[ap]m\b)) ?(?P<half>[ap]m)?"
    r"|(?P<day>mon|tues|wednes|thurs|fri|satur|sun)days?"
    r"|(?P<short>(?![1-5][0-2]\ds)\d{1,9}(?:\.\d{1,9})?)s"
    r"|(?P<sign>[$€£])?(?P<number>-?\d{1,15}(?:,\d{3}){0,4}(?:\.\d{1,9}){0,3})"
    rf"(?:[ -]?(?P<unit>{_UNIT})s?)?)(?!\w)",
    re.IGNORECASE | re.ASCII,
)


def with_digits(text: str) -> str:
    """Return a text with its numbers and periods spelled as `QUANTITY` reads them."""
    text = _PHRASE.sub(lambda found: _PHRASES.get(found[0].lower(), found[0]), text)
    text = _NUMBER_WORD.sub(lambda found: str(sum(_WORDS.get(word.lower(), 0) for word in found.groups(""))), text)
    return _ONE_PERIOD.sub(r"\g<1>1 ", text)


def read_quantity(found: re.Match[str]) -> Quantity:
    if found["hour"]:
        half = (found["half"] or "").lower()
        hour = int(found["hour"]) % 12 + 12 * (half == "pm") if half else int(found["hour"])
        return Quantity("clock", f"{hour}:{found['minute'] or '00'}")
    if found["day"]:
        return Quantity("weekday", found["day"].lower())
    if found["short"]:
        return Quantity("seconds", f"{float(found['short']):.12g}")
    number, unit = found["number"].replace(",", ""), found["sign"] or found["unit"]
    # Kept as written, since version 3.10 is not 3.1.
    if not unit or number.count(".") > 1:
        return Quantity("", number)
    dimension, scale = _UNITS[unit.lower()]
    return Quantity(dimension, f"{float(number) * scale:.12g}")
