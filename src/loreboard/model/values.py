"""Hash, measure and index the JSON values that cards pass on. `ABSENT` is JavaScript's undefined."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import reduce
from itertools import islice
from typing import Any, Final, NamedTuple, Protocol

import orjson

from loreboard import limits

Json = dict[str, Any]


class _Absent(Enum):
    ABSENT = "absent"


ABSENT: Final = _Absent.ABSENT

# orjson refuses to write more levels than this.
_MAX_WRITABLE_DEPTH = 254
_SURROGATE_ESCAPE = re.compile(rb"\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w)|\\)", re.IGNORECASE)
# What comes before each value but the first, with any text on the way to it.
_BEFORE_A_VALUE = re.compile(rb'(?:[^"\[{,]++|"(?:[^"\\]++|\\.)*+"?)*+(?:[\[{,]|\Z)', re.DOTALL)


class Fetched(NamedTuple):
    """A source's result, and when it was really fetched, which for a cached one is earlier."""

    value: Any
    at: float


class Steps(NamedTuple):
    values: Json
    # The cause by `bindTo`, for each step that failed and so left its key absent.
    errors: dict[str, str]


class Expressions(Protocol):
    """Evaluates JSONata. Calls block, and never raise for an error in the expression."""

    def run_steps(self, steps: Sequence[tuple[str, str]], document: Mapping[str, Any]) -> Steps:
        """Run (bindTo, expr) in order. Each sees the document, with the earlier results as `computed_values`."""

    def evaluate_each(self, expressions: Mapping[str, str], document: Mapping[str, Any]) -> Steps:
        """Evaluate named expressions, each on the document alone. An undefined result leaves its name out."""

    def syntax_errors(self, expressions: Sequence[str]) -> list[str | None]: ...


def digest(value: Any) -> str:
    """Return a hash that is equal for equal JSON, whatever the order of its keys."""
    return sized_digest(value, orjson.OPT_SORT_KEYS)[1]


def sized_digest(value: Any, option: int | None = None) -> tuple[int, str]:
    """Return the size and a hash of a value's JSON. The order of keys counts, since an expression can read it."""
    if value is ABSENT:
        return 0, ""
    text = orjson.dumps(value, option=option)
    return len(text), hashlib.blake2b(text, digest_size=12).hexdigest()


def is_too_deep(value: Any) -> bool:
    """Return whether a value nests too deeply. Padding it to orjson's own limit is far quicker than walking it."""
    try:
        orjson.dumps(reduce(lambda inner, _: [inner], range(_MAX_WRITABLE_DEPTH - limits.JSON_DEPTH), value))
    except orjson.JSONEncodeError:
        return True
    return False


def is_too_wide(text: bytes) -> bool:
    """Return whether JSON text holds too many values, without parsing it."""
    if len(text) <= limits.JSON_VALUES or sum(map(text.count, b"[{,")) <= limits.JSON_VALUES:
        return False
    return next(islice(_BEFORE_A_VALUE.finditer(text), limits.JSON_VALUES, None), None) is not None


def read_path(root: Any, path: str) -> Any:
    """Follow a dot path. Digits index an array, `length` measures one, and a miss is `ABSENT`."""
    for key in path.split("."):
        if isinstance(root, dict):
            root = root.get(key, ABSENT)
        elif isinstance(root, list) and key == "length":
            root = len(root)
        elif isinstance(root, list) and key.isascii() and key.isdigit() and len(key) < 10 and int(key) < len(root):
            root = root[int(key)]
        else:
            return ABSENT
    return root


def with_path(root: Any, path: str, value: Any) -> Any:
    """Return a copy with the value at a dot path, making objects on the way. The rest is shared."""
    key, _, rest = path.partition(".")
    current = read_path(root, key)
    value = with_path(current, rest, value) if rest else value
    if isinstance(root, list) and current is not ABSENT and key != "length":
        return [*root[: int(key)], value, *root[int(key) + 1 :]]
    return {**root, key: value} if isinstance(root, dict) else {key: value}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def without_lone_surrogates(message: bytes) -> bytes:
    """Replace half emoji in JSON, which JavaScript clients send when they cut text, and would drop if we refused it."""
    if rb"\ud" not in message and rb"\uD" not in message:
        return message
    return _SURROGATE_ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], message)
