"""Pick a node type and title for a captured text from its wording. This is the drafter when no model is set."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from loreboard.graph.capture.cues import CHATTER, CUES, LABELS, PERSONAL, PERSONAL_LABELS
from loreboard.graph.capture.wording import sentences, title_of
from loreboard.graph.schemas import NodeType
from loreboard.model.header import printable

MIN_EVIDENCE = 2
# Facts and gotchas tell of failures too, so a bug needs more.
MIN_ISSUE_EVIDENCE = 3
MIN_LEAD = 1
# The first sentence usually states the fact, and the others explain it.
LATER_SENTENCE = 0.7
_SENTENCES_READ = 8
_CHARS_READ = 400
_MIN_STATEMENT_WORDS = 3
# Scripts without spaces count by the character.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|\w[^\s\u0e00-\u0eff\u3040-\u9fff]*")

_CLAUSE_END = re.compile(r" because |, (?:so|since|which) |[;:] | [—–] ")
_LABEL = re.compile(
    r"[\s#*>-]*(?:\[([\w -]{1,64})\]:?|([\w -]{1,64}?)(?:\([^)]{0,40}\))?\**[:：]\**(?!\S)|(TODO|FIXME))\s*"
)


class Classification(NamedTuple):
    # Empty if the text is no statement, or if it is a plain one and the graph takes no notes.
    type: str
    title: str
    # The types that the wording hints at, likeliest first.
    candidates: list[str]
    # Whether the text states its author's own taste. The type is then `note`.
    is_personal: bool = False


def classify(text: str, types: Mapping[str, NodeType], *, is_work: bool = False) -> Classification:
    """Choose one of `types` for a text. Pass `is_work` if it came with a deadline or blocks something."""
    label, named, rest = _labelled(text, types)
    parts = sentences(rest) or [printable(text)]
    title, opening = title_of(parts[0]), _lowered(parts[0])
    # Only what can be finished may block something, or fall due.
    may_be_note = takes_notes(types) and not is_work
    if may_be_note and named in ("", "note") and (label in PERSONAL_LABELS or PERSONAL.search(opening)):
        return Classification("note", title, ["note"], is_personal=True)
    if named and not (named == "note" and is_work):
        return Classification(named, title, [named])
    evidence = _evidence(parts)
    if is_work:
        evidence = Counter({"task": evidence["task"] + MIN_EVIDENCE, "issue": evidence["issue"] * 1.5})
    kind, candidates = _likeliest(evidence, types)
    if kind in ("", "note"):
        kind = "note" if may_be_note and _is_statement(parts) else ""
    return Classification(kind, title, candidates)


def takes_notes(types: Mapping[str, NodeType]) -> bool:
    """Return whether plain statements may become notes. A team's own `note` type may be work, or not capturable."""
    return "note" in types and not types["note"].queueable


def _likeliest(evidence: Counter[str], types: Collection[str]) -> tuple[str, list[str]]:
    """Return the type that the evidence settles on, or "", and the two likeliest."""
    ranked = [(kind, score) for kind, score in evidence.most_common() if kind in types and score > 1]
    settling = [(kind, score) for kind, score in ranked if kind != "issue" or score >= MIN_ISSUE_EVIDENCE]
    (best, top), (runner_up, second) = [*settling, ("", 0), ("", 0)][:2]
    # A text that gives a fault and its fix is open work as either type.
    either_will_do = {best, runner_up} == {"task", "issue"}
    sure = top >= MIN_EVIDENCE and (either_will_do or top - second >= MIN_LEAD)
    return best if sure else "", [kind for kind, _ in ranked[:2]]


def _is_statement(parts: list[str]) -> bool:
    """Return whether a text says something, unlike a stray word, a greeting or a short question."""
    said = [part for part in map(_lowered, parts[:_SENTENCES_READ]) if not CHATTER.search(part)]
    return len(_WORD.findall(" ".join(said))) >= _MIN_STATEMENT_WORDS


def _labelled(text: str, types: Mapping[str, NodeType]) -> tuple[str, str, str]:
    """Return the label that opens the text, the type that it names, and the text after it."""
    if found := _LABEL.match(text[:_CHARS_READ]):
        label = "-".join((found[1] or found[2] or found[3]).lower().split())
        kind = label if label in types else LABELS.get(label, "")
        if kind in types and (kind != "note" or label == "note" or takes_notes(types)):
            return label, kind, text[found.end() :]
    return "", "", text


def _lowered(sentence: str) -> str:
    return sentence[:_CHARS_READ].lower().replace("’", "'")


def _evidence(parts: list[str]) -> Counter[str]:
    """Add up each type's cues. A cue counts once, and in full only in the first sentence."""
    lowered = [_lowered(part) for part in parts[:_SENTENCES_READ]]
    totals: dict[str, float] = {}
    for kind, cues in CUES.items():
        # A fault given as the reason for something, or as its result, is seldom what the text reports.
        first, *rest = [*_CLAUSE_END.split(lowered[0], 1), *lowered[1:]] if kind == "issue" else lowered
        if kind in ("task", "norm"):
            # After a statement, an order is advice: "The cache is shared. Add a prefix."
            rest = [f"… {part}" for part in rest]
        stated = {cue: weight for weight, cue in cues if cue.search(first)}
        explained = [weight for weight, cue in cues if weight > 0 and cue not in stated and any(map(cue.search, rest))]
        totals[kind] = sum(stated.values()) + min(LATER_SENTENCE * sum(explained), MIN_EVIDENCE)
    return Counter(totals)
