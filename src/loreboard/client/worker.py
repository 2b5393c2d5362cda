"""A workflow worker and its configuration: poll for steps, claim one, run its command, and report the verdict."""

import asyncio
import logging
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import httpx2
import orjson
from pydantic import BaseModel, Field, HttpUrl, StringConstraints, ValidationError

from loreboard.client.worker_command import Outcome, run_command
from loreboard.errors import Invalid, Unauthorized
from loreboard.model.header import clip
from loreboard.model.problems import describe, quoted
from loreboard.paths import child_environment

logger = logging.getLogger(__name__)

REQUEST_SECONDS = 35
# A command is stopped this long before its lease ends, or a fifth of the lease if that is less.
REPORT_SECONDS = 10
MAX_PAUSE_SECONDS = 5
CONFIG_BYTES = 1024 * 1024

_Milliseconds = Annotated[int, Field(gt=0, le=2**31)]


class Capability(BaseModel, extra="allow"):
    argv: list[Annotated[str, Field(pattern=r"^[^\x00]*$")]] = Field(min_length=1)
    timeout_ms: _Milliseconds = 900_000


class WorkerConfig(BaseModel, extra="allow"):
    server: HttpUrl = Field(repr=False)
    token: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[!-~]+$")] = Field(repr=False)
    poll_ms: _Milliseconds = 1000
    capabilities: dict[Annotated[str, Field(pattern=r"^[^,\s]+$")], Capability] = Field(min_length=1)

    @property
    def origin(self) -> str:
        """The server's address without a path, or a password that a log would show."""
        return f"{self.server.scheme}://{self.server.host}:{self.server.port}"

    def unknown_keys(self) -> list[str]:
        return [key for part in (self, *self.capabilities.values()) for key in part.model_extra or ()]


def read_config(path: Path) -> WorkerConfig:
    """Read and check the worker's configuration. Raises `Invalid`, which never quotes the token."""
    with path.open("rb") as file:
        content = file.read(CONFIG_BYTES + 1)
    if len(content) > CONFIG_BYTES:
        raise Invalid(f"{path} has more than {CONFIG_BYTES} bytes, so it is no worker configuration")
    try:
        config = WorkerConfig.model_validate(orjson.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        raise Invalid(*(f"{path}: {problem}" for problem in describe(error))) from None
    except ValueError as error:
        raise Invalid(f"{path} is not JSON in UTF-8: {error}") from None
    # Found now, a wrong path fails the worker. Found later, it would fail someone's run.
    for label, capability in config.capabilities.items():
        if shutil.which(capability.argv[0]) is None:
            raise Invalid(
                f"{path}: capabilities.{label}.argv: there is no program {quoted(capability.argv[0])} to run; "
                "no shell is used, so give the program and each argument as separate items"
            )
    return config


class _Item(BaseModel, extra="allow"):
    run_id: str
    step: str
    capability: str
    inputs: Any = None
    iteration: int | None = None
    lease_ms: int = 900_000

    def path(self, action: str) -> str:
        return f"/v1/runs/{quote(self.run_id, safe='')}/steps/{quote(self.step, safe='')}/{action}"

    def guard(self) -> dict[str, int]:
        return {} if self.iteration is None else {"iteration": self.iteration}

    def __str__(self) -> str:
        return f"{self.run_id} {self.step}"


class _Work(BaseModel):
    work: list[_Item]


class _Lease(BaseModel):
    generation: int


class _Claimed(BaseModel):
    lease: _Lease


class _Outage(Exception):
    """The server is unreachable or failing, so the request is worth retrying."""


async def work(config: WorkerConfig) -> None:
    """Work until a signal says to stop. Raises `Unauthorized` if the server refuses the token."""
    headers = {"Authorization": f"Bearer {config.token}", "Content-Type": "application/json"}
    # A proxy named in the environment would see the token.
    async with httpx2.AsyncClient(
        base_url=config.origin, headers=headers, timeout=REQUEST_SECONDS, trust_env=False
    ) as http:
        worker = _Worker(config, http)
        task = asyncio.create_task(worker.run())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, worker.stop, task)
        with suppress(asyncio.CancelledError):
            await task
    logger.info("Stopped")


