"""Run one step's command, and turn how it ended into a verdict.

Unlike `run_program`, it lets a command print without limit, clean up after SIGTERM, and leave a service running.
"""

import asyncio
import signal
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import orjson

from loreboard.outbound.programs import is_set_within, signal_group

# With the log, even if every character needs an escape, a verdict stays under the server's 1 MB for a request.
RESULT_BYTES = 896 * 1024
LOG_BYTES = 16 * 1024
LOG_LINES = 40


class Outcome(NamedTuple):
    status: str
    result: Any
    log: str


class _Output(asyncio.SubprocessProtocol):
    """Keeps the start of stdout and the end of both streams, however much the command prints."""

    def __init__(self) -> None:
        self.stdout, self.tail = bytearray(), bytearray()
        self.exited, self.drained = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1 and len(self.stdout) <= RESULT_BYTES:
            self.stdout += data
        self.tail += data
        del self.tail[:-LOG_BYTES]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()

    def log(self) -> str:
        return "\n".join(self.tail.decode(errors="replace").rstrip("\n").split("\n")[-LOG_LINES:])


async def run_command(
    argv: Sequence[str], stdin: bytes, env: Mapping[str, str], seconds: float, grace: float
) -> Outcome:
    """Run a command for up to `seconds`. `grace` is the time from SIGTERM to SIGKILL, and the wait for late output."""
    loop = asyncio.get_running_loop()
    try:
        # In a session of its own, the command and its children can be signalled together, and Ctrl-C misses them.
        process, output = await loop.subprocess_exec(_Output, *argv, env=env, start_new_session=True)
    except OSError as error:
        return Outcome("failed", {"error": "spawn_failed", "code": None}, f"{argv[0]}: {error.strerror}")
    pipe = cast(asyncio.WriteTransport, process.get_pipe_transport(0))
    in_time = False
    try:
        pipe.write(stdin)
        pipe.write_eof()
        in_time = await is_set_within(seconds, output.exited)
        if not in_time:
            signal_group(process.get_pid(), signal.SIGTERM)
        # Not for ever: a service that the command left running may hold the pipes open.
        await is_set_within(grace, output.drained)
    finally:
        if not in_time:
            signal_group(process.get_pid(), signal.SIGKILL)
            await is_set_within(grace, output.exited)
        process.close()
    code = process.get_returncode()
    if in_time and code == 0:
        return Outcome("succeeded", _result(output.stdout), output.log())
    return Outcome("failed", {"error": "nonzero_exit" if in_time else "timeout", "code": code}, output.log())


def _result(stdout: bytearray) -> Any:
    text = stdout.decode("utf-8-sig", errors="replace")
    try:
        encoded = orjson.dumps(orjson.loads(text))
    except (ValueError, TypeError):
        encoded = orjson.dumps({"output": text.rstrip("\r\n")})
    return orjson.Fragment(encoded) if max(len(stdout), len(encoded)) <= RESULT_BYTES else {"truncated": True}
