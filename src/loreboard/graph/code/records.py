"""Tell what an imported record is called in its source, so that a scan can find its citations."""

import re

from loreboard.model.api.code import ImportedRecord
from loreboard.model.code_paths import normalized, record_number
from loreboard.model.node import Node

# The path of an imported record's file, from the root of its repository.
SOURCE_FILE = "source_file"
# An id that has a folder before the number ends in a hash. Without one, that is a name such as `use-http-2`.
_NUMBER_IN_ID = re.compile(r"-adr-(?:.*-(?=\d+-[0-9a-f]{10}$))?(\d{1,6})(?:-[0-9a-f]{10})?")
# Backlog.md gives a draft another id before work starts, so `draft-7` in code is an example or an IETF draft.
_DRAFT = re.compile(r"draft-[\d.]+")


def source_of(node: Node) -> str:
    """Return the file that a node was imported from, or its folder if the import did not record the file."""
    return node.text(SOURCE_FILE) or node.text("imported_from")


def as_record(node: Node) -> ImportedRecord | None:
    file, name = _inside(node.text(SOURCE_FILE)), node.text("source_id").lower()
    if file and _DRAFT.fullmatch(name):
        name = ""
    if node.type == "decision" and node.text("imported_from"):
        in_id = _NUMBER_IN_ID.fullmatch(node.id, max(node.id.find("-adr-"), 0))
        number = record_number(file) if file else int(in_id[1]) if in_id else None
        # "ADR 12" does not mean RFC 12.
        name = name if number is None or file.rpartition("/")[2].lower().startswith("rfc") else f"adr-{number}"
    folder = _inside(node.text("imported_from"))
    return ImportedRecord(id=node.id, name=name, file=file, folder=folder) if name or file else None


def _inside(path: str) -> str:
    """Return a header's path as git would give it, or "" if it leads out of the repository."""
    path = normalized(path)
    return "" if ".." in path.split("/") else path
