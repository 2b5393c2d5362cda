"""The operator's task executor: a program, run once for each question, that adds kinds of source."""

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
from loreboard.model.values import Json
from loreboard.outbound.executor_files import FetchFiles, ref
from loreboard.outbound.programs import Finished, ProgramFailed, run_program
from loreboard.outbound.results import checked, off_loop
from loreboard.runtime.core import Core
from loreboard.services.boards.board_tokens import BoardTokens
from loreboard.services.boards.sources.callbacks import Callbacks, Waiting

QUESTION_SECONDS = 10
FETCHES_AT_ONCE = 8
QUESTIONS_AT_ONCE = 4
# How long its capabilities, or its failure to give them, are remembered.
_DESCRIBED_SECONDS = 60
_UNDESCRIBED_SECONDS = 5
# For tidying up after its callback.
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


class _Setting(NamedTuple):
    """What one run of the program is lent."""

    folder: Path
    server_url: str
    arguments: list[str]


class Executor:
    """Its methods raise `SourceFailed`. Callers set the deadline of a fetch, by cancelling it."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._command = shlex.split(core.settings.task_executor)
        self._tokens, self._callbacks = core.part(BoardTokens), core.part(Callbacks)
        # Apart, so that slow fetches do not hold up the checking of a card.
        self._fetches, self._questions = asyncio.Semaphore(FETCHES_AT_ONCE), asyncio.Semaphore(QUESTIONS_AT_ONCE)
        self._known = Capabilities.model_validate({"sourceKinds": {}})
        self._describing: asyncio.Task[None] | None = None
        self._describe_at = 0.0
        # Why it last failed to describe itself. What it said before then still counts.
        self.trouble = ""

    async def capabilities(self, *, needed: bool = True) -> Capabilities:
        """Once it has failed to give them, only callers that cannot do without wait for another try."""
        if self._command and time.monotonic() >= self._describe_at:
            if self._describing is None or self._describing.done():
                self._describing = asyncio.create_task(self._describe())
            if not self._known.source_kinds and (needed or not self.trouble):
                await asyncio.shield(self._describing)
        return self._known

    async def issues(self, board: str, source: Json) -> list[str]:
        if not self._known.offers("validate-source-def"):
            return []
        async with self._lent(board, self._questions) as lent:
            outcome = await self._ask(_Outcome, ["validate-source-def", *lent.arguments], source, QUESTION_SECONDS)
        errors = outcome.errors or ([] if outcome.ok else [_cause(outcome)])
        return [clip(error, 500) for error in errors[: limits.PROBLEMS]]

    async def probe(self, board: str, source: Json, seconds: float) -> Json:
        if not self._known.offers("probe-source-preflight"):
            await self.preflight(board, source, seconds)
            return {"reachable": True}
        outcome = await self._try("probe-source-preflight", board, source, seconds)
        if not outcome.ok and outcome.reachable is None:
            raise SourceFailed(_cause(outcome))
        note = outcome.error or outcome.note
        reachable = outcome.ok and outcome.reachable is not False
        return {"reachable": reachable} | ({"note": clip(note, 500)} if note else {})

    async def preflight(self, board: str, source: Json, seconds: float) -> Any:
        if self._known.offers("run-source-preflight"):
            if not (outcome := await self._try("run-source-preflight", board, source, seconds)).ok:
                raise SourceFailed(_cause(outcome))
            return checked(outcome.result_value)
        async with self._lent(board, self._fetches) as lent:
            files = FetchFiles(lent.folder)
            files.given.write_bytes(orjson.dumps(source | {"boardDir": str(lent.folder)}))
            _check_exit(await self._run(["run-source-fetch", *files.arguments, *lent.arguments], b"", seconds), files)
            return await asyncio.to_thread(files.result)

    async def fetch(self, board: str, source: Json, seconds: float) -> Any:
        async with self._lent(board, self._fetches) as lent:
            files = FetchFiles(lent.folder)
            with self._callbacks.expecting(board, files) as waiting:
                url = lent.server_url + CALLBACK_PATH.format(board=board)
                via = {"howToRun": "http:post", "whatToRun": ref("http-url", url)}
                given = {
                    "source_def": source | {"boardDir": str(lent.folder)},
                    "base_ref": ref("fs-path", lent.folder),
                    "callback": {"token": waiting.token, "via": via},
                }
                files.given.write_bytes(orjson.dumps(given))
                await self._until_reported(waiting, ["run-source-fetch", *files.arguments, *lent.arguments], seconds)
            return await asyncio.to_thread(files.result)

    async def _until_reported(self, waiting: Waiting, arguments: list[str], seconds: float) -> None:
        """A callback decides. Without one, the exit status does."""
        running = asyncio.create_task(self._run(arguments, b"", seconds))
        reported: asyncio.Future[Any] = asyncio.wrap_future(waiting.report)
        try:
            await asyncio.wait([running, reported], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([running], timeout=_EXIT_SECONDS)
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
        if not waiting.report.done():
            _check_exit(running.result(), waiting.files)
        elif failure := waiting.report.result():
            raise SourceFailed(clip(failure, 500))

    async def _describe(self) -> None:
        try:
            self._known = await self._ask(Capabilities, ["describe-capabilities"], None, QUESTION_SECONDS)
            self._known.source_kinds.pop("cli", None)
            self.trouble = ""
        except SourceFailed as error:
            self.trouble = error.message
        self._describe_at = time.monotonic() + (_UNDESCRIBED_SECONDS if self.trouble else _DESCRIBED_SECONDS)

    async def _try(self, subcommand: str, board: str, source: Json, seconds: float) -> _Outcome:
        async with self._lent(board, self._fetches) as lent:
            given = source | {"boardDir": str(lent.folder)}
            return await self._ask(_Outcome, [subcommand, *lent.arguments], given, seconds)

    async def _ask(self, answer: type[A], arguments: list[str], given: Json | None, seconds: float) -> A:
        """Its output counts whatever its exit status, since a "no" comes with status 1."""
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
    async def _lent(self, board: str, places: asyncio.Semaphore) -> AsyncIterator[_Setting]:
        async with places:
            with (
                TemporaryDirectory(prefix="loreboard-executor-", ignore_cleanup_errors=True) as folder,
                self._tokens.server_url(board, "task executor") as server_url,
            ):
                extra = {"boardId": board, **dict.fromkeys(_FOLDER_FIELDS, folder), "serverUrl": server_url}
                yield _Setting(Path(folder), server_url, ["--extra", base64.b64encode(orjson.dumps(extra)).decode()])


def _cause(outcome: _Outcome) -> str:
    return clip(outcome.error or outcome.note or "the task executor gave no reason", 500)


def _check_exit(done: Finished, files: FetchFiles) -> None:
    if done.code:
        raise SourceFailed(clip(files.error() or f"the task executor {done.complaint}", 500))
