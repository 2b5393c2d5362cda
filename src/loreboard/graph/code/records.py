"""Tell what an imported record is called in its source, so that a scan can find its citations."""

import re

from loreboard.model.api.code import ImportedRecord
from loreboard.model.code_paths import record_number
from loreboard.model.node import Node

# The path of an imported record's file, from the root of its repository.
SOURCE_FILE = "source_file"
_NUMBER_IN_ID = re.compile(r"-adr-(?:.*-)?(\d{1,6})(?:-[0-9a-f]{10})?")


def source_of(node: Node) -> str:
    """Return the file that a node was imported from, or its folder if the import did not record the file."""
    return node.text(SOURCE_FILE) or node.text("imported_from")


def as_record(node: Node) -> ImportedRecord | None:
    file, name = node.text(SOURCE_FILE), node.text("source_id").lower()
    if node.type == "decision" and node.text("imported_from"):
        in_id = _NUMBER_IN_ID.fullmatch(node.id, max(node.id.find("-adr-"), 0))
        number = record_number(file) if file else int(in_id[1]) if in_id else None
        name = name if number is None else f"adr-{number}"
    return ImportedRecord(id=node.id, name=name, file=file, folder=node.text("imported_from")) if name or file else None
