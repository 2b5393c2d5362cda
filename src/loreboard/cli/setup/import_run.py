"""The work of `loreboard import`: send a source to the server, or store it in the local home."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from loreboard import memory
from loreboard.cli.terminal import progress
from loreboard.client import import_upload
from loreboard.client.channel import open_channel
from loreboard.client.following.by_hand import FOLLOWED_KINDS, HandImport
from loreboard.client.import_sources import STDIN, Source
from loreboard.client.project import checkout_of
from loreboard.client.target import Target
from loreboard.errors import NotFound
from loreboard.graph.writes.credentials import withheld
from loreboard.importers.record import ParsedSource, Problem
from loreboard.model.api.imports import GET_IMPORTED, Choices, GetImported, Result, SourceRecord
from loreboard.paths import has_database
from loreboard.store.files.node_files import read_source

if TYPE_CHECKING:
    from loreboard.runtime.core import Core


class Notice(NamedTuple):
    origin: str
    cause: str


@memory.long_lived()
def run(
    target: Target, source: Source, project: str, choices: Choices, *, is_own: bool = True
) -> tuple[list[Result], list[Notice]]:
    """Import a source. `is_own` says that it is in the project's own repository, if it is in one."""
    problems: list[Problem] = []
    if source.reading is None:
        results = _graph(target, source, choices)
    else:
        results = _read_records(target, source, source.reading, project, choices, is_own=is_own)
        problems = [Problem(withheld(one.origin), withheld(one.cause), one.is_error) for one in source.reading.problems]
    # An unchanged record's warnings were shown when it was imported.
    unchanged = {result.origin for result in results if result.outcome == "unchanged"}
    warnings = [
        Notice(origin, cause) for origin, cause, is_error in problems if not is_error and origin not in unchanged
    ]
    warnings += [Notice(result.origin, warning) for result in results for warning in result.warnings]
    warnings += _renamed(results)
    errors = [Result(origin=origin, outcome="broken", cause=cause) for origin, cause, is_error in problems if is_error]
    return results + errors, warnings


def _renamed(results: list[Result]) -> Iterator[Notice]:
    """Warn of new records that share a title with a node outside this import, as a renamed file would."""
    present = {result.id for result in results}
    for result in results:
        for other in result.namesakes:
            if other not in present:
                cause = f"it has the title of {other}, which is not in this import; if the file was renamed, run"
                yield Notice(result.origin, f"{cause} `loreboard retract {other}`")


def _read_records(
    target: Target, source: Source, reading: ParsedSource, project: str, choices: Choices, *, is_own: bool
) -> list[Result]:
    """Import a source's records. If it is in a checkout, also have sync follow it."""
    import_upload.drop_credentials(reading)
    checkout = checkout_of(source.path) if source.kind in FOLLOWED_KINDS and source.path != STDIN else None
    hand, kept, older = None, {}, set()
    if checkout and (target.server or not choices.dry_run or has_database(target.home)):
        # An older server follows no sources, and git may refuse a checkout.
        with closing(open_channel(target)) as channel, suppress(NotFound, OSError):
            hand = HandImport(channel, checkout, source, reading, project, is_own=is_own)
            kept, older = hand.kept_ids(), hand.older_origins()
            if not choices.force:
                hand.refuse_others_records(channel, kept)

    def converted(get_imported: Callable[[dict[str, Any]], object]) -> list[SourceRecord]:
        records = import_upload.converted(source, project, get_imported, kept)
        return [record.model_copy(update={"is_older": record.origin in older}) for record in records]

    results = _records(target, converted, choices)
    if hand and not choices.dry_run:
        with closing(open_channel(target)) as channel:
            hand.register(channel, results)
    return results


def _records(target: Target, converted: Callable[..., list[SourceRecord]], choices: Choices) -> list[Result]:
    if target.server:
        with closing(open_channel(target)) as channel:
            records = converted(partial(channel.send, GET_IMPORTED.route))
            return list(import_upload.send_records(channel, records, choices))
    from loreboard.services.imports.node_files import IMPORTER
    from loreboard.services.imports.records import get_imported, import_records

    with _home(target, choices) as core:
        records = converted(lambda fields: get_imported(core, IMPORTER, GetImported(**fields)))
        return import_records(core, IMPORTER, records, choices).results


def _graph(target: Target, source: Source, choices: Choices) -> list[Result]:
    path, skipped = source.path, {one.name for one in source.skipped}
    files = [file for file in read_source(path) if file.name not in skipped]
    if target.server:
        with closing(open_channel(target)) as channel:
            return list(import_upload.send_files(channel, path, files, choices))
    from loreboard.services.imports import node_files

    loaded = node_files.load(progress("Reading", files, len(files)))
    with _home(target, choices) as core:
        return node_files.results(node_files.import_files(core, path, loaded, **choices.model_dump()))


@contextmanager
def _home(target: Target, choices: Choices) -> Iterator["Core"]:
    """Open the home, and leave its search index saved, so that the next prompt need not wait for one."""
    from loreboard.runtime.opening import open_home

    with ExitStack() as stack:
        home = target.home
        if choices.dry_run and not has_database(home):
            home = Path(stack.enter_context(TemporaryDirectory()))
        core = stack.enter_context(open_home(home))
        before = core.cache.position
        yield core
        if core.cache.position != before:
            core.cache.index(partial(progress, "Indexing"))
            core.save_caches(least_changes=1)
