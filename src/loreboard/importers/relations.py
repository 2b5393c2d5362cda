"""Map the words that people put before a link to edge types, and link the records."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from loreboard.importers.decision_status import SUPERSEDE, DecisionStatus
from loreboard.importers.frontmatter import label
from loreboard.importers.record import Link, Record
from loreboard.importers.wikilinks import Pages


class Relation(NamedTuple):
    type: str
    # Whether the edge runs from the linked file to the one that states it.
    is_inverse: bool = False


MENTIONS, RELATES = Relation("mentions"), Relation("relates-to")
# One of two records supersedes a part of the other. No edge type says so, and the rest is still in force.
IN_PART = Relation("supersedes-part")

_PHRASES = {
    Relation("supersedes", True): f"(?:{SUPERSEDE}d|replaced|obsoleted|deprecated) (?:by|with|in favou?r of)"
    f"|{SUPERSEDE}dby|ersetzt durch|remplacée? par|reemplazad[oa] por|substituíd[oa] por",
    Relation("supersedes"): f"{SUPERSEDE}s|replaces|obsoletes|deprecates|remplace",
    Relation("derived-from", True): "(?:amended|extended|refined|clarified|updated|implemented) by",
    Relation("derived-from"): "amends|extends|refines|clarifies|updates|implements|continues|builds on|based on"
    "|derive[ds] from|inspired by",
    Relation("blocks", True): "blocked by|depends on|requires",
    Relation("blocks"): "blocks|required by",
    Relation("constrained-by"): "constrained by",
    Relation("constrained-by", True): "constrains",
    Relation("governed-by"): "governed by",
    Relation("decided-in"): "decided in",
    Relation("triggered-by"): "triggered by|caused by",
    Relation("resolves"): "resolves|fixes",
    Relation("resolves", True): "resolved by|fixed by",
    Relation("answers"): "answers",
    Relation("answers", True): "answered by",
    MENTIONS: "mentions|links to",
    RELATES: "relate[ds](?: to| adrs?| decisions?)?|see also|part of",
}
PHRASE = "|".join(_PHRASES.values())
_PATTERNS = {relation: re.compile(phrases) for relation, phrases in _PHRASES.items()}
_WORK = ("task", "issue", "question")


def relation_of(words: str) -> Relation | None:
    words = label(words)
    return next((relation for relation, pattern in _PATTERNS.items() if pattern.fullmatch(words)), None)


class Entry(NamedTuple):
    """A file's record, with what it says of other files, by their paths."""

    record: Record
    decision_status: DecisionStatus
    stated: list[tuple[Relation, str]]


def link_up(entries: dict[str, Entry], pages: Pages) -> list[Record]:
    """Turn what each file states into links, each made once. A mention adds nothing to a typed edge."""
    made: dict[Link, Record] = {}
    in_part = {
        frozenset((path, other)) for path in entries for relation, other in entries[path].stated if relation == IN_PART
    }
    for path, entry in entries.items():
        entry.record.has_unresolved_links = pages.has_unresolved_links(path)
        for link in _links(path, entries, in_part):
            made.setdefault(link, entry.record)
    typed = {frozenset((link.source, link.target)) for link in made if link.type != "mentions"}
    for link, record in made.items():
        if link.type != "mentions" or frozenset((link.source, link.target)) not in typed:
            record.links.append(link)
    return [entry.record for entry in entries.values()]


def _links(own_path: str, entries: dict[str, Entry], in_part: set[frozenset[str]]) -> Iterable[Link]:
    entry = entries[own_path]
    for relation, path in entry.stated:
        other = entries.get(path)
        if other and other is not entry:
            source, target = (other, entry) if relation.is_inverse else (entry, other)
            is_in_part = frozenset((own_path, path)) in in_part
            kind = relation.type if _holds(relation, source, target, is_in_part) else "relates-to"
            yield Link(source.record.key, kind, target.record.key)


def _holds(relation: Relation, source: Entry, target: Entry, is_in_part: bool) -> bool:
    if relation == IN_PART:
        return False
    if relation.type == "blocks":
        # A document is never finished, so it would block for ever.
        return source.record.type in _WORK and target.record.type in _WORK
    if relation.type == "supersedes":
        # A proposal replaces nothing yet, nor does a change to one part, unless the older file agrees that it has.
        return (source.decision_status.took_effect and not is_in_part) or target.record.status == "superseded"
    if relation.type in ("resolves", "answers"):
        return source.decision_status.took_effect and source.record.type not in _WORK
    return True
