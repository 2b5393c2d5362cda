"""Tell which of a repository's files make up a source, and which file a record came from."""

from loreboard.client.following.branch import is_within
from loreboard.importers import formats, rules
from loreboard.importers.record import Record
from loreboard.model.api.imported_sources import FollowedSource

# The kinds of source in which each file is one record, and either may read the other's files.
DOCUMENTS = ("adr", "notes")


def file_of(record: Record) -> str:
    return str(record.fields.get("source_file") or record.fields.get("rule_file", ""))


def is_part_of(file: str, source: FollowedSource) -> bool:
    """Return whether a change to a file may change a source's records."""
    if source.kind == "rules":
        return rules.folder_of(file) is not None
    if source.kind == "backlog" and file in ("backlog.config.yml", f"{source.path}/config.yml"):
        return True
    is_document = is_within(file, source.path) and formats.is_readable(file)
    return source.kind != "reverts" and (file == source.path or is_document)


def is_needed_for(file: str, source: FollowedSource) -> bool:
    """Return whether reading a source may open a file. A rule file may link to any document, or import it."""
    return is_part_of(file, source) or (source.kind == "rules" and formats.is_readable(file))
