"""Read the output of `gh issue list --json`: an array of issues, or several arrays one after another."""

import json
import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import BeforeValidator, Field, ValidationError

from loreboard.errors import Invalid
from loreboard.importers.issue_summary import issue_summary
from loreboard.importers.record import Link, ParsedSource, Problem, Record
from loreboard.importers.trackers import (
    Entry,
    Word,
    comment_heading,
    day,
    decoded,
    validation_problem,
    with_sections,
)
from loreboard.model.node import CHILD_OF

_GAP = re.compile(r"[\s\ufeff]*")
_MENTION = re.compile(r"(?<![\w&/#])#([1-9]\d{0,8})\b")
_DUPLICATE = re.compile(r"^duplicate of #([1-9]\d{0,8})\b", re.I | re.M)


class _Named(Entry):
    """A person, a label, a milestone or a type of issue."""

    login: str = ""
    name: str = ""
    title: str = ""
    due_on: str = ""

    def __str__(self) -> str:
        return self.login or self.name or self.title


Named = Annotated[_Named, BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given)]


class _Reference(Entry):
    number: int = Field(gt=0)
    url: str = ""

    @property
    def repository(self) -> str:
        return self.url.rsplit("/", 2)[0].lower()


# Related issues come as {"nodes": [...]}.
Related = Annotated[
    list[_Reference], BeforeValidator(lambda given: given.get("nodes") or [] if isinstance(given, dict) else given)
]


class _Comment(Entry):
    author: Named = _Named()
    body: str = ""
    created_at: str = ""


class _Issue(_Reference):
    title: str
    body: str = ""
    state: Word = ""
    state_reason: Word = ""
    closed: bool = False
    author: Named = _Named()
    labels: list[Named] = Field(default=[])
    assignees: list[Named] = Field(default=[])
    milestone: Named = _Named()
    issue_type: Named = _Named()
    comments: list[_Comment] = Field(default=[])
    created_at: str = ""
    closed_at: str = ""
    parent: _Reference | None = None
    sub_issues: Related = Field(default=[])
    blocked_by: Related = Field(default=[])
    blocking: Related = Field(default=[])


def read(name: str, content: bytes) -> ParsedSource:
    parsed = ParsedSource("gh")
    issues: dict[tuple[str, int], _Issue] = {}
    for place, given in enumerate(_entries(name, decoded(name, content)), 1):
        try:
            issue = _Issue.model_validate(given)
        except ValidationError as error:
            parsed.problems.append(validation_problem(f"{name}, entry {place}", error))
        else:
            # Pages overlap when an issue is opened between two requests.
            issues[issue.repository, issue.number] = issue
    if len({repository for repository, _ in issues} - {""}) > 1:
        raise Invalid(f"{name} holds issues of several repositories; import each with its own --project")
    if any(not issue.state and "closed" not in issue.model_fields_set for issue in issues.values()):
        parsed.problems.append(Problem(name, "issues without a state are taken as open; add state to --json", False))
    numbers = {str(number) for _, number in issues}
    parsed.records = [_record(parsed, f"{name} #{issue.number}", issue, numbers) for issue in issues.values()]
    return parsed


def _entries(name: str, text: str) -> Iterator[object]:
    decoder, end = json.JSONDecoder(), 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        try:
            page, end = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            raise Invalid(f"{name} is not the complete output of `gh issue list --json`: {error}") from None
        yield from page if isinstance(page, list) else [page]


def _status(issue: _Issue) -> str:
    if issue.state not in ("closed", "merged") and not issue.closed:
        return "open"
    return "abandoned" if issue.state_reason in ("not-planned", "duplicate") else "done"


def _record(parsed: ParsedSource, origin: str, issue: _Issue, numbers: set[str]) -> Record:
    key = str(issue.number)
    related = [*filter(None, [issue.parent]), *issue.sub_issues, *issue.blocked_by, *issue.blocking]
    foreign = dict.fromkeys(one.url for one in related if issue.url and one.repository not in ("", issue.repository))

    def keys(references: list[_Reference]) -> list[str]:
        return [str(one.number) for one in references if one.url not in foreign]

    parents = keys([issue.parent] if issue.parent else [])
    said = "\n".join([issue.body, *(comment.body for comment in issue.comments)])
    originals = _DUPLICATE.findall(said)[-1:] if _status(issue) != "open" else []
    mentioned = _MENTION.findall(said)
    links = [
        *(Link(other, "blocks", key) for other in keys(issue.blocked_by)),
        *(Link(key, "blocks", other) for other in keys(issue.blocking)),
        *(Link(other, CHILD_OF, key) for other in keys(issue.sub_issues)),
        *(Link(key, CHILD_OF, other) for other in parents),
        *(Link(key, "relates-to", other) for other in originals),
        # Any other number is most likely a pull request's.
        *(Link(key, "mentions", other) for other in mentioned if other in numbers),
    ]
    fields: dict[str, str | list[str]] = {
        "source_url": issue.url,
        "imported_from": issue.repository,
        "issue_type": str(issue.issue_type),
        "labels": list(map(str, issue.labels)),
        "milestone": str(issue.milestone),
        "milestone_due": day(parsed, origin, issue.milestone.due_on),
        "assignees": list(map(str, issue.assignees)),
        "opened_by": str(issue.author),
        # Go writes a time that is not set as the year 1.
        "closed": "" if issue.closed_at.startswith("0001") else day(parsed, origin, issue.closed_at),
        "close_reason": "" if _status(issue) == "open" else issue.state_reason.replace("-", " "),
        "parent": parents,
        "duplicate_of": originals,
        "related_urls": list(foreign),
    }
    comments = [
        (comment_heading(str(one.author), day(parsed, origin, one.created_at)), one.body) for one in issue.comments
    ]
    return Record(
        key,
        "task",
        issue.title,
        with_sections(issue.body, comments),
        origin,
        summary=issue_summary(issue.body) or issue.title,
        status=_status(issue),
        date=day(parsed, origin, issue.created_at),
        fields=fields,
        links=links,
        has_unresolved_links=not numbers.issuperset(mentioned),
    )
