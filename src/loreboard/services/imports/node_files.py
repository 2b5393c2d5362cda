"""Brings node files into the log as they are, without losing what the server has changed since."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import TypeVar, cast

from sqlalchemy import Connection

from loreboard.graph.graph import Graph
from loreboard.graph.importing.files import (
    LoadedFile,
    admit,
    came_from,
    check_together,
    load_file,
    name_closed_parents,
    name_cycles,
    refuse_duplicates,
)
from loreboard.graph.queue.leases import closed_or_reopened
from loreboard.graph.writes.authority import check_admin_left
from loreboard.graph.writes.draft import Draft
from loreboard.model.api.imports import IMPORT_FILES, Choices, Imported, ImportFiles, Result, Verdict
from loreboard.model.node import Actor
from loreboard.model.nodefile import NodeFile, revision_of
from loreboard.runtime.core import Core, Planned
from loreboard.services.handlers import Handlers
from loreboard.services.queue import leases
from loreboard.services.redaction import renamed_nodes
from loreboard.store import log
from loreboard.store.files.node_files import SourceFile, source_id
from loreboard.store.git import command
from loreboard.store.leases import drop as drop_leases

handles = Handlers()

T = TypeVar("T")

IMPORTER = Actor(None, "Loreboard import", "", "import")
_BOTH_CHANGED = "the server's node has changes that this file may lack; merge, then use --force"


class Outcome(Enum):
    CREATED = auto()
    UPDATED = auto()
    # The server has this version, or has had it and moved on.
    UNCHANGED = auto()
    # The file has changed, but no update was asked for.
    DIFFERS = auto()
    # Both the file and the server's node have changed.
    REFUSED = auto()
    BROKEN = auto()


Report = dict[Outcome, list[LoadedFile]]


def load(sources: Iterable[SourceFile]) -> list[LoadedFile]:
    return [
        LoadedFile(name, content, errors=[fault]) if fault else load_file(name, content)
        for name, content, fault in sources
    ]


def import_files(
    core: Core, path: Path, files: list[LoadedFile], *, update: bool, force: bool, dry_run: bool = False
) -> Report:
    """Store the files that are new or, if asked, changed, as one entry."""
    with core.read() as graph:
        check_together(files, graph.nodes.values(), core.settings.root_id)
        name_closed_parents(graph, files)
    checkout = command.checkout_position(path) if path.is_dir() else log.START
    source = source_id(path)

    def plan(draft: Draft) -> Planned[Report]:
        graph = draft.base
        report = _sort(core, draft.base, files, source, checkout, Choices(update=update, force=force))
        taken = _taken(report)
        changes = [log.Change(file.id, revision_of(file.content), file.content) for file in taken]
        changes += _held_ids(graph, report[Outcome.BROKEN], {file.id for file in taken})
        if update:
            gone = graph.broken.keys() - {file.id for file in files}
            changes += [log.Change(node_id, "", b"", fault="") for node_id in sorted(gone)]
        return _planned(core, draft, report, report, [] if dry_run else changes, source)

    return core.commit(IMPORTER, plan)


@handles(IMPORT_FILES)
def import_batch(core: Core, actor: Actor, request: ImportFiles) -> Imported:
    """Import files for a caller, who may import only what they could write. No id is held for a broken file."""

    def plan(draft: Draft) -> Planned[Imported]:
        files = [load_file(file.name, file.text.encode()) for file in request.files]
        refuse_duplicates(files)
        report = _sort(core, draft.base, files, request.source, log.Position.parse(request.checkout), request)
        for file in _taken(report):
            admit(draft, file)
        name_cycles(draft, _taken(report))
        name_closed_parents(draft.base, _taken(report))
        for outcome in (Outcome.CREATED, Outcome.UPDATED):
            report[Outcome.REFUSED] += [file for file in report[outcome] if file.errors]
            report[outcome] = [file for file in report[outcome] if not file.errors]
        changes = [log.Change(file.id, revision_of(file.content), file.content) for file in _taken(report)]
        return _planned(
            core, draft, Imported(results=results(report)), report, [] if request.dry_run else changes, request.source
        )

    return core.commit(replace(actor, via="import"), plan)


def results(report: Report) -> list[Result]:
    return [
        Result(
            origin=file.name,
            id=file.id if file.node else "",
            outcome=cast(Verdict, outcome.name.lower()),
            cause="; ".join(file.errors) or (_BOTH_CHANGED if outcome is Outcome.REFUSED else ""),
            warnings=file.warnings if outcome in (Outcome.CREATED, Outcome.UPDATED) else [],
        )
        for outcome, files in report.items()
        for file in files
    ]


def _sort(
    core: Core, graph: Graph, files: list[LoadedFile], source: str, checkout: log.Position, choices: Choices
) -> Report:
    report: Report = {outcome: [] for outcome in Outcome}
    with core.database.reading() as connection:
        pulled = checkout.seq if log.holds(connection, checkout) else 0
        renamed = renamed_nodes.find(connection, graph)
        for file in files:
            outcome = _judge(connection, graph, file, source, pulled)
            new = file.node if outcome is Outcome.CREATED and not choices.force else None
            if new and renamed_nodes.is_among(renamed, new.id, new.title, new.date):
                file.errors = [renamed_nodes.CAUSE]
                report[Outcome.REFUSED].append(file)
                continue
            if outcome in (Outcome.UPDATED, Outcome.REFUSED) and not choices.update:
                outcome = Outcome.DIFFERS
            report[Outcome.UPDATED if outcome is Outcome.REFUSED and choices.force else outcome].append(file)
    return report


def _taken(report: Report) -> list[LoadedFile]:
    """Return the files to store, oldest first, so that the log's order is the nodes' order of age."""
    taken = [*report[Outcome.CREATED], *report[Outcome.UPDATED]]
    return sorted(taken, key=lambda file: file.node.date if file.node else "")


def _planned(core: Core, draft: Draft, result: T, report: Report, changes: list[log.Change], source: str) -> Planned[T]:
    taken = _taken(report)
    check_admin_left(draft, (file.node for file in taken if file.node))
    message, ended = (
        f"Import {len(taken)} node{'' if len(taken) == 1 else 's'}",
        _leases_ended(core, replace(draft), taken),
    )
    return Planned(result, message, changes, source=source, finish=lambda writing: drop_leases(writing, ended))


def _leases_ended(core: Core, draft: Draft, taken: Iterable[LoadedFile]) -> list[str]:
    held = {lease.node_id for lease in leases.live(core)}
    for file in taken if held else ():
        if file.node and not held.isdisjoint([file.id, *(to for _, to in file.node.edges)]):
            draft.stage(NodeFile.decode(file.content), file.node)
    return closed_or_reopened(draft)


def _judge(connection: Connection, graph: Graph, file: LoadedFile, source: str, pulled: int) -> Outcome:
    if file.node is None:
        return Outcome.BROKEN
    if file.id not in graph.nodes:
        return Outcome.CREATED
    # A checkout with CRLF, or an editor's BOM, is no edit.
    with_lf = file.content.replace(b"\r\n", b"\n")
    revisions = set(map(revision_of, {file.content, with_lf, with_lf.removeprefix(BOM_UTF8)}))
    history = log.history(connection, file.id)
    if history[0].revision not in revisions:
        # An import through the server may have stamped what it stored.
        stamped = (one for one in history if one.source and one.person)
        revisions |= {one.revision for one in stamped if came_from(log.content(connection, one.change), file)}
    return _compare(revisions, history, source, pulled)


def _compare(revisions: set[str], history: Sequence[log.Edition], source: str, pulled: int) -> Outcome:
    """Weigh a file against a node's versions, newest first. Its clone is at entry `pulled`, or 0."""
    # The version that the file was edited from: what its folder last gave us, or last pulled.
    base = next((one for one in history if one.source == source or one.seq <= pulled), None)
    if base is None:
        # An unknown folder may be a copy of any version. Only a node never written here is safe to replace.
        if any(one.revision in revisions for one in history):
            return Outcome.UNCHANGED
        return Outcome.UPDATED if all(one.source for one in history) else Outcome.REFUSED
    if any(one.revision in revisions for one in history if one.seq >= base.seq):
        return Outcome.UNCHANGED
    return Outcome.UPDATED if base is history[0] else Outcome.REFUSED


def _held_ids(graph: Graph, broken: Iterable[LoadedFile], taken: set[str]) -> list[log.Change]:
    held = {
        file.id: log.Change(file.id, revision_of(file.content), b"", "; ".join(file.errors))
        for file in broken
        if file.can_hold_id and file.id not in graph.nodes and file.id not in taken
    }
    return [change for change in held.values() if graph.broken.get(change.node_id) != (change.revision, change.fault)]
