"""Read the sources that have changed on the default branch, and send their records and removals."""

import posixpath
import re
from collections.abc import Iterator

from loreboard.client import import_reverts, import_upload
from loreboard.client.channel import Channel
from loreboard.client.following import identity, inference, state
from loreboard.client.following.branch import Branch, is_within
from loreboard.client.following.changes import Changes
from loreboard.client.following.descent import is_from_elsewhere
from loreboard.client.following.files import DOCUMENTS, file_of, has_changed, is_needed_for, is_part_of, watched_for
from loreboard.client.import_dates import add_git_dates
from loreboard.client.import_sources import Source, open_source
from loreboard.client.import_trackers import BEADS_EXPORT
from loreboard.errors import Invalid, NotFound, TooLarge
from loreboard.graph.writes.credentials import withheld
from loreboard.importers import backlog, formats
from loreboard.importers.conversion import Conversion
from loreboard.importers.document import NO_RECORD
from loreboard.importers.naming import Earlier
from loreboard.importers.record import ParsedSource, Record
from loreboard.model.api.imported_sources import SYNC_RECORDS, FollowedSource, StoredRecord
from loreboard.model.api.imports import GET_IMPORTED, Imported, ImportedIds, SourceRecord
from loreboard.model.code_paths import record_number

_KEPT_PROBLEMS = 50
_ISSUE_ID = re.compile(r'"id"\s*:\s*"([^"]+)"')
# The kinds of stored record that each kind of source gives.
_GIVES = {"adr": ["document"], "notes": ["document"], "backlog": ["document", "issue"], "rules": ["rule"]}