class _Worker:
    def __init__(self, config: WorkerConfig, http: httpx2.AsyncClient) -> None:
        self._config, self._http = config, http
        self._environment = {name: value for name, value in child_environment().items() if config.token not in value}
        self._busy = self._stopping = False
        self._outage = ""

    def stop(self, task: asyncio.Task[None]) -> None:
        if self._busy and not self._stopping:
            logger.info("Stopping once this step is reported. Signal again to kill it")
        else:
            task.cancel()
        self._stopping = True

    async def run(self) -> None:
        logger.info("Working on %s for %s", ", ".join(self._config.capabilities), self._config.origin)
        while not self._stopping:
            worked = False
            try:
                for item in await self._poll():
                    if item.capability in self._config.capabilities and not self._stopping:
                        worked |= await self._claim_and_run(item)
            except _Outage as outage:
                self._log_outage(str(outage))
            # A finished step often makes the next one ready, so only an idle worker waits.
            if not worked and not self._stopping:
                await asyncio.sleep(self._config.poll_ms / 1000)

    async def _poll(self) -> list[_Item]:
        reply = await self._send("GET", "/v1/work", params={"capability": ",".join(self._config.capabilities)})
        if reply.status_code in (401, 403):
            raise Unauthorized(f"{self._config.origin} refused the token: {self._cause(reply)}")
        if reply.status_code != 200:
            raise _Outage(f"GET /v1/work gave {self._cause(reply)}")
        try:
            items = _Work.model_validate_json(reply.content).work
        except ValidationError:
            raise _Outage("GET /v1/work gave no list of work; is this the right address?") from None
        self._log_outage("")
        return items

    async def _claim_and_run(self, item: _Item) -> bool:
        """Do a step, unless another worker claims it first. Return whether that moved its run on."""
        self._busy = True
        try:
            lease_end = time.monotonic() + item.lease_ms / 1000
            reply = await self._send("POST", item.path("claim"), content=orjson.dumps(item.guard()))
            try:
                generation = _Claimed.model_validate_json(reply.content).lease.generation
            except ValidationError:
                if _error(reply).get("code") != "not_ready":
                    logger.warning("%s: the claim gave %s", item, self._cause(reply))
                return False
            logger.info("%s: started", item)
            return await self._report(item, generation, await self._execute(item, lease_end), lease_end)
        finally:
            self._busy = False

    async def _execute(self, item: _Item, lease_end: float) -> Outcome:
        capability = self._config.capabilities[item.capability]
        # A verdict after the lease counts for nothing, so a command that outlasts it would be run for ever.
        margin = min(REPORT_SECONDS, item.lease_ms / 1000 / 5)
        leased = lease_end - time.monotonic() - margin
        seconds = min(capability.timeout_ms / 1000, leased)
        environment = {**self._environment, "SPOR_STEP": item.model_dump_json(exclude_unset=True)}
        stdin = orjson.dumps(item.inputs or {})
        outcome = await run_command(capability.argv, stdin, environment, seconds, grace=margin / 5)
        if outcome.status == "failed" and outcome.result["error"] == "timeout":
            limit = "the step's lease_ms" if seconds == leased else "the worker's timeout_ms"
            return outcome._replace(log=f"{outcome.log}\n[stopped after {seconds:.1f} s, by {limit}]".lstrip())
        return outcome

    async def _report(self, item: _Item, generation: int, outcome: Outcome, lease_end: float) -> bool:
        """Send the verdict, retrying until the lease ends, and return whether it was accepted. A repeat is harmless."""
        verdict = orjson.dumps({"lease": generation, **outcome._asdict(), **item.guard()})
        pause = 0.1
        while True:
            try:
                reply = await self._send("POST", item.path("complete"), content=verdict)
                break
            except _Outage as outage:
                self._log_outage(str(outage))
            if time.monotonic() >= lease_end:
                logger.warning("%s: %s, but its lease ended before the server answered", item, outcome.status)
                return False
            await asyncio.sleep(pause)
            pause = min(2 * pause, MAX_PAUSE_SECONDS)
        if reply.status_code == 200:
            logger.info("%s: %s", item, outcome.status)
        else:
            logger.warning("%s: %s, but the verdict was refused: %s", item, outcome.status, self._cause(reply))
        return reply.status_code == 200

    async def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        try:
            reply = await self._http.request(method, path, **options)
        except httpx2.RequestError as error:
            raise _Outage(self._printable(f"{type(error).__name__}: {error}")) from None
        if reply.status_code == 429 or reply.is_server_error:
            raise _Outage(self._cause(reply))
        return reply

    def _log_outage(self, outage: str) -> None:
        """Log an outage when it starts and when it ends, not at every poll."""
        if outage and outage != self._outage:
            logger.warning("No service from %s, so trying again: %s", self._config.origin, outage)
        elif self._outage and not outage:
            logger.info("The server is back")
        self._outage = outage

    def _cause(self, reply: httpx2.Response) -> str:
        error = _error(reply)
        said = f"{error.get('code')}: {error.get('message')}" if error else reply.reason_phrase
        moved = f" to {reply.headers['location']}, which is not followed" if reply.has_redirect_location else ""
        return self._printable(f"HTTP {reply.status_code} {said}{moved}")

    def _printable(self, text: str) -> str:
        # A proxy's error may quote the request's headers.
        return clip(text.replace(self._config.token, "[token]"), 300)


def _error(reply: httpx2.Response) -> dict[str, Any]:
    with suppress(ValueError):
        match orjson.loads(reply.content):
            case {"error": dict(error)}:
                return error
    return {}
