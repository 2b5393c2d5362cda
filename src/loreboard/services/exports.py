"""The graph as a tarball of its files."""

from loreboard.model.api.base import Download
from loreboard.model.api.overview import EXPORT, Export
from loreboard.model.node import Actor, file_order
from loreboard.services.core import Core
from loreboard.services.handlers import handles
from loreboard.store import files, log


@handles(EXPORT)
def export(core: Core, _actor: Actor, request: Export) -> Download:
    """The files are exactly those of the commit that the reply names. With a failing mirror it names none."""
    seq = core.replica.position.seq
    mirrored = core.mirroring.wait_for(seq)
    seq = mirrored.seq if mirrored else seq
    with core.database.reading() as connection:
        changes = log.latest(connection, 0, seq, readable_only=True)
        modified = log.time_of(connection, seq)
    ids = sorted(filter(files.fits_tarball, changes), key=file_order)
    headers = {"x-substrate-node-count": str(len(ids))}
    if mirrored and mirrored.head:
        headers["x-substrate-head"] = mirrored.head
    if len(ids) < len(changes):
        headers["x-substrate-skipped"] = str(len(changes) - len(ids))
    pages = core.replica.archive.pages(changes[node_id] for node_id in ids)
    chunks = files.tarball((((one.node_id, one.content) for one in page) for page in pages), modified)
    if request.gzip:
        return Download("application/gzip", headers, files.gzipped(chunks))
    return Download("application/x-tar", headers, chunks)
