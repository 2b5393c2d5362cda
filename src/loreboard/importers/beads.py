"""Read the `issues.jsonl` that beads exports: one issue or memory on each line."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from pydantic import Field, ValidationError

from loreboard.importers.record import Link, ParsedSource, Problem, Record
from loreboard.importers.trackers import Entry, Word, comment_heading, day, decoded, validation_problem, with_sections

_STATUSES = {"open": "open", "in-progress": "active", "hooked": "active", "closed": "done"}
_PRIORITIES = {"0": "p1", "1": "p2", "2": "p3"}
# `depends_on_id` is the source of these edges: the blocker, or the newer issue.
_FROM_OTHER = {"blocks": "blocks", "conditional-blocks": "blocks", "waits-for": "blocks", "supersedes": "supersedes"}
_TO_OTHER = {"parent-child": "derived-from", "discovered-from": "derived-from", "caused-by": "triggered-by"}
_AS_FIELDS = {"parent-child": "parent", "duplicates": "duplicate_of"}
_NOT_DONE = re.compile(r"\W*(?:won.?t.?(?:fix|do)|not.planned|duplicate|cancell?ed|abandoned|obsolete)\b", re.I)


class _Dependency(Entry):
    depends_on_id: str = Field(min_length=1)
    type: Word = "blocks"


class _Comment(Entry):
    author: str = ""
    text: str = ""
    created_at: str = ""


class _Memory(Entry):
    key: str = Field(min_length=1)
    value: str


class _Issue(Entry):
    id: str = Field(min_length=1)
    title: str
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    notes: str = ""
    status: Word = "open"
    priority: Word = ""
    issue_type: Word = ""
    assignee: str = ""
    created_by: str = ""
    labels: list[str] = Field(default=[])
    external_ref: str = ""
    created_at: str = ""
    closed_at: str = ""
    close_reason: str = ""
    due_at: str = ""
    defer_until: str = ""
    # Older versions have these two in place of dependencies.
    duplicate_of: str = ""
    superseded_by: str = ""
    comments: list[_Comment] = Field(default=[])
    dependencies: list[_Dependency] = Field(default=[])


class _Line(Entry):
    type: Word = "issue"
    status: Word = ""


def read(name: str, content: bytes) -> ParsedSource:
    parsed = ParsedSource("bd")
    for origin, given in _entries(parsed, name, decoded(name, content)):
        try:
            _read_line(parsed, origin, given)
        except ValidationError as error:
            parsed.problems.append(validation_problem(origin, error))
    return parsed


def _entries(parsed: ParsedSource, name: str, text: str) -> Iterator[tuple[str, object]]:
    # `bd list --json` prints the same objects as one array.
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith("["):
            yield from ((f"{name}, entry {place}", given) for place, given in enumerate(json.loads(text), 1))
            return
    # Not `splitlines`, which also cuts at characters that JSON allows in a string.
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        try:
            if line.strip():
                yield f"{name}:{number}", json.loads(line.lstrip("\ufeff"))
        except (ValueError, RecursionError) as error:
            cause = f"not a line of JSON: {getattr(error, 'msg', error)}"
            parsed.problems.append(Problem(f"{name}:{number}", cause, True))


def _read_line(parsed: ParsedSource, origin: str, given: object) -> None:
    line = _Line.model_validate(given)
    if line.type == "memory":
        memory = _Memory.model_validate(given)
        parsed.records.append(Record(f"memory/{memory.key}", "artifact", memory.key, memory.value, origin))
    elif line.status != "tombstone":
        parsed.records.append(_record(parsed, origin, _Issue.model_validate(given)))


def _record(parsed: ParsedSource, origin: str, issue: _Issue) -> Record:
    stated = [(one.type, one.depends_on_id) for one in issue.dependencies]
    stated += [pair for pair in (("duplicates", issue.duplicate_of), ("supersedes", issue.superseded_by)) if pair[1]]
    status = _STATUSES.get(issue.status, "open")
    is_replaced = any(kind in ("duplicates", "supersedes") for kind, _ in stated)
    if status == "done" and (is_replaced or _NOT_DONE.match(issue.close_reason)):
        status = "abandoned"
    rank = issue.priority.removeprefix("p").removesuffix(".0")
    priority = _PRIORITIES.get(rank, "")
    fields: dict[str, str | list[str]] = {
        "source_id": issue.id,
        "source_url" if "://" in issue.external_ref else "external_ref": issue.external_ref,
        "source_status": "" if issue.status in _STATUSES else issue.status,
        "source_priority": rank,
        "priority": priority,
        "priority_by": priority and "beads",
        "issue_type": issue.issue_type,
        "labels": issue.labels,
        "assignees": issue.assignee,
        "opened_by": issue.created_by,
        "closed": day(parsed, origin, issue.closed_at),
        "needed_by": day(parsed, origin, issue.due_at),
        "wake": day(parsed, origin, issue.defer_until),
        **{name: [other for kind, other in stated if kind == wanted] for wanted, name in _AS_FIELDS.items()},
    }
    sections = [
        ("Design", issue.design),
        ("Acceptance criteria", issue.acceptance_criteria),
        ("Notes", issue.notes),
        ("Close reason", issue.close_reason),
        *((comment_heading(one.author, day(parsed, origin, one.created_at)), one.text) for one in issue.comments),
    ]
    return Record(
        issue.id,
        "task",
        issue.title,
        with_sections(issue.description, sections),
        origin,
        summary="" if issue.description.strip() else issue.title,
        status=status,
        date=day(parsed, origin, issue.created_at),
        fields=fields,
        links=[_link(issue.id, kind, other) for kind, other in stated],
    )


def _link(key: str, kind: str, other: str) -> Link:
    if kind in _FROM_OTHER:
        return Link(other, _FROM_OTHER[kind], key)
    return Link(key, _TO_OTHER.get(kind, "relates-to"), other)
