"""Send an import to a server, in batches that each fit a request. Running it again resumes it."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from loreboard import limits
from loreboard.client.channel import Channel
from loreboard.client.import_sources import Source, project_folder
from loreboard.client.project import checkout_of
from loreboard.errors import Invalid, LoreError
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.importers.conversion import Conversion
from loreboard.importers.naming import TRACKERS, Earlier
from loreboard.importers.record import ParsedSource, Problem, Record
from loreboard.model.api.imports import (
    IMPORT_FILES,
    IMPORT_RECORDS,
    Choices,
    Imported,
    ImportedIds,
    Result,
    SourceRecord,
)
from loreboard.model.nodefile import NodeFile
from loreboard.store.files.node_files import SourceFile, source_id

BATCH_BYTES = limits.REQUEST_BYTES - 4096
# Other requests wait while a batch is merged.
BATCH_ITEMS = 500

Item = tuple[str, dict[str, Any]]


def converted(
    source: Source, project: str, get_imported: Callable[[dict[str, Any]], object], kept: Mapping[str, str]
) -> Iterator[SourceRecord]:
    """Return a source's records as nodes. `get_imported` runs that operation, so that stored records keep their ids."""
    assert source.reading
    earlier = Earlier({})
    if source.reading.kind in TRACKERS or any(record.naming for record in source.reading.records):
        origins = ImportedIds.model_validate(get_imported({"project": project})).origins
        checkout = checkout_of(project_folder(source.path))
        earlier = Earlier(origins, lambda folder: checkout is None or (checkout.root / folder).is_dir())
    return Conversion(source.reading, project, source.scope, earlier._replace(kept=kept)).records()


def drop_credentials(reading: ParsedSource) -> None:
    """Drop records that hold a credential. Do it before any text is cut, since half of one is not recognised."""

    def is_clean(record: Record) -> bool:
        try:
            refuse_credentials(f"{record.body}\n{record.key} {record.title} {record.summary} {record.fields}")
        except Invalid as error:
            cause = error.details[0].partition(" holds ")[2]
            reading.problems.append(Problem(record.origin, f"it holds {cause}", True))
            return False
        return True

    reading.records = list(filter(is_clean, reading.records))


def send_records(channel: Channel, records: Iterable[SourceRecord], choices: Choices) -> Iterator[Result]:
    return send_batches(channel, IMPORT_RECORDS.route, choices.model_dump(), records)


def send_batches(
    channel: Channel, route: str, fields: dict[str, Any], records: Iterable[SourceRecord]
) -> Iterator[Result]:
    items = ((record.origin, record.model_dump(exclude_defaults=True)) for record in records)
    return _send(items, lambda batch: channel.send(route, {**fields, "records": batch}))


def send_files(channel: Channel, path: Path, files: Iterable[SourceFile], choices: Choices) -> Iterator[Result]:
    from loreboard.store.git.command import checkout_position

    items: list[Item] = []
    for name, content, fault in files:
        name = name.encode(errors="replace").decode()
        try:
            if fault or len(content) > limits.IMPORT_FILE_BYTES:
                raise Invalid(fault or f"the file is larger than {limits.IMPORT_FILE_BYTES} bytes")
            items.append((name, {"name": name, "text": NodeFile.decode(content).text}))
        except Invalid as error:
            yield Result(origin=name, outcome="broken", cause=error.message)
    checkout = str(checkout_position(path)) if path.is_dir() else ""
    fields = {**choices.model_dump(), "source": source_id(path), "checkout": checkout}
    yield from _send(items, lambda batch: channel.send(IMPORT_FILES.route, {**fields, "files": batch}))


def _send(items: Iterable[Item], post: Callable[[list[dict[str, Any]]], Any]) -> Iterator[Result]:
    batch: list[dict[str, Any]] = []
    used = sent = 0

    def flush() -> list[Result]:
        try:
            return Imported.model_validate(post(batch)).results if batch else []
        except LoreError as error:
            if sent:
                error.details.append(f"the first {sent} were dealt with; run the command again for the rest")
            raise

    for origin, item in items:
        size = len(json.dumps(item)) + 2
        if size > BATCH_BYTES:
            cause = f"it takes {size} bytes to send and the limit is {BATCH_BYTES}; split it, or import on the server"
            yield Result(origin=origin, outcome="broken", cause=cause)
            continue
        if used + size > BATCH_BYTES or len(batch) == BATCH_ITEMS:
            yield from flush()
            batch, used, sent = [], 0, sent + len(batch)
        batch.append(item)
        used += size
    yield from flush()
