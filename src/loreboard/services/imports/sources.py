"""Operations that keep a project's imported records current with their sources."""

from dataclasses import replace

from sqlalchemy import Connection

from loreboard.errors import Conflict
from loreboard.graph.code.records import as_record
from loreboard.graph.importing.provenance import BASE, is_part_id
from loreboard.graph.importing.records import Importer
from loreboard.graph.writes.draft import Draft
from loreboard.model.api import imported_sources as api
from loreboard.model.api.code import ImportedRecord
from loreboard.model.api.imports import Choices, Imported
from loreboard.model.node import SOURCE_REMOVED, Actor, Node
from loreboard.runtime.core import Core
from loreboard.services.code.scans import scanned_name
from loreboard.services.handlers import Handlers
from loreboard.services.imports.node_files import IMPORTER
from loreboard.services.imports.records import take_records
from loreboard.store import code_links
from loreboard.store.log import mark_imported

handles = Handlers()

# The field that only each kind of record has.
_KINDS: dict[str, api.RecordKind] = {"source_commit": "revert", "rule_file": "rule", "source_id": "issue"}


@handles(api.GET_SOURCES)
def get_sources(core: Core, _actor: Actor, request: api.GetSources) -> api.Sources:
    name = scanned_name(core, request.project)
    with core.database.reading() as connection:
        revision, state = code_links.sources(connection, name)
    with core.read() as graph:
        own = graph.projects.names(request.project)
        nodes = [node for node in graph.nodes.values() if BASE in node.extra] if request.records else []
    records = [_stored(node) for node in nodes if node.project in own and not is_part_id(node.id)]
    return api.Sources(revision=revision, state=api.SourcesState.model_validate_json(state), records=records)


def _stored(node: Node) -> api.StoredRecord:
    file, folder = node.text("rule_file"), node.text("imported_from")
    record = as_record(node) or ImportedRecord(id=node.id, name=node.text("source_commit"), file=file, folder=folder)
    return api.StoredRecord(
        **dict(record),
        kind=next((kind for field, kind in _KINDS.items() if node.text(field)), "document"),
        title=node.title,
        base=node.text(BASE),
        is_removed=SOURCE_REMOVED in node.extra,
    )


@handles(api.PUT_SOURCES)
def put_sources(core: Core, _actor: Actor, request: api.PutSources) -> api.Revised:
    name = scanned_name(core, request.project)

    def store(connection: Connection) -> api.Revised:
        _require_revision(connection, name, request.revision)
        return api.Revised(revision=code_links.set_sources(connection, name, request.state.model_dump_json().encode()))

    return core.write(store)


@handles(api.SYNC_RECORDS)
def sync_records(core: Core, actor: Actor, request: api.SyncRecords) -> Imported:
    name = scanned_name(core, request.project)

    def change(draft: Draft) -> Imported:
        with core.database.reading() as connection:
            _require_revision(connection, name, request.revision)
        importer = Importer(draft, Choices(update=True), request.records, is_sync=True)
        results = take_records(core, draft, importer, request.records)
        results += [importer.mark_removed(node_id, request.commit) for node_id in request.removed]
        draft.summaries[:] = [f"Sync imported records with commit {request.commit[:8]}"]
        return Imported(results=results)

    # Whoever happens to sync did not write these words. The log still records their person.
    author = replace(actor, name=IMPORTER.name, email=IMPORTER.email, via=IMPORTER.via)
    return core.edit(author, change, also=lambda connection, _: mark_imported(connection, "records"))


def _require_revision(connection: Connection, name: str, revision: str) -> None:
    if code_links.sources(connection, name)[0] != revision:
        raise Conflict("another sync of this repository's sources came first; sync again")
