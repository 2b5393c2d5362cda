"""Exports the graph as a tarball of its files, or a git bundle of their history."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from loreboard.errors import Forbidden, NotFound, NotReady, Unimplemented
from loreboard.model.api.base import Download
from loreboard.model.api.overview import EXPORT, Export
from loreboard.model.node import Actor, file_order
from loreboard.runtime.core import Core
from loreboard.services.auth import identity
from loreboard.services.handlers import Handlers
from loreboard.store import log
from loreboard.store.files import node_files

handles = Handlers()

_CHUNK_BYTES = 256 * 1024


@handles(EXPORT)
def export(core: Core, actor: Actor, request: Export) -> Download:
    if request.auth:
        raise Unimplemented("tokens are never exported; leave out auth, and mint new ones on the other server")
    if request.history and not identity.is_admin(core, actor):
        raise Forbidden("only an admin may export the history")
    plain = _bundle(core) if request.history else _tarball(core)
    return Download("application/gzip", plain.headers, node_files.gzipped(plain.chunks)) if request.gzip else plain


def _bundle(core: Core) -> Download:
    """Return the history as a git bundle. It is made whole first, so a failure is an error, not a short file."""
    mirrored = core.mirroring.wait_for(core.cache.position.seq)
    if mirrored is None:
        raise NotReady(f"the history would be incomplete, because {core.mirroring.trouble()}")
    if mirrored.head is None:
        raise NotFound("the graph has no history yet")
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile(dir=core.settings.home))
        head = core.mirroring.mirror.bundle(file)
        on_failure.pop_all()
    headers = {"x-substrate-head": head, "x-substrate-node-count": str(core.cache.node_count)}
    return Download("application/x-git-bundle", headers, _chunks(file))


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def _tarball(core: Core) -> Download:
    """Return the files of the commit that the reply names. With a failing mirror it names none."""
    seq = core.cache.position.seq
    mirrored = core.mirroring.wait_for(seq)
    seq = mirrored.seq if mirrored else seq
    with core.database.reading() as connection:
        changes = log.latest(connection, 0, seq, readable_only=True)
        modified = log.time_of(connection, seq)
    ids = sorted(filter(node_files.fits_tarball, changes), key=file_order)
    headers = {"x-substrate-node-count": str(len(ids))}
    if mirrored and mirrored.head:
        headers["x-substrate-head"] = mirrored.head
    if len(ids) < len(changes):
        headers["x-substrate-skipped"] = str(len(changes) - len(ids))
    pages = core.archive.pages(changes[node_id] for node_id in ids)
    chunks = node_files.tarball((((one.node_id, one.content) for one in page) for page in pages), modified)
    return Download("application/x-tar", headers, chunks)
