"""Exact numbers for `jlens`, which has only finite doubles.

A whole number of 2^53 or more, or an infinity, passes through the library as a stand-in: an object that holds it as
text. The library refuses to compute with an object, so it cannot round one. The functions here do that work instead.
"""

import math
import operator
import re
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import orjson

KEY = "\uf8ffnumber"
MAX_EXACT = 2**53 - 1

_STAND_IN_TEXT = re.compile(rf'\{{\s*"{KEY}":\s*"(-?(?:\d+|inf))"\s*\}}')
_LONG_NUMBER = re.compile(rb"(?<![.\w])(?:9\d{15}|\d{17,})(?!\w)")
# Digits become 0, and whatever may come before the first of a number's becomes a space.
_SHAPES = bytes(
    ord("0" if chr(n).isdecimal() else "." if chr(n).isalpha() or chr(n) == "." else " ") for n in range(256)
)
_NO_NUMBER = "a division by zero gave no number here; test the divisor, as in total = 0 ? 0 : done / total"


def has_long_number(text: bytes) -> bool:
    """Return whether text may hold a number that a double would round. The first test is many times quicker."""
    return b" " + b"0" * 16 in (b" " + text).translate(_SHAPES) and _LONG_NUMBER.search(text) is not None


def with_stand_ins(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: with_stand_ins(one) for key, one in value.items()}
    if isinstance(value, list):
        return [with_stand_ins(one) for one in value]
    return {KEY: str(value)} if isinstance(value, int) and abs(value) > MAX_EXACT else value


def without_stand_ins(value: Any) -> Any:
    """Return a result with its long numbers back, and null for infinity."""
    if isinstance(value, list):
        return [without_stand_ins(one) for one in value]
    if not isinstance(value, dict):
        return value
    if not is_stand_in(value):
        return {key: without_stand_ins(one) for key, one in value.items()}
    number = _number(value)
    if isinstance(number, float):
        return None
    # JSON is written with 64 bits.
    if not -(2**63) <= number < 2**64 and float(number) != number:
        raise ValueError(f"{number} has more digits than a card can hold; keep it as text, with $string()")
    return number


def is_stand_in(value: Any) -> bool:
    return isinstance(value, dict) and KEY in value


def refusal(value: Any) -> str:
    """Return why the library refused a value that is, or lists, a stand-in. Return "" for any other."""
    found = next(filter(is_stand_in, value if isinstance(value, list) else [value]), None)
    if found is None:
        return ""
    if isinstance(_number(found), float):
        return _NO_NUMBER
    return (
        f"{found[KEY]} has more digits than this can work with; use $string() for its text, or divide by 1 to round it"
    )


def _number(value: Any) -> int | float:
    if is_stand_in(value):
        return float(value[KEY]) if value[KEY].endswith("inf") else int(value[KEY])
    if type(value) not in (int, float):
        raise ValueError(f"each side of the operator must evaluate to a number, not {_shown(value)}")
    number: int | float = value
    return number


def _result(number: int | float) -> Any:
    """Return a number for the library. It takes no NaN either, so that is the text "NaN"."""
    if isinstance(number, float) and not math.isfinite(number):
        return "NaN" if math.isnan(number) else {KEY: str(number)}
    return with_stand_ins(number)


def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.inf


def _remainder(left: float, right: float) -> float:
    if not right or math.isinf(left):
        return math.nan
    return abs(left) % abs(right) * (-1 if left < 0 else 1)


OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": _remainder,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _operate(symbol: str, left: Any, right: Any) -> Any:
    return _result(OPERATORS[symbol](_number(left), _number(right)))


def _digits(text: str) -> str:
    """Put numbers back in text that `$string` made."""
    whole = _STAND_IN_TEXT.fullmatch(text)
    if whole and whole[1].endswith("inf"):
        raise ValueError(_NO_NUMBER)
    return _STAND_IN_TEXT.sub(lambda found: "null" if found[1].endswith("inf") else found[1], text)


def _sort_keys(value: Any) -> list[float]:
    """Return two doubles that order a stand-in: the nearest one, and what that lacks."""
    number = _number(value)
    if isinstance(number, float):
        return [math.nextafter(number, 0), 0]
    return [float(number), float(number - int(float(number)))]


def _total(name: str, cells: Any) -> Any:
    """Do the work of `$sum`, `$max`, `$min` or `$average`, passing over blank cells as a spreadsheet does."""
    listed, numbers = cells if isinstance(cells, list) else [cells], []
    for place, cell in enumerate(listed, 1):
        if type(cell) in (int, float) or is_stand_in(cell):
            numbers.append(_number(cell))
        elif cell is not None and not (isinstance(cell, str) and not cell.strip()):
            raise ValueError(f"${name} needs numbers, but item {place} is {_shown(cell)}")
    if not numbers:
        return 0 if name == "sum" else None
    # Not `sum`, whose rounding depends on Python's version.
    total = max(numbers) if name == "max" else min(numbers) if name == "min" else reduce(operator.add, numbers)
    total = total / len(numbers) if name == "average" else total
    if math.isnan(total):
        return None
    return _result(total) if any(map(is_stand_in, listed)) else total


def _shown(value: Any) -> str:
    return orjson.dumps(value).decode()[:60]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "__operate": _operate,
    "__digits": _digits,
    "__sortKeys": _sort_keys,
    "__whole": lambda text: with_stand_ins(int(text)),
}
TOTALS: dict[str, Callable[..., Any]] = {name: partial(_total, name) for name in ("sum", "max", "min", "average")}
