"""Tell which of a repository's files make up a source, and which file a record came from."""

from typing import Protocol

from loreboard.client.following.branch import Branch, is_within
from loreboard.importers import formats
from loreboard.importers.record import ParsedSource, Record
from loreboard.model.code_paths import PATHS
from loreboard.model.header import split_items

# The kinds of source in which each file is one record, and either may read the other's files.
DOCUMENTS = ("adr", "notes")


class Followed(Protocol):
    """A `FollowedSource`, which a sync with nothing to read does not load."""

    kind: str
    path: str
    commit: str
    watched: list[str]


def has_changed(source: Followed, branch: Branch) -> bool:
    """Return whether a source may say something else on the branch than at the commit where it was last read."""
    changed = branch.changed_since(source.commit) if source.commit else None
    if changed is not None and source.kind == "reverts" and set(source.watched).isdisjoint(changed):
        grep = f"--grep={formats.REVERT_WORDS}"
        return bool(branch.git("rev-list", "-1", "-i", "-E", grep, branch.commit, f"^{source.commit}", "--"))
    return changed is None or any(file in source.watched or is_part_of(file, source) for file in changed)


def watched_for(reading: ParsedSource) -> list[str]:
    """Return the files of a source's reverts. A change can land again there under any message."""
    reverts = (record for record in reading.records if "source_commit" in record.fields)
    return sorted({path for record in reverts for path in split_items(str(record.fields[PATHS]))})


def file_of(record: Record) -> str:
    return str(record.fields.get("source_file") or record.fields.get("rule_file", ""))


def is_part_of(file: str, source: Followed) -> bool:
    """Return whether a change to a file may change a source's records."""
    if source.kind == "rules":
        from loreboard.importers import rules

        return rules.folder_of(file) is not None
    if source.kind == "backlog" and file in ("backlog.config.yml", f"{source.path}/config.yml"):
        return True
    is_document = is_within(file, source.path) and formats.is_readable(file)
    return source.kind != "reverts" and (file == source.path or is_document)


def is_needed_for(file: str, source: Followed) -> bool:
    """Return whether reading a source may open a file. A rule file may link to any document, or import it."""
    return is_part_of(file, source) or (source.kind == "rules" and formats.is_readable(file))
