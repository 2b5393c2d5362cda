"""What an import by hand owes to sync: it keeps ids, holds back older files, and says where its files came from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from loreboard.client import import_upload
from loreboard.client.channel import Channel
from loreboard.client.following import identity, state
from loreboard.client.following.branch import Branch
from loreboard.client.following.descent import is_from_elsewhere
from loreboard.client.following.files import DOCUMENTS, file_of, is_part_of, watched_for
from loreboard.client.following.sync import IMPORTERS_VERSION
from loreboard.client.import_sources import Source, logs_in
from loreboard.client.project import Checkout
from loreboard.errors import Conflict
from loreboard.importers.record import ParsedSource
from loreboard.model.api.imported_sources import FollowedSource
from loreboard.model.api.imports import GET_IMPORTED, Result

# An export of GitHub's issues is a snapshot, even if it is committed.
FOLLOWED_KINDS = (*DOCUMENTS, "backlog", "beads", "reverts", "rules")


class HandImport:
    """One import of a source that is in a checkout."""

    def __init__(
        self, channel: Channel, checkout: Checkout, source: Source, reading: ParsedSource, project: str, *, is_own: bool
    ) -> None:
        self._project, self._source, self._reading, self._is_own = project, source, reading, is_own
        self._branch = branch = Branch(checkout)
        self._known = state.fetch(channel, project)
        self._kind, self._path = source.kind, source.path.resolve().relative_to(checkout.root).as_posix()
        # Each log is followed on its own, so that a change to any other page costs nothing.
        logs = logs_in(source.path) if source.kind == "adr" and source.path.is_dir() else []
        paths = [log.resolve().relative_to(checkout.root).as_posix() for log in logs] or [self._path]
        self._sources = [FollowedSource(kind=source.kind, path=path, watched=watched_for(reading)) for path in paths]
        known = self._known.state
        alike = [one for one in known.sources if any(state.overlaps(one, own) for own in self._sources)]
        # An import removes nothing, so a source that was followed before is left for sync to read.
        self._is_new = not alike
        # Commit times say nothing across repositories, so each record is judged by its file's history.
        is_judged = not is_own and source.kind in DOCUMENTS and not branch.is_shallow
        self._is_unrelated = is_judged and any(one.commit and not branch.shared_with(one.commit) for one in alike)
        is_default = branch.stands_for(known.branch)
        newer = (one for one in alike if not is_default or branch.is_behind(one.commit, one.time))
        self._newer = next((one for one in newer if one.commit and not (one.is_foreign or self._is_unrelated)), None)
        self._files = {self._file(file_of(record)) for record in reading.records}
        absent = filter(self._is_part, self._files - branch.blobs.keys())
        self._unmerged = {*absent, *branch.differing_on_disk(self._is_part)}

    def _is_part(self, file: str) -> bool:
        return any(is_part_of(file, source) for source in self._sources)

    def _file(self, named: str) -> str:
        return named or self._path

    def kept_ids(self) -> dict[str, str]:
        if self._kind not in DOCUMENTS:
            return {}
        identity.locate(self._known.records, self._branch, self._project)
        return identity.kept_ids(self._reading, self._known.records, self._branch)

    def refuse_others_records(self, channel: Channel, kept: dict[str, str]) -> None:
        """Raise `Conflict` if a record would take another repository's node. Its neighbours would link to that too."""
        if not self._is_unrelated:
            return
        stored = {one.id: one for one in self._known.records}
        files = {one.origin: self._file(file_of(one)) for one in self._reading.records}
        source = self._source._replace(reading=replace(self._reading, problems=[]))
        for record in import_upload.converted(source, self._project, partial(channel.send, GET_IMPORTED.route), kept):
            node, file = record.nodes[0], files.get(record.origin)
            if file and node.id in stored and is_from_elsewhere(channel, self._branch, stored[node.id], node, file):
                raise Conflict(
                    f"{node.id} came from another repository, or from a version of {file} that this one has never "
                    "had, so nothing was imported; give this source its own --project, or replace the node with "
                    "--update --force"
                )

    def older_origins(self) -> set[str]:
        """Return the records of which the graph has read a newer commit, unless only this checkout changed them."""
        if self._newer is None:
            return set()
        own = self._unmerged.difference(self._branch.changed_since(self._newer.commit) or ())
        return {one.origin for one in self._reading.records if self._file(file_of(one)) not in own}

    def register(self, channel: Channel, results: Sequence[Result]) -> None:
        """Have sync follow the source, and leave alone the files that the default branch does not have yet."""
        known, seen = state.fetch(channel, self._project), self._newer or self._branch
        before, is_own = known.state.model_copy(deep=True), self._is_own
        is_read = self._is_new and all(result.outcome in ("created", "broken") for result in results)
        for source in self._sources:
            source.commit, source.time, source.is_read, source.is_foreign = seen.commit, seen.time, is_read, not is_own
            for one in known.state.sources:
                # A wider source that stays must not be read at an older commit than this one.
                if is_own and state.overlaps(one, source) and not self._newer and one.commit != source.commit:
                    one.commit, one.time, one.is_read = source.commit, source.time, False
            known.state.sources = state.with_source(known.state.sources, source)
        if not self._known.records:
            known.state.version = IMPORTERS_VERSION
        if is_own:
            known.state.unmerged = self._unmerged_now(known.state.unmerged, results)
            known.state.branch = known.state.branch or self._branch.name
        if known.state != before:
            state.store(channel, self._project, known)

    def _unmerged_now(self, before: dict[str, str], results: Sequence[Result]) -> dict[str, str]:
        files = {one.origin: self._file(file_of(one)) for one in self._reading.records}
        stored = {files.get(one.origin) for one in results if one.outcome in ("created", "updated")}
        # A file that is missing here may have been renamed to one that was stored.
        stored |= self._unmerged - self._files if stored & self._unmerged else set()
        taken = {file for file in stored if file and self._is_part(file)}
        kept = {file: blob for file, blob in before.items() if file not in taken}
        return kept | {file: self._branch.blobs.get(file, "") for file in taken & self._unmerged}
