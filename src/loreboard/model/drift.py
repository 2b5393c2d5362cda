"""Marks of drift, and the warnings that show them in a digest. It is light enough for hooks to import."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

GONE, REWRITTEN = "gone", "rewritten"
# In a checkout only: its branch has never had the path.
ABSENT = "absent"
# In place of a file's sketch, if there was no such file.
NO_FILE = "-"

_DETAIL_CHARS = 300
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
    """Return what ends a drifted node's line: the first mark, and the call that settles it."""
    if not marks:
        return ""
    detail = " ".join(marks[0].detail.replace("⚠", "(!)").split())[:_DETAIL_CHARS]
    more = f" (and {len(marks) - 1} more)" if len(marks) > 1 else ""
    if all(mark.reason == ABSENT for mark in marks):
        return f" ⚠ {detail}{more} — it may be on another branch; confirm_node with paths repoints this"
    return f" ⚠ {detail}{more} — if this still holds, confirm_node (paths repoints it); else supersede or retract it"


def with_warnings(text: str, marks: Marks) -> str:
    """Return a digest with a warning on the line of each node that has marks."""
    return _NODE.sub(lambda line: line[0] + warning(marks.get(line[1], ())), text) if marks else text
