"""Work out the sources of records that no import registered, as in an older or a restored graph."""

import posixpath
from collections.abc import Iterator, Sequence
from functools import partial

from loreboard.client.code.scan import matching_lines
from loreboard.client.following import state
from loreboard.client.following.branch import Branch, is_within
from loreboard.client.following.files import is_part_of
from loreboard.client.following.identity import folder_of
from loreboard.client.import_trackers import backlogs_in
from loreboard.importers import backlog
from loreboard.model.api.imported_sources import FollowedSource, Sources, StoredRecord

_BEADS_FILES = (".beads/issues.jsonl", ".beads/beads.jsonl", "issues.jsonl")
# How many records, and how much of each title, are looked for in a source's files.
_SAMPLE = 50
_TITLE_CHARS = 30


def adopt(known: Sources, branch: Branch) -> None:
    """Add the sources that the records seem to come from, if the branch's files bear that out."""
    for kind, path, records in _candidates(known, branch):
        source = FollowedSource(kind=kind, path=path, is_inferred=True)
        is_known = any(state.overlaps(one, source) and is_within(path, one.path) for one in known.state.sources)
        if not is_known and (kind in ("reverts", "rules") or _is_theirs(branch, path, records)):
            known.state.sources = state.with_source(known.state.sources, source)
            # What this checkout has changed may be what was imported.
            edited = branch.differing_on_disk(partial(is_part_of, source=source))
            known.state.unmerged |= {file: branch.blobs[file] for file in edited if (branch.root / file).exists()}


def _candidates(known: Sources, branch: Branch) -> Iterator[tuple[str, str, list[StoredRecord]]]:
    records = known.records
    issues = [one for one in records if one.kind == "issue"]
    backlogs = [folder.relative_to(branch.root).as_posix() for folder in backlogs_in(branch.root)]
    chosen = [one.path for one in known.state.sources if one.kind == "notes" and not one.is_inferred]
    for folder in backlogs:
        # Before backlogs were a kind of source, an import took their tasks for notes.
        tasks = [one for one in records if one.file and backlog.is_task(one.file, folder)]
        as_notes = [one for one in tasks if not any(is_within(one.file, path) for path in chosen)]
        yield "backlog", folder, as_notes if len(as_notes) > 1 else [one for one in tasks if one.kind == "issue"]
    for file in [file for file in _BEADS_FILES if file in branch.blobs][:1]:
        yield "beads", file, [one for one in issues if not one.file]
    documents = [one for one in records if one.kind == "document"]
    notes = [one for one in documents if one.file and "-note-" in one.id]
    for path in _note_paths({one.file for one in notes}, {one.file for one in documents}, branch):
        yield "notes", path, [one for one in notes if is_within(one.file, path)]
    for folder in sorted({one.folder for one in documents} - {""}):
        yield "adr", folder, [one for one in documents if one.folder == folder]
    for kind in ("revert", "rule"):
        if any(one.kind == kind for one in records):
            yield f"{kind}s", ".", []


def _note_paths(notes: set[str], imported: set[str], branch: Branch) -> list[str]:
    """Return the folders of which most Markdown files were imported, and the other notes one by one."""
    if len(notes) < 2:
        return list(notes)
    top = posixpath.commonpath(list(notes)) or "."
    files = [file for file in branch.blobs if file.lower().endswith(".md") and is_within(file, top)]
    if 2 * len(imported.intersection(files)) > len(files):
        return [top]
    inner: dict[str, set[str]] = {}
    for note in notes:
        below = note if top == "." else note.removeprefix(f"{top}/")
        inner.setdefault(below.partition("/")[0], set()).add(note)
    return [path for group in inner.values() for path in _note_paths(group, imported, branch)]


def _is_theirs(branch: Branch, path: str, records: Sequence[StoredRecord]) -> bool:
    """Return whether any record's title is in the files at a path. Another repository may have the same paths."""
    sample = records[:_SAMPLE]
    if any(one.file in branch.blobs and posixpath.basename(one.file).startswith(f"{one.title}.") for one in sample):
        return True
    titles = [title for one in sample if (title := one.title.partition(" (")[0][:_TITLE_CHARS])]
    moved = branch.removal(path) if titles and not branch.has(path) and path != "." else None
    place = moved.moved_to if moved and moved.moved_to else path
    files = {file for file in branch.blobs if is_within(file, place) and (place != "." or folder_of(file) == ".")}
    return bool(titles and matching_lines(branch.root, branch.commit, titles, files))
