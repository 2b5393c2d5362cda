"""Fill in `${...}` placeholders and test `when` clauses. Both only look values up by path; nothing is evaluated."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import orjson

from loreboard.graph.workflows.values import NESTING, size, strings, too_deep
from loreboard.model.values import ABSENT, as_list

# A worker passes the whole step in one environment variable, and Linux allows that 128 KB.
STEP_INPUT_BYTES = 96 * 1024

# Returns the value at a dotted path, or ABSENT.
Lookup = Callable[[str], Any]

# Other `${...}` text, such as a shell variable, is left alone. `$${inputs.x}` gives the text `${inputs.x}`.
_PLACEHOLDER = re.compile(r"\$(\$?)\{((?:inputs|steps|run)\.[^{}]*)\}")
_LOOKALIKE = re.compile(r"\$\{(?!(?:inputs|steps|run)\.)\s*\w+\.[^{}]*\}")
_ALTERNATIVES = ("any", "or")


class Unresolvable(Exception):
    """A step's inputs cannot be filled in. The message says why."""


def placeholders(template: Any) -> list[str]:
    return [path for text in strings(template) for escaped, path in _PLACEHOLDER.findall(text) if not escaped]


def lookalikes(template: Any) -> list[str]:
    """Return text that was probably meant as a placeholder, such as `${input.ref}`."""
    return [found for text in strings(template) for found in _LOOKALIKE.findall(text)]


def descend(value: Any, keys: list[str]) -> Any:
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key, ABSENT)
        elif isinstance(value, list) and re.fullmatch(r"[0-9]{1,9}", key) and int(key) < len(value):
            value = value[int(key)]
        else:
            return ABSENT
    return value


def interpolate(template: dict[str, Any], lookup: Lookup) -> dict[str, Any]:
    """Fill in a step's inputs, in one pass: what is filled in is never read as a placeholder."""
    room = STEP_INPUT_BYTES
    too_large = Unresolvable(f"its inputs come to more than {STEP_INPUT_BYTES} bytes")

    def value_at(path: str) -> Any:
        nonlocal room
        value = lookup(path)
        if value is ABSENT:
            raise Unresolvable(f"${{{path}}} has no value")
        # Counted as it grows, since a small template can name a large value many times.
        room -= size(value)
        if room < 0:
            raise too_large
        return value

    inputs: dict[str, Any] = _filled(template, value_at)
    if size(inputs) > STEP_INPUT_BYTES:
        raise too_large
    if too_deep(inputs):
        raise Unresolvable(f"its inputs are nested more than {NESTING} deep")
    return inputs


def _filled(template: Any, value_at: Lookup) -> Any:
    if isinstance(template, dict):
        return {key: _filled(one, value_at) for key, one in template.items()}
    if isinstance(template, list):
        return [_filled(one, value_at) for one in template]
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    if whole and not whole[1]:
        return value_at(whole[2])
    return _PLACEHOLDER.sub(lambda found: found[0][1:] if found[1] else _text(value_at(found[2])), template)


def clause_paths(clause: Mapping[str, Any]) -> Iterator[str]:
    """Yield the paths that a `when` clause reads. Raises `ValueError` if it is malformed."""
    for key, wanted in clause.items():
        if key not in _ALTERNATIVES:
            if any(isinstance(one, dict | list) for one in as_list(wanted)):
                raise ValueError("each path takes a plain value, or a list of them")
            yield key
        elif isinstance(wanted, list) and all(isinstance(one, dict) for one in wanted):
            for one in wanted:
                yield from clause_paths(one)
        else:
            raise ValueError(f"{key} takes a list of clauses")


def holds(clause: Mapping[str, Any], lookup: Lookup) -> bool:
    return all(
        any(holds(one, lookup) for one in wanted) if key in _ALTERNATIVES else _matches(lookup(key), wanted)
        for key, wanted in clause.items()
    )


def _matches(found: Any, wanted: Any) -> bool:
    if found is ABSENT or found is None:
        return None in as_list(wanted)
    texts = {_text(one) for one in as_list(wanted) if one is not None}
    return any(_text(one) in texts for one in as_list(found))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()
