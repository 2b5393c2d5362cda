"""Merges two edits of one node, card or text, given the version that both started from."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, Literal, NamedTuple

from loreboard.model.diffs import blocks
from loreboard.model.nodefile import NodeFile

Side = Literal["mine", "theirs", "both"]

# A longer stretch of changes counts as one change.
_MAX_MATCHED = 1000
# Stands for a key that an object lacks.
_ABSENT = object()


class Overlap(NamedTuple):
    """A part that the two edits changed differently. Its key changes if either version does."""

    key: str
    where: str
    mine: str
    theirs: str
    can_keep_both: bool


class _Change(NamedTuple):
    """Replaces the items of the base from `start` to `end`."""

    start: int
    end: int
    items: list[Any]
    is_mine: bool


class Merge:
    """One merge. Its methods keep the changes of both sides, and add to `overlaps` where that is impossible.

    There they take the side that `choices` has for the overlap's key, or else mine.
    """

    def __init__(self, choices: Mapping[str, Side] | None = None) -> None:
        self.choices = choices or {}
        self.overlaps: list[Overlap] = []

    @property
    def is_settled(self) -> bool:
        return all(overlap.key in self.choices for overlap in self.overlaps)

    def node(self, base: NodeFile, mine: NodeFile, theirs: NodeFile) -> NodeFile:
        """Return my file with their changes, so that what I mistyped is still there to be refused."""
        fields = self.value(base.fields, mine.fields, theirs.fields)
        unrepeated = {key: list(dict.fromkeys(one)) if isinstance(one, list) else one for key, one in fields.items()}
        changed = {key: unrepeated.get(key) for key in mine.fields | fields if fields.get(key) != mine.fields.get(key)}
        removed = set(base.edges) - set(theirs.edges)
        file = mine.with_fields(changed).without_edges(removed.__contains__)
        known = {*base.edges, *file.edges}
        file = file.with_edges([edge for edge in theirs.edges if edge not in known])
        body = self.text(base.body, mine.body, theirs.body, "body")
        return file if body == mine.body else file.with_body(body)

    def text(self, base: str, mine: str, theirs: str, where: str) -> str:
        lines = [text.split("\n") if text else [] for text in (base, mine, theirs)]
        return "\n".join(self._items(lines[0], lines[1], lines[2], where, is_text=True))

    def value(self, base: Any, mine: Any, theirs: Any, where: str = "") -> Any:
        """Merge JSON: objects by key, lists by item, and text of several lines by line."""
        if _exact(theirs) in (_exact(base), _exact(mine)):
            return mine
        if _exact(mine) == _exact(base):
            return theirs
        if isinstance(mine, dict | list) and base is _ABSENT:
            base = type(mine)()
        if all(isinstance(one, dict) for one in (base, mine, theirs)):
            return self._keys(base, mine, theirs, where)
        if all(isinstance(one, list) for one in (base, mine, theirs)):
            return self._items(base, mine, theirs, where)
        if all(isinstance(one, str) for one in (base, mine, theirs)) and "\n" in base:
            return self.text(base, mine, theirs, where)
        return theirs if self._choice(where, _shown(mine), _shown(theirs), False) == "theirs" else mine

    def _keys(self, base: dict[str, Any], mine: dict[str, Any], theirs: dict[str, Any], where: str) -> dict[str, Any]:
        is_reordered = [key for key in mine if key in base] != [key for key in base if key in mine]
        merged = {}
        for key in mine | theirs if is_reordered else theirs | mine:
            old, my, their = (one.get(key, _ABSENT) for one in (base, mine, theirs))
            merged[key] = self.value(old, my, their, f"{where}.{key}" if where else key)
        return {key: one for key, one in merged.items() if one is not _ABSENT}

    def _items(
        self, base: list[Any], mine: list[Any], theirs: list[Any], where: str, is_text: bool = False
    ) -> list[Any]:
        merged: list[Any] = []
        done = 0
        for start, end, changes in _stretches([*_changes(base, mine, True), *_changes(base, theirs, False)]):
            old = base[start:end]
            my, their = (_applied(base, start, end, changes, is_mine) for is_mine in (True, False))
            merged += base[done:start]
            done = end
            if len(changes) == 1 or _exact(my) == _exact(their):
                merged += my if changes[0].is_mine else their
            elif not old and not _resemble(my, their):
                merged += their + my
            elif len(old) == len(my) == len(their) and all(map(_is_one_record, old, my, their)):
                for number, versions in enumerate(zip(old, my, their, strict=True), start):
                    merged.append(self.value(*versions, f"{where}[{number}]"))
            else:
                shown = ["\n".join(items if is_text else map(_shown, items)) for items in (my, their)]
                side = self._choice(where, shown[0], shown[1], bool(my and their))
                # Two versions of a paragraph stay two paragraphs.
                gap = [""] if is_text and where == "body" and my and their and my[0] and their[-1] else []
                merged += {"mine": my, "theirs": their, "both": their + gap + my}[side]
        return merged + base[done:]

    def _choice(self, where: str, mine: str, theirs: str, can_keep_both: bool) -> Side:
        key = hashlib.sha256(_exact([len(self.overlaps), where, mine, theirs]).encode()).hexdigest()[:16]
        self.overlaps.append(Overlap(key, where, mine, theirs, can_keep_both))
        return self.choices.get(key, "mine")


def _exact(value: Any) -> str:
    """Return text to compare values by. To Python, 1 equals True, and keys have no order."""
    return "" if value is _ABSENT else json.dumps(value)


def _shown(value: Any) -> str:
    return "" if value is _ABSENT else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _changes(base: list[Any], edited: list[Any], is_mine: bool) -> Iterator[_Change]:
    start = position = 0
    # Blank lines stay blank, which the matcher skips.
    before, after = (["" if item == "" else _exact(item) for item in items] for items in (base, edited))
    for _, removed, added in blocks(before, after, _MAX_MATCHED):
        for old, new in _by_paragraph(removed, added):
            if old != new:
                yield _Change(start, start + len(old), edited[position : position + len(new)], is_mine)
            start, position = start + len(old), position + len(new)


def _by_paragraph(old: list[str], new: list[str]) -> Iterable[tuple[list[str], list[str]]]:
    """Split a change at its blank lines, if it has as many paragraphs after as before."""
    before, after = ([list(run) for _, run in groupby(lines, bool)] for lines in (old, new))
    is_alike = [bool(run[0]) for run in before] == [bool(run[0]) for run in after]
    return zip(before, after, strict=True) if is_alike else [(old, new)]


def _stretches(changes: list[_Change]) -> list[tuple[int, int, list[_Change]]]:
    """Group the changes that touch the same items, or insert at the same place, with where each group lies."""
    groups: list[tuple[int, int, list[_Change]]] = []
    for change in sorted(changes, key=lambda one: (one.start, one.end)):
        start, end = change.start, change.end
        together: list[_Change] = []
        if groups and (start < groups[-1][1] or groups[-1][0] == end):
            start, last, together = groups.pop()
            end = max(end, last)
        together.append(change)
        groups.append((start, end, together))
    return groups


def _applied(base: list[Any], start: int, end: int, changes: list[_Change], is_mine: bool) -> list[Any]:
    items: list[Any] = []
    for change in changes:
        if change.is_mine == is_mine:
            items += base[start : change.start] + change.items
            start = change.end
    return items + base[start:end]


def _resemble(mine: list[Any], theirs: list[Any]) -> bool:
    """Return whether two insertions may be versions of one, as when a save went through and typing went on."""
    my, their = ([_shown(item) for item in items if item != ""] for items in (mine, theirs))
    short, long = sorted(("\n".join(my), "\n".join(their)), key=len)
    is_continued = isinstance(mine[0], str) and bool(short) and long.startswith(short) and " " in short
    return is_continued or not set(my).isdisjoint(their) or _is_one_record(mine[0], theirs[0])


def _is_one_record(*versions: Any) -> bool:
    """Return whether objects are versions of one, going by their id, their bindTo, or else their first value."""
    if not all(isinstance(one, dict) and one for one in versions):
        return False
    key = next((key for key in ("id", "bindTo") if key in versions[0]), next(iter(versions[0])))
    return len({_exact(one.get(key, _ABSENT)) for one in versions}) == 1
