"""Read a Backlog.md folder: its tasks, drafts and decisions, each a Markdown file."""

import posixpath
import re
from collections.abc import Mapping

from loreboard.importers import adr, frontmatter
from loreboard.importers.document import Document, load, summary_of
from loreboard.importers.frontmatter import label
from loreboard.importers.markdown import blocks
from loreboard.importers.record import Link, ParsedSource, Problem, Record
from loreboard.importers.trackers import day, instant
from loreboard.model.node import CHILD_OF, ON_HOLD, SOURCE_UPDATED

# Backlog.md gives an archived task's number to the next new one, so the archive comes last.
TASK_FOLDERS = ("tasks", "completed", "drafts", "archive/tasks", "archive/drafts")
_DEFAULT_STATUSES = ["To Do", "In Progress", "Done"]
_PRIORITIES = {"high": "p1", "medium": "p2", "low": "p3"}
_ID = re.compile(r"(?:([a-z][\w-]*)-)?(\d{1,9}(?:\.\d{1,9})*)", re.IGNORECASE)
# What Backlog.md puts around a section, to find it again.
_MARKER = re.compile(r"^<!-- [A-Z_:]+:(?:BEGIN|END) -->\n?", re.MULTILINE)
# The meaning of a status's usual names. Any other takes its meaning from its place on the board.
_MEANINGS = {
    "abandoned": re.compile(r"won ?t (?:do|fix)|cancell?ed|abandoned|rejected|dropped|duplicate|obsolete|archived"),
    "done": re.compile(r"done|completed?|closed|finished|shipped|released|resolved"),
    "held": re.compile(r"draft|blocked|on hold|deferred|postponed|paused|icebox|someday|waiting(?: .*)?"),
    "open": re.compile(r"to ?do|open|new|backlog|ready|planned|(?:up )?next|ready (?:for dev\w*|to start)"),
    "active": re.compile(r"in progress|doing|wip|(?:in )?(?:review|testing)"),
}


def read(files: Mapping[str, bytes], place: str, config: str) -> ParsedSource:
    """Parse a backlog. `place` is its folder's path from the repository's root, and `config` its YAML settings."""
    parsed = ParsedSource("backlog")
    settings = settings_in(config)
    documents = load(_within(files, *TASK_FOLDERS), parsed.problems)
    documents.sort(key=lambda document: TASK_FOLDERS.index(document.folder))
    milestones = {one.value("id"): one.title for one in load(_within(files, "milestones", "archive/milestones"), [])}
    keys: set[str] = set()
    for document in documents:
        key = _key(document.value("id"))
        if not key:
            if document.stem.lower() != "readme":
                parsed.problems.append(Problem(document.path, "skipped: it has no task id, such as task-1", False))
            continue
        if key in keys:
            key = f"{key}-{label(document.title).replace(' ', '-')}"
            if not document.folder.startswith("archive/"):
                cause = f"another task has the id {document.value('id')}, and links to that id lead there"
                parsed.problems.append(Problem(document.path, cause, False))
        keys.add(key)
        record = _task(parsed, document, key, settings)
        record.fields["milestone"] = milestones.get(document.value("milestone")) or document.value("milestone")
        record.fields["source_file"] = place and posixpath.normpath(posixpath.join(place, document.path))
        # Backlog.md moves a file between its folders.
        folders = dict.fromkeys((document.folder, *TASK_FOLDERS))
        record.note_paths = tuple(posixpath.normpath(posixpath.join(place, one, document.stem)) for one in folders)
        parsed.records.append(record)
    decisions = adr.read(_within(files, "decisions"), place)
    for record in decisions.records:
        # Decision 1 is not task 1.
        record.key = f"decisions/{record.key}"
        record.links = [Link(f"decisions/{source}", kind, f"decisions/{to}") for source, kind, to in record.links]
        parsed.records.append(record)
    parsed.problems += decisions.problems
    return parsed


def is_task(file: str, place: str) -> bool:
    """Return whether a file is one of the tasks or drafts of the backlog in the folder `place`."""
    return _is_in(file, place, TASK_FOLDERS)


