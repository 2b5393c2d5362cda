"""Two texts compared for reading: changed lines among a little context, with the changed words marked."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq, not_
from typing import Literal, NamedTuple

from loreboard.model.nodefile import with_lf

CONTEXT = 2
MAX_LINES = 300
# Matching can be cubic. A longer or more repetitive stretch of changes is shown as replaced whole.
MAX_MATCHED = 150
MAX_EQUAL_PAIRS = 400
# How many lines of one comparison get their changed words marked.
MAX_MARKED_LINES = 10

_TOKEN = re.compile(r"\w+\s*|\W")


class Line(NamedTuple):
    kind: Literal["same", "removed", "added", "gap"]
    # Stretches of text, each with whether it is marked.
    parts: list[tuple[str, bool]]


def diff(before: str, after: str) -> list[Line]:
    old, new = with_lf(before).splitlines(), with_lf(after).splitlines()
    lines: list[Line] = []
    markable = MAX_MARKED_LINES
    for same, removed, added in _blocks(old, new):
        if not same and len(removed) == len(added) <= markable:
            markable -= len(added)
            lines += _marked(removed, added)
        elif not same:
            lines += [*_plain("removed", removed), *_plain("added", added)]
        elif len(added) > 2 * CONTEXT + 1:
            gap = _gap(f"{len(added) - 2 * CONTEXT} unchanged lines")
            lines += [*_plain("same", added[:CONTEXT]), gap, *_plain("same", added[-CONTEXT:])]
        else:
            lines += _plain("same", added)
    return lines if len(lines) <= MAX_LINES else [*lines[:MAX_LINES], _gap(f"{len(lines) - MAX_LINES} more lines")]


def _blocks(old: list[str], new: list[str]) -> Iterator[tuple[bool, list[str], list[str]]]:
    """Yield whether each stretch is the same in both, and what each has there."""
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    left, right = old[start : len(old) - end], new[start : len(new) - end]
    yield True, old[:start], new[:start]
    if max(len(left), len(right)) > MAX_MATCHED or _equal_pairs(left, right) > MAX_EQUAL_PAIRS:
        yield False, left, right
    else:
        for tag, a, b, c, d in SequenceMatcher(not_, left, right).get_opcodes():
            yield tag == "equal", left[a:b], right[c:d]
    yield True, old[len(old) - end :], new[len(new) - end :]


def _equal_pairs(old: list[str], new: list[str]) -> int:
    """Count the pairs of equal lines, except blank ones, which the matcher is told to skip."""
    counts = Counter(filter(None, new))
    return sum(counts[item] for item in old)


def _common_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def _marked(removed: list[str], added: list[str]) -> list[Line]:
    pairs = [list(_blocks(_TOKEN.findall(old), _TOKEN.findall(new))) for old, new in zip(removed, added, strict=True)]
    return [
        *(Line("removed", [("".join(old), not same) for same, old, _ in pair if old]) for pair in pairs),
        *(Line("added", [("".join(new), not same) for same, _, new in pair if new]) for pair in pairs),
    ]


def _plain(kind: Literal["same", "removed", "added"], texts: Sequence[str]) -> list[Line]:
    return [Line(kind, [(text, False)]) for text in texts]


def _gap(text: str) -> Line:
    return Line("gap", [(text, False)])
