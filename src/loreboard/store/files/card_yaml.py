"""Cards as YAML, read so that no value silently becomes another.

PyYAML's own loaders follow YAML 1.1, where `no` is false and `12:30` is 750. So values are built here, from its events.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import yaml

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.model.problems import quoted

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_CONSTANTS = {spelling: value for word, value in _WORDS.items() for spelling in (word, word.title(), word.upper())}
# Digits after a leading zero are a code, such as 007, and stay text.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?\Z")
_INTEGER = re.compile(r"-?[0-9]{1,20}")
# Not 1.10, which may be a version, nor 12e3, which may be a hash.
_FRACTION = re.compile(r"-?[0-9]+(\.(0|[0-9]*[1-9]))?([eE][-+][0-9]{1,3})?")
_TEXT_TAG = "tag:yaml.org,2002:str"


class _Reader:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        # At most the bytes of JSON that have been read, with aliases written out.
        self._size = 0

    def value(self, event: Any, depth: int = 0) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._aliased(event)
        if event.tag not in (None, _TEXT_TAG):
            raise _invalid(event, f"the tag {quoted(event.tag)} is not supported")
        if depth > limits.JSON_DEPTH:
            raise _invalid(event, f"a card may nest at most {limits.JSON_DEPTH} levels deep")
        start = self._size
        self._grow(event, len(getattr(event, "value", "")) + 1)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self._members()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - start
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        seen: set[tuple[str, bool]] = set()
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent):
                raise _invalid(key, "a key must be text; quote a value that starts with { or [")
            merges = key.value == "<<" and not key.style
            if (key.value, merges) in seen:
                raise _invalid(key, f"the key {quoted(key.value)} appears twice")
            seen.add((key.value, merges))
            self._grow(key, len(key.value))
            value = self.value(next(self._events), depth)
            if merges:
                _merge(key, found, value)
            else:
                found[key.value] = value
        return found

    def _aliased(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _invalid(event, f"the alias {quoted(event.anchor)} must come after the whole of its anchor")
        value, size = self._anchors[event.anchor]
        self._grow(event, size)
        return value

    def _grow(self, event: Any, size: int) -> None:
        self._size += size
        if self._size > limits.CARD_BYTES:
            raise _invalid(event, f"with any aliases written out, a card may have at most {limits.CARD_BYTES} bytes")


class _Writer(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


# It then quotes what we would read as a number, as well as what YAML 1.1 would not read as text.
_Writer.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER, list("-+.0123456789"))
_Writer.add_representer(str, lambda writer, text: writer.represent_scalar(_TEXT_TAG, text, "|" * ("\n" in text)))


def read_yaml(text: str) -> Any:
    """Parse one YAML document. Raises `Invalid`, naming the line."""
    events = yaml.parse(text, yaml.CSafeLoader)
    starts = (event for event in events if isinstance(event, yaml.NodeEvent))
    try:
        first = next(starts, None)
        value = _Reader(events).value(first) if first else None
        # A closing `---` starts a document that is empty.
        if second := next((event for event in starts if getattr(event, "value", True)), None):
            raise _invalid(second, "a second document starts here, and a file holds one card")
    except yaml.MarkedYAMLError as error:
        index = error.problem_mark.line if error.problem_mark else 0
        # Quoting the line shows a tab or a no-break space, which the parser's words do not name.
        line = "".join(text.splitlines()[index : index + 1])
        raise Invalid(f"line {index + 1}: not YAML: {error.problem}, at {quoted(line)}") from None
    except yaml.YAMLError as error:
        raise Invalid(f"not YAML: {str(error).splitlines()[0]}") from None
    return value


def write_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Writer, sort_keys=False, allow_unicode=True, width=2**30)


def _scalar(event: Any) -> Any:
    text = event.value
    if event.style or event.tag:
        return text
    if not _NUMBER.match(text):
        return _CONSTANTS.get(text, text)
    if _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**64:
        return int(text)
    if _FRACTION.fullmatch(text) and Decimal(text) == Decimal(repr(float(text))):
        return float(text)
    raise _invalid(event, f'{text[:40]} could be a number or text; write {float(text)} or "{text[:40]}"')


def _merge(event: Any, into: dict[str, Any], merged: Any) -> None:
    for mapping in merged if isinstance(merged, list) else [merged]:
        if not isinstance(mapping, dict):
            raise _invalid(event, "<< takes a mapping, or a list of them")
        for key, value in mapping.items():
            into.setdefault(key, value)


def _invalid(event: Any, cause: str) -> Invalid:
    return Invalid(f"line {event.start_mark.line + 1}: {cause}")
