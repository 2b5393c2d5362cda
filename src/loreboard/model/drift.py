"""Marks of drift, and the warnings that show them in a digest. It is light enough for hooks to import."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

GONE, REWRITTEN = "gone", "rewritten"
# In a checkout only: its branch has never had the path.
ABSENT = "absent"
# What a decision assumes of a card is false, or cannot be told.
BROKEN, UNKNOWN = "broken", "unknown"
# In place of a file's sketch, if there was no such file.
NO_FILE = "-"

_DETAIL_CHARS = 400
_WORDS_CHARS = 200
_FIGURE = re.compile(r'(?<=", which is now FALSE): [^⚠]*')
# A node's line in a digest, or its heading in a full one.
_NODE = re.compile(r"^(?:- \*\*|# |### )([a-z0-9][a-z0-9-]*) — .*", re.MULTILINE)


class Mark(NamedTuple):
    """A sign that a node may no longer hold."""

    reason: str
    # A clause for people, such as "billing/fares.py is gone from this checkout".
    detail: str
    # Which of the node's paths it is about, if any.
    path: str = ""


Marks = Mapping[str, Sequence[Mark]]


def warning(marks: Sequence[Mark]) -> str:
    """Return what ends a drifted node's line: its assumption, the first mark on its files, and the call to settle."""
    on_files = [mark for mark in marks if mark.reason not in (BROKEN, UNKNOWN)]
    shown = [*(mark for mark in marks if mark not in on_files), *on_files[:1]]
    text = "".join(f" ⚠ {' '.join(mark.detail.replace('⚠', '(!)').split())[:_DETAIL_CHARS]}" for mark in shown)
    text += f" (and {len(on_files) - 1} more)" if len(on_files) > 1 else ""
    reasons = {mark.reason for mark in marks} - {UNKNOWN}
    if not reasons:
        return text
    if reasons == {ABSENT}:
        return f"{text} — it may be on another branch; confirm_node with paths repoints this"
    repointing = " (paths repoints it)" if on_files else ""
    return f"{text} — if this still holds, confirm_node{repointing}; else supersede or retract it"


def assumption_mark(state: str, words: str, detail: str) -> Mark | None:
    """Return the mark of an assumption that is broken or unknown. Its words cannot end their quotation."""
    if state not in (BROKEN, UNKNOWN):
        return None
    verdict = "which is now FALSE" if state == BROKEN else "which is unknown"
    quotation = words[:_WORDS_CHARS].replace('"', "'")
    return Mark(state, f'Assumes "{quotation}", {verdict}' + (f": {detail}" if detail else ""))


def without_figure(line: str) -> str:
    """Return a digest line without the figure of its broken assumption, which may change at any moment."""
    return _FIGURE.sub("", line)


def with_warnings(text: str, marks: Marks) -> str:
    """Return a digest with a warning on the line of each node that has marks."""
    return _NODE.sub(lambda line: line[0] + warning(marks.get(line[1], ())), text) if marks else text
