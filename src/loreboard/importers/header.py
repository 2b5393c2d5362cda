"""Fit a record's fields into a node header, within the limits of a write. What does not fit goes to the body."""

import re

from loreboard import limits
from loreboard.importers.record import Record
from loreboard.model.header import LIST_KEYS, Value, clip, printable, split_items
from loreboard.model.nodefile import with_lf

FIELD_BYTES = 1000
ALL_FIELDS_BYTES = 8000
MAX_FIELDS = 50
_SUMMARY_CHARS = 300

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Keys that are ours to set. A source's own are kept under `source_<key>`.
_RESERVED = frozenset(
    "id type title summary status date project repo edges body file author authored_via schema_version "
    "retracted retracted_by retracted_reason import_base import_links import_parts".split()
)
_NOT_PROSE = re.compile(r"#{1,6} |```|~~~|<|!\[|\||---")


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def _line(text: str) -> str:
    return printable(storable(text))


def header_and_body(record: Record, project: str) -> tuple[dict[str, Value], str, list[str]]:
    """Return the fields, the whole body, and the names of the fields that had to move into it."""
    body = storable(with_lf(record.body)).strip()
    title = _line(record.title) or _line(record.key) or "Untitled"
    summary = _line(record.summary)
    fields: dict[str, Value] = {
        "type": record.type,
        "project": project,
        "title": clip(title, limits.TITLE_CHARS),
        "summary": clip(summary, limits.SUMMARY_CHARS) or opening(body) or clip(title, limits.SUMMARY_CHARS),
        "status": record.status,
        "date": record.date,
    }
    moved = {"title": title} if len(title) > limits.TITLE_CHARS else {}
    if len(summary) > limits.SUMMARY_CHARS:
        moved["summary"] = summary
    room = ALL_FIELDS_BYTES
    for name, value in record.fields.items():
        text = _line(value if isinstance(value, str) else ", ".join(value))
        key = re.sub(r"[^a-z0-9_-]+", "_", name.lower()).strip("_-")
        key = f"source_{key}" if key in _RESERVED else key
        size = len(text.encode())
        if not text:
            continue
        if 0 < len(key) <= 64 and key not in fields and size <= min(room, FIELD_BYTES) and len(fields) < MAX_FIELDS:
            fields[key] = split_items(text) if key in LIST_KEYS else text
            room -= size
        else:
            moved[f"source_{name}" if name in moved else _line(name)] = text
    body = "\n\n".join([body, *(f"**{name}:** {text}" for name, text in moved.items())]).strip()
    return {key: value for key, value in fields.items() if value}, body, list(moved)


def opening(body: str) -> str:
    """Return the start of the first paragraph of prose."""
    lines: list[str] = []
    in_code = False
    for line in map(str.strip, body[: limits.BODY_BYTES].split("\n")):
        in_code ^= line.startswith(("```", "~~~"))
        if line and not in_code and not _NOT_PROSE.match(line):
            lines.append(line)
        elif lines:
            break
    return clip(_line(" ".join(lines)), _SUMMARY_CHARS)
