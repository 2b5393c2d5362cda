"""Imports other tools' records, for the command on this machine and for a server's callers alike."""

from collections.abc import Sequence
from dataclasses import replace

from loreboard.graph.code.records import SOURCE_FILE
from loreboard.graph.importing.provenance import BASE, is_part_id
from loreboard.graph.importing.records import PLACE, Importer
from loreboard.graph.queue import cycles
from loreboard.graph.queue.dependencies import closing_warnings
from loreboard.graph.writes.draft import Draft
from loreboard.model.api.imports import (
    GET_IMPORTED,
    IMPORT_RECORDS,
    Choices,
    GetImported,
    Imported,
    ImportedIds,
    ImportRecords,
    Origin,
    Result,
    SourceRecord,
)
from loreboard.model.node import Actor, Node
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers
from loreboard.services.redaction import renamed_nodes
from loreboard.store.log import mark_imported

handles = Handlers()


@handles(GET_IMPORTED)
def get_imported(core: Core, _actor: Actor, request: GetImported) -> ImportedIds:
    # A node's project may have been edited, and a long project's name is cut in its ids.
    prefixes, kinds = ("dec", "art", "task", "issue", "note"), ("adr", "note", "bd")
    starts = tuple(f"{prefix}-{request.project}-{kind}-" for prefix in prefixes for kind in kinds)
    with core.read() as graph:
        origins = {
            node.id: Origin(file=node.text(SOURCE_FILE), folder=node.text(PLACE), source_id=node.text("source_id"))
            for node in graph.nodes.values()
            if BASE in node.extra
            and (node.project == request.project or node.id.startswith(starts))
            and not is_part_id(node.id)
        }
    return ImportedIds(origins=origins)


@handles(IMPORT_RECORDS)
def import_batch(core: Core, actor: Actor, request: ImportRecords) -> Imported:
    return import_records(core, replace(actor, via="import"), request.records, request)


def import_records(core: Core, actor: Actor, records: Sequence[SourceRecord], choices: Choices) -> Imported:
    def change(draft: Draft) -> Imported:
        results = take_records(core, draft, Importer(draft, choices, records), records, force=choices.force)
        if choices.dry_run:
            draft.files.clear()
        draft.summaries[:] = [f"Import {len(draft.files)} node{'' if len(draft.files) == 1 else 's'}"]
        return Imported(results=results)

    return core.edit(actor, change, also=lambda connection, _: mark_imported(connection, "records"))


def take_records(
    core: Core, draft: Draft, importer: Importer, records: Sequence[SourceRecord], *, force: bool = False
) -> list[Result]:
    with core.database.reading() as connection:
        renamed = [] if force else renamed_nodes.find(connection, draft.base)
    results = [_refusal(draft, record, renamed) or importer.take(record) for record in records]
    # Judged on the whole batch, since a source may close a parent before its children.
    stored = {result.id: result for result in results if result.id in draft.files}
    for node_id, warning in cycles.name_stored(draft, stored).items():
        stored[node_id].warnings.append(warning)
    for node_id, result in stored.items():
        result.warnings += closing_warnings(draft.base, draft, [draft.nodes[node_id]])
    return results


def _refusal(draft: Draft, record: SourceRecord, renamed: list[Node]) -> Result | None:
    main = record.nodes[0]
    title, date = (str(main.fields.get(key, "")) for key in ("title", "date"))
    ids = [main.id, *record.earlier_ids]
    if main.id in draft.nodes or not any(renamed_nodes.is_among(renamed, one, title, date) for one in ids):
        return None
    return Result(origin=record.origin, id=main.id, outcome="refused", cause=renamed_nodes.CAUSE)
