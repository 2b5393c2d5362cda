"""Match a source's records with those in the graph, so that a renamed or reclassified file keeps its node."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from loreboard.client.following.branch import Branch, is_within
from loreboard.client.following.files import file_of
from loreboard.importers import adr
from loreboard.importers.naming import stem_of
from loreboard.importers.record import ParsedSource
from loreboard.model.api.imported_sources import StoredRecord
from loreboard.model.code_paths import record_number


def folder_of(file: str) -> str:
    return posixpath.dirname(file) or "."


def locate(stored: Sequence[StoredRecord], branch: Branch, project: str) -> None:
    """Fill in the file of each document whose import did not record one, from its id or its number."""
    lacking = [one for one in stored if one.kind == "document" and not one.file]
    if not lacking or not branch.commit:
        return
    files = [file for file in branch.blobs if file.lower().endswith(".md")]
    if any("-note-" in one.id for one in lacking):
        files += [file for file in branch.deleted_in(".") if file.lower().endswith(".md")]
        notes = {stem_of(project, "note", file[:-3].casefold()): file for file in files}
        for one in lacking:
            one.file = notes.get(one.id.partition("-")[2], "")
    for folder in {one.folder for one in lacking if one.folder and _may_be_path(one.folder)}:
        present = [file for file in branch.blobs if is_within(file, folder)]
        numbered = _by_number(branch.deleted_in(folder), folder) | _by_number(present, folder)
        unnumbered = [file for file in present if folder_of(file) == folder and record_number(file) is None]
        named = {f"dec-{stem_of(project, 'adr', key)}": file for file in unnumbered for key in adr.path_keys(file)}
        for one in lacking:
            if one.folder == folder and len(numbered.get(one.name, ())) == 1:
                one.file = numbered[one.name][0]
            elif one.folder == folder and named.get(one.id, "").lower().endswith(".md"):
                one.file = named[one.id]


def _may_be_path(folder: str) -> bool:
    return not folder.startswith("/") and ".." not in folder.split("/")


def _by_number(files: list[str], folder: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    for file in files:
        if folder_of(file) == folder and file.lower().endswith(".md"):
            found[f"adr-{record_number(file)}"].append(file)
    return found


def kept_ids(reading: ParsedSource, stored: Sequence[StoredRecord], branch: Branch) -> dict[str, str]:
    """Return, by key, the ids that documents already have: by file, by git's renames, or by title if unmerged."""
    keys = {file_of(record): record.key for record in reading.records}
    documents = sorted((one for one in stored if one.kind == "document" and one.file), key=lambda one: one.is_removed)
    kept: dict[str, str] = {}
    for one in documents:
        if one.file in keys:
            kept.setdefault(keys[one.file], one.id)
    titles = {record.title: record for record in reading.records if record.key not in kept}
    for one in documents if titles and branch.commit else ():
        if one.file in keys or one.file in branch.blobs or one.is_removed:
            continue
        removal, namesake = branch.removal(one.file), titles.get(one.title)
        if removal and removal.moved_to in keys:
            kept.setdefault(keys[removal.moved_to], one.id)
        elif namesake and not removal and _is_renumbered(one.file, file_of(namesake)):
            kept.setdefault(namesake.key, one.id)
    return kept


def _is_renumbered(old: str, new: str) -> bool:
    """Return whether a record may have been given another number on its way to the default branch."""
    return folder_of(old) == folder_of(new) and record_number(new) is not None