class Update:
    """One sync of a project's sources. It adds what it does to `changes`."""

    def __init__(self, channel: Channel, branch: Branch, project: str, changes: Changes) -> None:
        self._channel, self._branch, self._project, self._changes = channel, branch, project, changes
        self._known = state.fetch(channel, project)
        self._state = self._known.state

    def run(self, version: int, *, whole: bool, is_background: bool) -> None:
        branch, known = self._branch, self._state
        if not (branch.stands_for(known.branch) or (whole and branch.name)):
            self._changes.problems.append(
                f"imported sources follow {known.branch}, which is not this clone's default branch; "
                "if the default has changed, run `loreboard sync --full`"
            )
            return
        before = known.model_copy(deep=True)
        if whole or known.version != version:
            identity.locate(self._known.records, branch, self._project)
            inference.adopt(self._known, branch)
            for source in known.sources:
                source.is_read = False
        known.version, known.branch = version, branch.name
        own = [one for one in known.sources if not one.is_foreign and not branch.is_behind(one.commit, one.time)]
        due = [(one, one.commit, one.is_read) for one in own if not one.is_read or has_changed(one, branch)]
        for source in own:
            source.commit, source.time = branch.commit, branch.time
        for source, _, _ in due:
            source.is_read = False
        if due:
            # From here on an older clone's sync is refused, and so is a read-only token before any work.
            state.store(self._channel, self._project, self._known)
            identity.locate(self._known.records, branch, self._project)
        for source, since, was_read in due:
            self._take(source, since, was_read=was_read)
        problems = list(dict.fromkeys([*known.unreported, *self._changes.problems]))
        known.unreported, self._changes.problems[:] = problems[-_KEPT_PROBLEMS:] if is_background else [], problems
        if due or known != before:
            state.store(self._channel, self._project, self._known)

    def _take(self, source: FollowedSource, since: str, *, was_read: bool) -> None:
        former = source.path
        if source.path != "." and not self._branch.has(source.path):
            removal = self._branch.removal(source.path)
            source.path = (removal and removal.moved_to) or source.path
        try:
            opened = self._open(source)
        except (Invalid, NotFound, TooLarge, OSError) as error:
            self._changes.problems.append(f"{source.path} was not read: {withheld(str(error))}")
            # Another clone may have what this one lacks.
            source.is_read = not isinstance(error, OSError)
            return
        reading = opened.reading or ParsedSource("adr")
        import_upload.drop_credentials(reading)
        kept = identity.kept_ids(reading, self._known.records, self._branch) if source.kind in DOCUMENTS else {}
        self._add_dates(reading, kept, since if was_read else "")
        converted = Conversion(reading, self._project, opened.scope, self._earlier(kept)).records()
        records = list(self._wanted(source, reading, list(converted), is_first=not since))
        errors = [one for one in reading.problems if one.is_error]
        self._changes.problems.extend(withheld(f"{one.origin}: {one.cause}") for one in errors)
        present = {record.nodes[0].id for record in records}
        absent = [one for one in self._known.records if one.id not in present and not one.is_removed]
        if source.kind == "beads":
            removed = [] if errors else self._removed_issues(source, since, absent)
            if removed and source.path not in self._branch.blobs:
                self._changes.problems.append(
                    f"the default branch no longer has {source.path}, so its issues are marked as removed; "
                    f"if beads still holds them, run `{BEADS_EXPORT}` and import it with --update"
                )
        elif source.kind == "reverts":
            removed = self._lapsed_reverts(absent)
            source.watched = sorted(self._branch.blobs.keys() & {*source.watched, *watched_for(reading)})
        else:
            mine = [one for one in absent if one.kind in _GIVES.get(source.kind, ()) and is_within(one.file, former)]
            mine = [one for one in mine if self._speaks_for(source, one.file, former)]
            unread = {problem.origin for problem in reading.problems}
            removed = [one.id for one in mine if self._is_removed(one, source, is_read=one.file not in unread)]
            skipped = _skipped(reading, source)
            left = [one for one in mine if one.file in skipped and not self._is_unmerged(one.file)]
            removed += [one.id for one in left if skipped[one.file] in NO_RECORD]
            self._name_unread([one for one in left if skipped[one.file] not in NO_RECORD], since if was_read else "")
        self._send(records, removed)
        merged = [file for file in self._state.unmerged if is_part_of(file, source) and not self._is_unmerged(file)]
        for file in merged:
            del self._state.unmerged[file]
        source.is_read = True

    def _name_unread(self, records: list[StoredRecord], since: str) -> None:
        """Warn of records whose files are now skipped. They stay, since someone may have imported them on purpose."""
        changed = self._branch.changed_since(since) if since and records else None
        self._changes.problems.extend(
            f"{one.id} is kept, but not updated, as {one.file} is not like the records of its log; "
            "import that file alone with --update to have it as a note, or retract the node"
            for one in records
            if changed is None or one.file in changed
        )

    def _open(self, source: FollowedSource) -> Source:
        if source.kind == "reverts":
            return open_source(self._branch.root, source.kind)
        files = {file for file in self._branch.blobs if is_needed_for(file, source)}
        if source.kind in DOCUMENTS:
            files = {file for file in files if self._speaks_for(source, file, source.path)}
        if not any(is_part_of(file, source) for file in files):
            return Source(source.kind, self._branch.root / source.path)
        with self._branch.copy_of(files.__contains__, with_links=source.kind == "rules") as root:
            return open_source(root / source.path, source.kind, include_ignored=True, git_dates=False)

    def _speaks_for(self, source: FollowedSource, file: str, path: str) -> bool:
        """Return whether a file's record is this source's to keep, if a backlog and a folder of notes both hold it."""
        if source.kind == "backlog":
            return backlog.is_record(file, path)
        backlogs = (one.path for one in self._state.sources if one.kind == "backlog" and not one.is_foreign)
        return source.kind not in DOCUMENTS or not any(backlog.is_record(file, place) for place in backlogs)

    def _earlier(self, kept: dict[str, str]) -> Earlier:
        imported = ImportedIds.model_validate(self._channel.send(GET_IMPORTED.route, {"project": self._project}))
        return Earlier(imported.origins, lambda folder: folder == "." or self._branch.has(folder), kept)

    def _add_dates(self, reading: ParsedSource, kept: dict[str, str], since: str) -> None:
        """Date undated records by git. Those read at `since` keep their dates, so older history is not needed."""
        branch = self._branch
        if not since or branch.changed_since(since) is None:
            add_git_dates(reading, branch.root, branch.commit)
            return
        stored = {one.file for one in self._known.records}
        new = [one for one in reading.records if one.key not in kept and file_of(one) not in stored]
        add_git_dates(ParsedSource(reading.kind, new), branch.root, f"{since}..{branch.commit}")

    def _is_unmerged(self, file: str) -> bool:
        """Return whether a file was imported from elsewhere, and the default branch has not changed it since."""
        return self._state.unmerged.get(file) == self._branch.blobs.get(file, "")

    def _wanted(
        self, source: FollowedSource, reading: ParsedSource, records: list[SourceRecord], *, is_first: bool
    ) -> Iterator[SourceRecord]:
        """Yield the records to send. Those that the graph has in a later version are flagged as older."""
        stored = {one.id: one for one in self._known.records}
        folders = [one.folder for one in stored.values() if one.folder]
        read = {record.origin: record for record in (*reading.records, *reading.left_out)}
        for converted in records:
            old, record = stored.get(converted.nodes[0].id), read.get(converted.origin)
            if record is None:
                continue
            if not old and source.is_inferred and source.kind == "adr" and not _joins_log(record, folders):
                continue
            file = file_of(record) or source.path
            if is_first and old and source.kind in DOCUMENTS and not self._is_unmerged(file):
                self._hold_if_from_elsewhere(old, converted, file)
            converted.is_older = self._is_unmerged(file)
            yield converted

    def _hold_if_from_elsewhere(self, stored: StoredRecord, read: SourceRecord, file: str) -> None:
        if is_from_elsewhere(self._channel, self._branch, stored, read.nodes[0], file):
            self._state.unmerged[file] = self._branch.blobs[file]
            self._changes.problems.append(
                f"{stored.id} is kept, as it was imported from a version of {file} that the default branch here "
                "has never had; `loreboard import --update` takes this one"
            )

    def _is_removed(self, record: StoredRecord, source: FollowedSource, *, is_read: bool) -> bool:
        """Return whether the branch has dropped a record that the reading lacks. Its file may still be there."""
        if not record.file or self._is_unmerged(record.file):
            return False
        if record.file in self._branch.blobs:
            return is_read and record.kind == "rule"
        # A shallow clone lacks the removal, but an import that registers its source also names its unmerged files.
        is_mixed = any(one.is_foreign and state.overlaps(one, source) for one in self._state.sources)
        is_all_ours = not (source.is_inferred or is_mixed)
        return (self._branch.is_shallow and is_all_ours) or self._branch.removal(record.file) is not None

    def _lapsed_reverts(self, absent: list[StoredRecord]) -> list[str]:
        """Return the notes that no longer hold. Absence alone says nothing, since only the newest are read."""
        ids = {one.name: one.id for one in absent if one.kind == "revert"}
        return [ids[sha] for sha in import_reverts.lapsed(self._branch.root, self._branch.commit, ids)] if ids else []

    def _removed_issues(self, source: FollowedSource, since: str, absent: list[StoredRecord]) -> list[str]:
        """Return the issues that the export has held, and no longer gives."""
        branch, absent = self._branch, [one for one in absent if one.kind == "issue" and not one.file]
        if not absent or self._is_unmerged(source.path):
            return []
        commits = [since]
        if not since:
            # An export has too many versions to read them all, so look ever further back.
            history = branch.git("rev-list", "--first-parent", branch.commit, "--", source.path).split()
            commits = [commit for age, commit in enumerate(history) if age.bit_count() == 1]
        texts = (branch.blob(commit, source.path) or "" for commit in (*commits, branch.commit))
        held = {name.lower() for text in texts for name in _ISSUE_ID.findall(text)}
        return [one.id for one in absent if one.name in held]

    def _send(self, records: list[SourceRecord], removed: list[str]) -> None:
        changes = self._changes
        fields = {"project": self._project, "revision": self._known.revision, "commit": self._branch.commit}
        older = {record.origin for record in records if record.is_older}
        for result in import_upload.send_batches(self._channel, SYNC_RECORDS.route, fields, records):
            if result.outcome in ("created", "updated"):
                getattr(changes, result.outcome).append(result.id)
            if result.cause and result.origin not in older:
                changes.problems.append(f"{result.origin}: {result.cause}")
        for start in range(0, len(removed), import_upload.BATCH_ITEMS):
            batch = {**fields, "removed": removed[start : start + import_upload.BATCH_ITEMS]}
            for result in Imported.model_validate(self._channel.send(SYNC_RECORDS.route, batch)).results:
                if result.cause:
                    changes.problems.append(f"{result.id}: {result.cause}")
                elif result.outcome == "updated":
                    changes.removed.append(result.id)


def _skipped(reading: ParsedSource, source: FollowedSource) -> dict[str, str]:
    """Return why each file that is still there was skipped."""
    skips = [one for one in reading.problems if one.cause.startswith("skipped")]
    folder = posixpath.dirname(source.path) if formats.is_readable(source.path) else source.path
    return {posixpath.normpath(posixpath.join(folder, one.origin)): one.cause for one in skips}


def _joins_log(record: Record, folders: list[str]) -> bool:
    """Return whether a new file belongs with the records imported from its folder, which may hold other pages too."""
    siblings = folders.count(str(record.fields.get("imported_from")))
    return siblings > 1 or (siblings == 1 and record_number(file_of(record)) is not None)
