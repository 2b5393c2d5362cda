"""Bring node files into the log as they are, without losing what the server has changed since."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from pathlib import Path

from sqlalchemy import Connection

from loreboard.graph.folder import LoadedFile, check_together, load_file
from loreboard.graph.graph import Graph
from loreboard.model.node import SLUG, Actor
from loreboard.model.nodefile import revision_of
from loreboard.services.core import Core, Planned
from loreboard.store import git, log
from loreboard.store.files import SourceFile

_IMPORTER = Actor(None, "Loreboard import", "", "import")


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


def import_files(core: Core, path: Path, files: list[LoadedFile], *, update: bool, force: bool) -> Report:
    """Store the files that are new or, if asked, changed, as one entry."""
    with core.replica.lock:
        check_together(files, core.replica.graph.nodes.values(), core.settings.root_id)
    checkout = git.checkout_position(path) if path.is_dir() else log.START

    def plan() -> Planned[Report]:
        graph = core.replica.graph
        report: Report = {outcome: [] for outcome in Outcome}
        with core.database.reading() as connection:
            pulled = checkout.seq if log.holds(connection, checkout) else 0
            for file in files:
                outcome = _judge(connection, graph, file, pulled)
                if outcome in (Outcome.UPDATED, Outcome.REFUSED) and not update:
                    outcome = Outcome.DIFFERS
                report[Outcome.UPDATED if outcome is Outcome.REFUSED and force else outcome].append(file)
        taken = [*report[Outcome.CREATED], *report[Outcome.UPDATED]]
        # Oldest first, so that the log's order is the nodes' order of age.
        taken.sort(key=lambda file: file.node.date if file.node else "")
        changes = [log.Change(file.id, revision_of(file.content), file.content) for file in taken]
        changes += _held_ids(graph, report[Outcome.BROKEN], {file.id for file in taken})
        if update:
            gone = graph.broken.keys() - {file.id for file in files}
            changes += [log.Change(node_id, "", b"", fault="") for node_id in sorted(gone)]
        return Planned(report, f"Import {len(taken)} node{'' if len(taken) == 1 else 's'}", changes)

    return core.commit(_IMPORTER, plan)


def _judge(connection: Connection, graph: Graph, file: LoadedFile, pulled: int) -> Outcome:
    if file.node is None:
        return Outcome.BROKEN
    if file.id not in graph.nodes:
        return Outcome.CREATED
    return _compare(revision_of(file.content), log.history(connection, file.id), pulled)


def _compare(revision: str, history: Sequence[log.Edition], pulled: int) -> Outcome:
    """Weigh a file against a node's versions, newest first. Its clone is at entry `pulled`, or 0."""
    current = history[0]
    cloned = next((edition for edition in history if edition.seq <= pulled), None)
    if revision == current.revision or (cloned and revision == cloned.revision):
        return Outcome.UNCHANGED
    if current is cloned or current.via == _IMPORTER.via:
        return Outcome.UPDATED
    imported = next((edition for edition in history if edition.via == _IMPORTER.via), history[-1])
    since = {edition.revision for edition in history if edition.seq >= imported.seq}
    return Outcome.UNCHANGED if revision in since else Outcome.REFUSED


def _held_ids(graph: Graph, broken: Iterable[LoadedFile], taken: set[str]) -> list[log.Change]:
    held = {
        file.id: log.Change(file.id, revision_of(file.content), b"", "; ".join(file.errors))
        for file in broken
        if SLUG.fullmatch(file.id) and file.id not in graph.nodes and file.id not in taken
    }
    return [
        change
        for change in held.values()
        if graph.broken.get(change.node_id) != (change.revision, change.fault)
    ]