def is_record(file: str, place: str) -> bool:
    """Return whether the backlog in the folder `place` reads a file as a record. Its docs are not."""
    return _is_in(file, place, (*TASK_FOLDERS, "decisions"))


def _is_in(file: str, place: str, folders: tuple[str, ...]) -> bool:
    folder, name = posixpath.split(file if place == "." else file.removeprefix(f"{place}/"))
    return (place == "." or file.startswith(f"{place}/")) and folder in folders and name.lower() != "readme.md"


def settings_in(config: str) -> frontmatter.Properties:
    return frontmatter.split(f"---\n{config.removeprefix('---').strip()}\n---\n")[0]


def _within(files: Mapping[str, bytes], *folders: str) -> dict[str, bytes]:
    return {path: content for path, content in files.items() if posixpath.dirname(path) in folders}


def _key(task_id: str) -> str:
    """Return the key of `BACK-07.1`, `task-7.1` or `7.1`, which all name one task, or "" for anything else."""
    found = _ID.fullmatch(task_id)
    if not found:
        return ""
    number = "-".join(str(int(part)) for part in found[2].split("."))
    return f"draft-{number}" if (found[1] or "").lower() == "draft" else number


def _task(parsed: ParsedSource, document: Document, key: str, settings: frontmatter.Properties) -> Record:
    origin, written = document.path, document.value("status")
    status, hold = _status(document.folder, written, settings)
    priority = _PRIORITIES.get(document.value("priority").lower(), "")
    parent = document.value("parent task id", "parent")
    links = [Link(other, "blocks", key) for other in map(_key, document.values("dependencies")) if other]
    if _key(parent):
        links.append(Link(key, CHILD_OF, _key(parent)))
    body = _MARKER.sub("", document.text)
    fields: dict[str, str | list[str]] = {
        "source_id": document.value("id"),
        "source_status": written,
        SOURCE_UPDATED: instant(document.value("updated date", "created date")),
        ON_HOLD: hold,
        "priority": priority,
        "priority_by": priority and "Backlog.md",
        "issue_type": document.value("type"),
        "labels": document.values("labels"),
        "assignees": [name.removeprefix("@") for name in document.values("assignee")],
        "opened_by": document.value("reporter").removeprefix("@"),
        "parent": parent,
        "references": document.values("references", "documentation"),
    }
    return Record(
        key,
        "task",
        document.title or document.value("id"),
        body,
        origin,
        summary=_description(body) or document.title,
        status=status,
        date=day(parsed, origin, document.value("created date")),
        fields=fields,
        links=links,
    )


def _description(body: str) -> str:
    """Return the start of the description. The other sections are checklists and notes, which say less."""
    prose = []
    for block in blocks(body)[0]:
        if block.level == 2 and label(block.text) in ("acceptance criteria", "definition of done"):
            break
        if not block.level:
            prose.append(block)
    return summary_of(prose)


def _status(folder: str, written: str, settings: frontmatter.Properties) -> tuple[str, str]:
    """Return a task's status, and why it is on hold if it is."""
    meaning = _meaning(label(written), settings)
    if folder.startswith("archive/"):
        return "done" if meaning == "done" else "abandoned", ""
    if folder == "completed":
        return "abandoned" if meaning == "abandoned" else "done", ""
    if folder == "drafts":
        return "open", "draft"
    return ("open", written.lower()) if meaning == "held" else (meaning, "")


def _meaning(status: str, settings: frontmatter.Properties) -> str:
    for meaning, names in _MEANINGS.items():
        if names.fullmatch(status):
            return meaning
    columns = [label(name) for name in settings.get("statuses") or _DEFAULT_STATUSES]
    if status not in columns:
        return "held" if status else "open"
    # Tasks start in the default column and end in the last, apart from columns for dropped or waiting work.
    flow = [name for name in columns if not any(_MEANINGS[one].fullmatch(name) for one in ("abandoned", "held"))]
    starts = [*map(label, settings.get("default status", ())), *filter(_MEANINGS["open"].fullmatch, flow)]
    if flow.index(status) <= max((flow.index(name) for name in starts if name in flow), default=0):
        return "open"
    return "done" if status == flow[-1] else "active"
