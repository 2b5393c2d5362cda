"""Read the `issues.jsonl` that beads exports: one issue or memory on each line."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from pydantic import Field, ValidationError

from loreboard.importers.decision_status import DecisionStatus, Stage, decision_status_of
from loreboard.importers.header import opening
from loreboard.importers.record import Link, ParsedSource, Problem, Record
from loreboard.importers.trackers import (
    Entry,
    Word,
    comment_heading,
    day,
    decoded,
    instant,
    validation_problem,
    with_sections,
)
from loreboard.model.node import CHILD_OF, ON_HOLD, SOURCE_UPDATED

_STATUSES = {"open": "open", "in-progress": "active", "hooked": "active", "closed": "done"}
_PRIORITIES = {"0": "p1", "1": "p2", "2": "p3"}
# `depends_on_id` is the source of these edges: the blocker, or the newer issue.
_FROM_OTHER = {"blocks": "blocks", "conditional-blocks": "blocks", "waits-for": "blocks", "supersedes": "supersedes"}
_TO_OTHER = {"parent-child": CHILD_OF, "discovered-from": "derived-from", "caused-by": "triggered-by"}
_AS_FIELDS = {"parent-child": "parent", "duplicates": "duplicate_of"}
# These run beads' own agents. `bd ready` never offers one.
_MACHINERY = frozenset({"agent", "role", "rig", "message", "event", "merge-request", "convoy", "slot"})
# Nor these, but other work waits for them.
_NOT_TO_START = frozenset({"gate", "molecule"})
_OF_WORK = (ON_HOLD, "priority", "priority_by", "needed_by", "wake")
_LEFT_OUT = "An ephemeral or agent record, which beads keeps for its own use."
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
    updated_at: str = ""
    closed_at: str = ""
    close_reason: str = ""
    due_at: str = ""
    defer_until: str = ""
    pinned: bool = False
    ephemeral: bool = False
    # An earlier name for `ephemeral`.
    wisp: bool = False
    is_template: bool = False
    # Older versions have these two in place of dependencies.
    duplicate_of: str = ""
    superseded_by: str = ""
    comments: list[_Comment] = Field(default=[])
    dependencies: list[_Dependency] = Field(default=[])


class _Line(Entry):
    type: Word = "issue"
    id: str = ""
    status: Word = ""
    updated_at: str = ""


def read(name: str, content: bytes) -> ParsedSource:
    parsed = ParsedSource("bd")
    for origin, line, given in _latest(parsed, _entries(parsed, name, decoded(name, content))):
        try:
            _read_line(parsed, origin, line, given)
        except ValidationError as error:
            parsed.problems.append(validation_problem(origin, error))
    _unlink_left_out(parsed)
    _unblock_decided(parsed)
    return parsed


def _latest(parsed: ParsedSource, entries: Iterable[tuple[str, object]]) -> Iterable[tuple[str, _Line, object]]:
    """Return one line for each id. A merge can leave several, of which the one that was updated last counts."""
    latest: dict[str, tuple[str, _Line, object]] = {}
    for origin, given in entries:
        try:
            line = _Line.model_validate(given)
        except ValidationError as error:
            parsed.problems.append(validation_problem(origin, error))
            continue
        key = line.id or origin
        if key not in latest or instant(line.updated_at) >= instant(latest[key][1].updated_at):
            latest[key] = origin, line, given
    return latest.values()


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


def _read_line(parsed: ParsedSource, origin: str, line: _Line, given: object) -> None:
    if line.type == "memory":
        memory = _Memory.model_validate(given)
        parsed.records.append(Record(f"memory/{memory.key}", "note", memory.key, memory.value, origin))
    elif line.status != "tombstone":
        issue = _Issue.model_validate(given)
        if _is_machinery(issue):
            parsed.left_out.append(_left_out(origin, issue))
        else:
            record = _record(parsed, origin, issue)
            parsed.records.append(_as_decision(record, issue) if issue.issue_type == "decision" else record)


def _is_machinery(issue: _Issue) -> bool:
    kinds = {issue.issue_type, *(label.removeprefix("gt:") for label in issue.labels if label.startswith("gt:"))}
    return issue.ephemeral or issue.wisp or not _MACHINERY.isdisjoint(kinds)


def _left_out(origin: str, issue: _Issue) -> Record:
    """Return a record that takes an issue out of the queue, if an earlier import put it there."""
    fields: dict[str, str | list[str]] = {"source_id": issue.id, "source_status": issue.status}
    return Record(issue.id, "task", issue.title, _LEFT_OUT, origin, status="abandoned", fields=fields)


def _unlink_left_out(parsed: ParsedSource) -> None:
    """Drop the links to what is left out, and say how much that is. Work that waits for any of it goes on hold."""
    left_out = {record.key: record.fields["source_status"] for record in parsed.left_out}
    if not left_out:
        return
    for record in parsed.records:
        for source, kind, _ in record.links:
            if kind == "blocks" and record.status == "open" and left_out.get(source, "closed") != "closed":
                record.fields[ON_HOLD] = record.fields.get(ON_HOLD) or f"waits for {source}"
        record.links = [link for link in record.links if link.source not in left_out and link.target not in left_out]
    cause = f"ephemeral and agent records are not the team's work, and are left out: {len(left_out)}"
    parsed.problems.insert(0, Problem("beads", cause, False))


def _hold(issue: _Issue) -> str:
    """Return why beads would not offer an open issue, or ""."""
    if issue.status not in _STATUSES:
        return issue.status
    if issue.status == "open" and (issue.pinned or issue.is_template):
        return "pinned" if issue.pinned else "template"
    return issue.issue_type if issue.status == "open" and issue.issue_type in _NOT_TO_START else ""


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
        SOURCE_UPDATED: instant(issue.updated_at),
        ON_HOLD: _hold(issue),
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


def _as_decision(task: Record, issue: _Issue) -> Record:
    """Return an issue's record as a decision. To beads, an open one is in force, and a closed one no longer is."""
    stage = Stage.ACCEPTED if issue.status in ("open", "pinned") else Stage.PROPOSED
    if issue.status == "closed":
        stated = decision_status_of([issue.close_reason]).stage
        stage = stated if stated >= Stage.ACCEPTED else Stage.DEPRECATED
    if issue.status == "closed" and any(link.type == "supersedes" for link in task.links):
        stage = Stage.SUPERSEDED
    standing = DecisionStatus(stage, issue.status)
    return replace(
        task,
        type="decision",
        title=standing.titled(task.title),
        summary=standing.qualify(opening(issue.description) or task.title),
        status=standing.status,
        fields={name: value for name, value in task.fields.items() if name not in _OF_WORK}
        | {"source_status": issue.status},
    )


def _unblock_decided(parsed: ParsedSource) -> None:
    """Loosen the `blocks` links of closed decisions. One in force stays live here, and would block for ever."""
    closed = {one.key for one in parsed.records if one.type == "decision" and one.fields["source_status"] == "closed"}
    for record in parsed.records:
        record.links = [
            link._replace(type="relates-to") if link.type == "blocks" and link.source in closed else link
            for link in record.links
        ]


def _link(key: str, kind: str, other: str) -> Link:
    if kind in _FROM_OTHER:
        return Link(other, _FROM_OTHER[kind], key)
    return Link(key, _TO_OTHER.get(kind, "relates-to"), other)
