"""The callbacks by which a task executor reports how a fetch ended."""

import secrets
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import NamedTuple

from loreboard.errors import Invalid, NotFound
from loreboard.model.api.boards import Data
from loreboard.model.api.sources import FETCH_DONE, FETCH_FAILED, REPORT_FETCH, FetchDone, FetchFailed, FetchReport
from loreboard.model.node import Actor
from loreboard.outbound.executor_files import FetchFiles
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers

handles = Handlers()


class PendingFetch(NamedTuple):
    token: str
    files: FetchFiles
    # Why it failed, or None if the out file is ready.
    report: Future[str | None]


class Callbacks:
    """The fetches that await a callback. They are held in memory, so the executor is given this process's address."""

    def __init__(self, _: Core) -> None:
        self._pending: dict[tuple[str, str], PendingFetch] = {}

    @contextmanager
    def expecting(self, board: str, files: FetchFiles) -> Iterator[PendingFetch]:
        pending = PendingFetch(secrets.token_hex(24), files, Future())
        self._pending[board, pending.token] = pending
        try:
            yield pending
        finally:
            self._pending.pop((board, pending.token), None)

    def done(self, board: str, token: str, ref: str) -> Data:
        pending = self._pending.get((board, token))
        if pending and not pending.files.is_out(ref):
            raise Invalid("ref must be the --out-ref of this fetch")
        return self._finish(board, token, None)

    def failed(self, board: str, token: str, reason: str) -> Data:
        return self._finish(board, token, reason.strip() or "the task executor gave no reason")

    def _finish(self, board: str, token: str, failure: str | None) -> Data:
        pending = self._pending.pop((board, token), None)
        if pending is None:
            raise NotFound("no fetch is waiting for this token: it has been used, or the fetch has ended")
        pending.report.set_result(failure)
        return Data(data={"ok": True})


@handles(REPORT_FETCH)
def report_fetch(core: Core, actor: Actor, request: FetchReport) -> Data:
    if request.status == "failed":
        return fetch_failed(core, actor, request)
    return core.part(Callbacks).done(request.board, request.token, request.ref)


@handles(FETCH_DONE)
def fetch_done(core: Core, _: Actor, request: FetchDone) -> Data:
    return core.part(Callbacks).done(request.board, request.token, request.ref)


@handles(FETCH_FAILED)
def fetch_failed(core: Core, _: Actor, request: FetchFailed) -> Data:
    return core.part(Callbacks).failed(request.board, request.token, request.reason)
