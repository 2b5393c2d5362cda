"""The operator's task executor: a program that adds kinds of source. It is run once for each request."""

import asyncio
import base64
import shlex
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from loreboard import limits
from loreboard.errors import SourceFailed
from loreboard.model.api.sources import CALLBACK_PATH
from loreboard.model.header import clip
from loreboard.model.problems import describe
from loreboard.model.values import Fetched, Json
from loreboard.outbound.programs import Finished, ProgramFailed, run_program
from loreboard.outbound.results import checked, off_loop
from loreboard.runtime.core import Core
from loreboard.services.boards.board_tokens import BoardTokens
from loreboard.services.boards.sources.base import SourceKind, SourceRequest
from loreboard.services.boards.sources.callbacks import Callbacks, FetchFiles, PendingFetch, ref

QUESTION_SECONDS = 10
FETCHES_AT_ONCE = 8
QUESTIONS_AT_ONCE = 4
# How long its capabilities, or its failure to give them, are remembered.
_DESCRIBED_SECONDS = 60
_UNDESCRIBED_SECONDS = 5
# How long the program may go on running after its callback.
_EXIT_SECONDS = 2
_FOLDER_FIELDS = ("boardSetupRoot", "boardRuntimeDir", "runtimeStatusDir", "cardsDir")


