"""How a task executor returns a fetch: the files that it reads and writes, and the callbacks that end it."""

import base64
import secrets
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from loreboard.errors import Invalid, NotFound, SourceFailed
from loreboard.model.api.boards import Data
from loreboard.model.api.sources import FETCH_DONE, FETCH_FAILED, REPORT_FETCH, FetchDone, FetchFailed, FetchReport
from loreboard.model.node import Actor
from loreboard.outbound.results import RESULT_BYTES, Budget, parse_json
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers

handles = Handlers()


def ref(kind: str, value: object) -> str:
    written = orjson.dumps({"kind": kind, "value": str(value)})
    return "b64:" + base64.urlsafe_b64encode(written).decode().rstrip("=")


class FetchFiles:
    def __init__(self, folder: Path) -> None:
        self.given, self._out, self._err = (folder / name for name in ("in.json", "out.json", "err.txt"))

    @property
    def arguments(self) -> list[str]:
        named = {"--in-ref": self.given, "--out-ref": self._out, "--err-ref": self._err}
        return [word for option, path in named.items() for word in (option, ref("fs-path", path))]

    def is_out(self, reported: str) -> bool:
        """Return whether a ref names the out file. It is decoded, since an executor may encode it differently."""
        try:
            named = orjson.loads(base64.urlsafe_b64decode(reported.removeprefix("b64:") + "=="))
        except ValueError:
            return False
        return isinstance(named, dict) and named.get("value") == str(self._out)

    def result(self) -> Any:
        """Return the out file as JSON, or else as trimmed text."""
        content = _start_of(self._out, RESULT_BYTES + 1)
        if content is None:
            raise SourceFailed("the task executor wrote no result")
        Budget().spend(len(content))
        try:
            return parse_json(content)
        except orjson.JSONDecodeError:
            return content.decode(errors="replace").strip()

    def error(self) -> str:
        return (_start_of(self._err, 4096) or b"").decode(errors="replace").strip()


def _start_of(path: Path, max_bytes: int) -> bytes | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return file.read(max_bytes)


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

    def finish(self, board: str, token: str, *, out_ref: str = "", failure: str | None = None) -> Data:
        pending = self._pending.get((board, token))
        if pending and failure is None and not pending.files.is_out(out_ref):
            raise Invalid("ref must be the --out-ref of this fetch")
        if pending is None or not self._pending.pop((board, token), None):
            raise NotFound("no fetch is waiting for this token: it has been used, or the fetch has ended")
        pending.report.set_result(failure)
        return Data(data={"ok": True})


@handles(REPORT_FETCH)
def report_fetch(core: Core, actor: Actor, request: FetchReport) -> Data:
    if request.status == "failed":
        return fetch_failed(core, actor, request)
    return core.part(Callbacks).finish(request.board, request.token, out_ref=request.ref)


@handles(FETCH_DONE)
def fetch_done(core: Core, _: Actor, request: FetchDone) -> Data:
    return core.part(Callbacks).finish(request.board, request.token, out_ref=request.ref)


@handles(FETCH_FAILED)
def fetch_failed(core: Core, _: Actor, request: FetchFailed) -> Data:
    reason = request.reason.strip() or "the task executor gave no reason"
    return core.part(Callbacks).finish(request.board, request.token, failure=reason)
