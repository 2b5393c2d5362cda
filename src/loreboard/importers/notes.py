"""Read a folder of Markdown notes: an Obsidian vault, a basic-memory project or plain documents."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from loreboard.importers import adr
from loreboard.importers.decision_status import PARTLY, DecisionStatus, Stage, decision_status_of
from loreboard.importers.document import (
    Document,
    date_in,
    load,
    names_in,
    paths_in,
    source_url,
    stated_date,
    summary_of,
    tags_in,
)
from loreboard.importers.frontmatter import label
from loreboard.importers.record import ParsedSource, Problem, Record
from loreboard.importers.relations import MENTIONS, RELATES, Entry, Relation, link_up, relation_of
from loreboard.importers.wikilinks import Pages, Reference, references

_NOT_A_RECORD = "skipped: a note must be a .md file, and this is no decision record"
_DATES = ("date", "created", "created at", "date created", "creation date", "created date", "start date")
_USED = {"title", "type", "status", "tags", "tag", "labels", "milestone", "assignee", "assignees", "permalink"}
_USED |= {"aliases", "alias", "source url"}

_TYPES = {"decision": "decision", "adr": "decision", "task": "task", "todo": "task", "issue": "issue", "bug": "issue"}
_TYPES |= {"question": "question"}
_OPEN = ("open", "todo", "to do", "backlog", "new", "ready", "not started", "blocked")
_ACTIVE = ("active", "in progress", "doing", "started", "wip")
_DONE = ("done", "closed", "complete", "completed", "resolved", "fixed", "answered")
_DROPPED = ("abandoned", "cancelled", "canceled", "dropped", "wontfix")
_WORK_STATUSES = {
    kind: {word: status for words, status in zip((_OPEN, _ACTIVE, _DONE, _DROPPED), row, strict=True) for word in words}
    for kind, row in {
        "task": ("open", "active", "done", "abandoned"),
        "issue": ("open", "active", "resolved", "resolved"),
        "question": ("open", "open", "answered", "answered"),
    }.items()
}

# A tag has a character that is no digit. `#12` is a ticket, and `#fff000` a colour.
_TAG = re.compile(r"(?<!\S)#(?!\d+\b|(?=[a-f]*\d)[\da-f]{6}\b)(\w[\w/-]*)")
_OBSERVATION = re.compile(r"\[(?![xX]\])[^\W\d][\w -]{0,40}\] +(?=\S)")
_RELATION_NAME = re.compile(r"[a-z]+(?:_[a-z]+)+")


def read(files: Mapping[str, bytes], place: str = "") -> ParsedSource:
    parsed = ParsedSource("note")
    documents = load(files, parsed.problems)
    records = adr.among(documents)
    unread = {one.path for one in documents if not one.path.lower().endswith(".md")} - {one.path for one in records}
    parsed.problems += [Problem(path, _NOT_A_RECORD, False) for path in sorted(unread)]
    documents = [one for one in documents if one.path not in unread]
    pages = Pages(documents)
    decisions = adr.entries(records, pages, parsed.problems, place)
    entries = {one.path: decisions.get(one.path) or _entry(one, pages, parsed.problems, place) for one in documents}
    # Names that differ only in letter case need their exact paths to tell them apart.
    uses = Counter(entry.record.key for entry in entries.values())
    for path, entry in entries.items():
        if uses[entry.record.key] > 1 and path not in decisions:
            entry.record.key = path
    parsed.records = link_up(entries, pages)
    parsed.problems += pages.problems()
    return parsed


def _entry(document: Document, pages: Pages, problems: list[Problem], place: str) -> Entry:
    kind, status, decision_status = _type_and_status(document)
    title = document.title or document.stem
    lines = [(line, block.is_item) for block in document.blocks for line in block.lines()]
    inline_tags = [
        tag for line, _ in lines if "#" in line for tag in _TAG.findall(re.sub(r"\[\[[^\[\]]*+\]\]", "", line))
    ]
    fields: dict[str, str | list[str]] = {
        "source_type": document.value("type"),
        "source_status": document.value("status"),
        "tags": tags_in([*document.values("tags", "tag"), *inline_tags]),
        "labels": tags_in(document.values("labels")),
        "paths": paths_in(document),
        "milestone": document.value("milestone"),
        "assignees": names_in(document.values("assignees", "assignee")),
        "aliases": document.values("aliases", "alias"),
        "permalink": document.value("permalink"),
        "source_file": place and posixpath.normpath(posixpath.join(place, document.path)),
        "source_url": source_url(document),
    }
    date = stated_date(document.value(*_DATES), document.path, problems)
    record = Record(
        key=document.path.rpartition(".")[0].casefold(),
        type=kind,
        title=decision_status.titled(title),
        body=document.body(_USED | {"date"} if date else _USED),
        origin=document.path,
        summary=decision_status.qualify(document.value("summary", "description") or _summary(document) or title),
        status=status,
        date=date or date_in(document.stem),
        fields={name: value for name, value in fields.items() if value},
    )
    stated = [
        (relation, path)
        for relation, link in _links(document, lines)
        if (path := pages.one(pages.find(link, document), link.target, document))
    ]
    return Entry(record, decision_status, stated)


def _type_and_status(document: Document) -> tuple[str, str, DecisionStatus]:
    """Return a note's type and status. It is an artifact unless marked as a decision, or as work in a known state."""
    kind, written = _TYPES.get(label(document.value("type")), ""), document.values("status")
    if kind in _WORK_STATUSES and (status := _WORK_STATUSES[kind].get(label(document.value("status")))):
        return kind, status, DecisionStatus()
    decision_status = decision_status_of(written)
    if kind == "decision":
        return kind, decision_status.status, decision_status
    if decision_status.stage < Stage.REJECTED:
        return "artifact", "", DecisionStatus()
    return "artifact", decision_status.status, decision_status


def _summary(document: Document) -> str:
    """Return a note's summary. An observation, `- [category] text #tag`, gives its text; a relation is skipped."""
    return summary_of(
        block._replace(text=_TAG.sub("", block.text[found.end() :])) if found else block
        for block in document.blocks
        if not (block.is_item and block.text.endswith("]]") and _relation(block.text.partition("[[")[0], True))
        for found in [block.is_item and _OBSERVATION.match(block.text)]
    )


def _links(document: Document, lines: list[tuple[str, bool]]) -> Iterator[tuple[Relation, Reference]]:
    for key, values in document.properties.items():
        for value in values:
            found = list(references(value, document))
            if (relation := relation_of(key)) and not found and "://" not in value:
                found = [Reference(0, 0, value, value, True)]
            yield from ((relation or RELATES, link) for link in found)
    for line, is_item in lines:
        done, relation = 0, None
        for link in references(line, document) if "[" in line else ():
            before = line[done : link.start]
            if not done:
                relation = _relation(before, is_item)
            elif label(before) not in ("", "and"):
                relation = None
            done = link.end
            yield RELATES if relation and PARTLY.search(line[done : done + 40]) else relation or MENTIONS, link


def _relation(before: str, is_item: bool) -> Relation | None:
    """Read `- relation_type [[Target]]` and Dataview's `relation:: [[Target]]`. The name must open the line."""
    if len(before) > 60 or (not is_item and ":" not in before and not before.lower().startswith("super")):
        return None
    return relation_of(before) or (RELATES if _RELATION_NAME.fullmatch(before.strip(" :")) else None)