class _Answer(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class Capabilities(_Answer):
    source_kinds: Json
    version: str = ""
    subcommands: list[str] | None = None
    common_source_def_fields: Json | None = None

    def offers(self, subcommand: str) -> bool:
        return self.subcommands is None or subcommand in self.subcommands


class _Outcome(_Answer):
    ok: bool
    errors: list[str] | None = None
    error: str | None = None
    note: str | None = None
    reachable: bool | None = None
    result_value: Any = None


A = TypeVar("A", bound=_Answer)


class _Workspace(NamedTuple):
    """The temporary folder and board URL of one run of the program."""

    folder: Path
    server_url: str
    arguments: list[str]

    def source(self, request: SourceRequest) -> Json:
        return request.source | {"_projections": request.projections, "boardDir": str(self.folder)}

    def fetch_arguments(self, files: FetchFiles) -> list[str]:
        return ["run-source-fetch", *files.arguments, *self.arguments]


class Executor(SourceKind[None]):
    """Serves every kind of source that the task executor declares."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._command = shlex.split(core.settings.task_executor)
        self._tokens, self._callbacks = core.part(BoardTokens), core.part(Callbacks)
        # Separate limits, so that slow fetches do not hold up the checking of a card.
        self._fetches, self._questions = asyncio.Semaphore(FETCHES_AT_ONCE), asyncio.Semaphore(QUESTIONS_AT_ONCE)
        self._known = Capabilities.model_validate({"sourceKinds": {}})
        self._describing: asyncio.Task[None] | None = None
        self._describe_at = 0.0
        # Why it last failed to describe itself. What it said before then still counts.
        self.describe_error = ""

    async def capabilities(self, *, needed: bool = True) -> Capabilities:
        """Return what the program declares. After a failure, a caller waits for another try only if it is `needed`."""
        if self._command and time.monotonic() >= self._describe_at:
            if self._describing is None or self._describing.done():
                self._describing = asyncio.create_task(self._describe())
            if not self._known.source_kinds and (needed or not self.describe_error):
                await asyncio.shield(self._describing)
        return self._known

    def guide(self) -> Json:
        return self._known.source_kinds

    def parse(self, _given: Any, _key: str) -> None:
        """Accept anything, since only the program knows its fields. `issues` asks it."""

    async def issues(self, board: str, source: Json) -> list[str]:
        if not self._known.offers("validate-source-def"):
            return []
        async with self._workspace(board, self._questions) as space:
            outcome = await self._ask(_Outcome, ["validate-source-def", *space.arguments], source, QUESTION_SECONDS)
        errors = outcome.errors or ([] if outcome.ok else [_cause(outcome)])
        return [clip(error, 500) for error in errors[: limits.PROBLEMS]]

    async def fetch(self, _fields: None, request: SourceRequest) -> Fetched:
        run = self._preflight if request.reason == "preflight" else self._fetch
        return Fetched(await run(request), self._core.clock())

    async def probe(self, _fields: None, request: SourceRequest) -> Json:
        async with request.deadline():
            if not self._known.offers("probe-source-preflight"):
                await self._preflight(request)
                return {"reachable": True}
            outcome = await self._try("probe-source-preflight", request)
        if not outcome.ok and outcome.reachable is None:
            raise SourceFailed(_cause(outcome))
        note = outcome.error or outcome.note
        reachable = outcome.ok and outcome.reachable is not False
        return {"reachable": reachable} | ({"note": clip(note, 500)} if note else {})

    async def _preflight(self, request: SourceRequest) -> Any:
        if self._known.offers("run-source-preflight"):
            outcome = await self._try("run-source-preflight", request)
            if not outcome.ok:
                raise SourceFailed(_cause(outcome))
            return checked(outcome.result_value)
        async with self._workspace(request.board, self._fetches) as space:
            files = FetchFiles(space.folder)
            files.given.write_bytes(orjson.dumps(space.source(request)))
            _check_exit(await self._run(space.fetch_arguments(files), b"", request.seconds), files)
            return await asyncio.to_thread(files.result)

    async def _fetch(self, request: SourceRequest) -> Any:
        async with self._workspace(request.board, self._fetches) as space:
            files = FetchFiles(space.folder)
            with self._callbacks.expecting(request.board, files) as pending:
                url = space.server_url + CALLBACK_PATH.format(board=request.board)
                via = {"howToRun": "http:post", "whatToRun": ref("http-url", url)}
                given = {
                    "source_def": space.source(request),
                    "base_ref": ref("fs-path", space.folder),
                    "callback": {"token": pending.token, "via": via},
                }
                files.given.write_bytes(orjson.dumps(given))
                await self._until_reported(pending, space.fetch_arguments(files), request.seconds)
            return await asyncio.to_thread(files.result)

    async def _until_reported(self, pending: PendingFetch, arguments: list[str], seconds: float) -> None:
        """Run a fetch until its callback says how it ended. With no callback, the exit status decides."""
        running = asyncio.create_task(self._run(arguments, b"", seconds))
        reported: asyncio.Future[Any] = asyncio.wrap_future(pending.report)
        try:
            await asyncio.wait([running, reported], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([running], timeout=_EXIT_SECONDS)
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
        if not pending.report.done():
            _check_exit(running.result(), pending.files)
        elif failure := pending.report.result():
            raise SourceFailed(clip(failure, 500))

    async def _describe(self) -> None:
        try:
            self._known = await self._ask(Capabilities, ["describe-capabilities"], None, QUESTION_SECONDS)
            self._known.source_kinds.pop("cli", None)
            self.describe_error = ""
        except SourceFailed as error:
            self.describe_error = error.message
        self._describe_at = time.monotonic() + (_UNDESCRIBED_SECONDS if self.describe_error else _DESCRIBED_SECONDS)

    async def _try(self, subcommand: str, request: SourceRequest) -> _Outcome:
        async with self._workspace(request.board, self._fetches) as space:
            return await self._ask(_Outcome, [subcommand, *space.arguments], space.source(request), request.seconds)

    async def _ask(self, answer: type[A], arguments: list[str], given: Json | None, seconds: float) -> A:
        """Run a subcommand and parse its output, whatever the exit status: a "no" comes with status 1."""
        done = await self._run(arguments, b"" if given is None else orjson.dumps(given), seconds)
        try:
            return await off_loop(len(done.stdout), lambda: answer.model_validate_json(done.stdout))
        except ValidationError as error:
            cause = done.complaint if done.code else f"gave an answer that cannot be read: {describe(error)[0]}"
            raise SourceFailed(f"the task executor's {arguments[0]} {cause}") from None

    async def _run(self, arguments: list[str], stdin: bytes, seconds: float) -> Finished:
        try:
            return await run_program([*self._command, *arguments], stdin=stdin, seconds=seconds)
        except ProgramFailed as error:
            raise SourceFailed(f"the task executor's {arguments[0]} {error}") from None

    @asynccontextmanager
    async def _workspace(self, board: str, slots: asyncio.Semaphore) -> AsyncIterator[_Workspace]:
        async with slots:
            with (
                TemporaryDirectory(prefix="loreboard-executor-", ignore_cleanup_errors=True) as folder,
                self._tokens.server_url(board, "task executor") as server_url,
            ):
                extra = {"boardId": board, **dict.fromkeys(_FOLDER_FIELDS, folder), "serverUrl": server_url}
                yield _Workspace(Path(folder), server_url, ["--extra", base64.b64encode(orjson.dumps(extra)).decode()])


def _cause(outcome: _Outcome) -> str:
    return clip(outcome.error or outcome.note or "the task executor gave no reason", 500)


def _check_exit(done: Finished, files: FetchFiles) -> None:
    if done.code:
        raise SourceFailed(clip(files.error() or f"the task executor {done.complaint}", 500))
