"""Two texts compared for reading: changed lines among a little context, with the changed words marked."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from loreboard.model.diffs import blocks
from loreboard.model.nodefile import with_lf

CONTEXT = 2
MAX_LINES = 300
# A longer stretch of changes is shown as replaced whole.
MAX_MATCHED = 150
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
    for same, removed, added in blocks(old, new, MAX_MATCHED):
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


def _marked(removed: list[str], added: list[str]) -> list[Line]:
    words = zip(map(_TOKEN.findall, removed), map(_TOKEN.findall, added), strict=True)
    pairs = [list(blocks(old, new, MAX_MATCHED)) for old, new in words]
    return [
        *(Line("removed", [("".join(old), not same) for same, old, _ in pair if old]) for pair in pairs),
        *(Line("added", [("".join(new), not same) for same, _, new in pair if new]) for pair in pairs),
    ]


def _plain(kind: Literal["same", "removed", "added"], texts: Sequence[str]) -> list[Line]:
    return [Line(kind, [(text, False)]) for text in texts]


def _gap(text: str) -> Line:
    return Line("gap", [(text, False)])
