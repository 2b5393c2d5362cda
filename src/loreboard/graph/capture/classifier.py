"""Pick a node type and title for a captured text from its wording. This is the drafter when no model is set."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from loreboard.graph.capture.cues import CUES, LABELS, PERSONAL, PERSONAL_LABELS
from loreboard.graph.capture.wording import sentences, title_of
from loreboard.model.header import printable

MIN_EVIDENCE = 2
MIN_LEAD = 1
# The first sentence usually states the fact, and the others explain it.
LATER_SENTENCE = 0.7
_SENTENCES_READ = 8
_CHARS_READ = 400

_LABEL = re.compile(
    r"[\s#*>-]*(?:\[([\w -]{1,64})\]:?|([\w -]{1,64}?)(?:\([^)]{0,40}\))?\**[:：]\**(?!\S)|(TODO|FIXME))\s*"
)


class Classification(NamedTuple):
    # Empty if the wording does not decide it.
    type: str
    title: str
    # The types that the wording hints at, likeliest first.
    candidates: list[str]
    # Whether the text states its author's own taste. The type is then `note`.
    is_personal: bool = False


def classify(text: str, types: Collection[str], *, is_work: bool = False) -> Classification:
    """Choose one of `types` for a text. Pass `is_work` if it came with a deadline or blocks something."""
    label, named, rest = _labelled(text, types)
    parts = sentences(rest) or [printable(text)]
    title = title_of(parts[0])
    is_taste = label in PERSONAL_LABELS or PERSONAL.search(_lowered(parts[0]))
    if is_taste and "note" in types and named in ("", "note") and not is_work:
        return Classification("note", title, ["note"], is_personal=True)
    if named:
        return Classification(named, title, [named])
    evidence = _evidence(parts)
    if is_work:
        # Only what can be finished may block something, or fall due.
        evidence = Counter({"task": evidence["task"] + MIN_EVIDENCE, "issue": evidence["issue"] * 1.5})
    ranked = [(kind, score) for kind, score in evidence.most_common() if kind in types and score > 1]
    (best, top), (runner_up, second) = [*ranked, ("", 0), ("", 0)][:2]
    # A text that gives a fault and its fix is open work as either type.
    either_will_do = {best, runner_up} == {"task", "issue"}
    sure = top >= MIN_EVIDENCE and (either_will_do or top - second >= MIN_LEAD)
    return Classification(best if sure else "", title, [kind for kind, _ in ranked[:2]])


def _labelled(text: str, types: Collection[str]) -> tuple[str, str, str]:
    """Return the label that opens the text, the type that it names, and the text after it."""
    if found := _LABEL.match(text[:_CHARS_READ]):
        label = "-".join((found[1] or found[2] or found[3]).lower().split())
        kind = label if label in types else LABELS.get(label, "")
        if kind in types:
            return label, kind, text[found.end() :]
    return "", "", text


def _lowered(sentence: str) -> str:
    return sentence[:_CHARS_READ].lower().replace("’", "'")


def _evidence(parts: list[str]) -> Counter[str]:
    """Add up each type's cues. A cue counts once, and in full only in the first sentence."""
    lowered = [_lowered(part) for part in parts[:_SENTENCES_READ]]
    totals: dict[str, float] = {}
    for kind, cues in CUES.items():
        # A fault given as the reason for something is seldom what the text reports.
        first, *rest = [*lowered[0].split(" because ", 1), *lowered[1:]] if kind == "issue" else lowered
        stated = {cue: weight for weight, cue in cues if cue.search(first)}
        explained = [weight for weight, cue in cues if weight > 0 and cue not in stated and any(map(cue.search, rest))]
        totals[kind] = sum(stated.values()) + min(LATER_SENTENCE * sum(explained), MIN_EVIDENCE)
    return Counter(totals)
