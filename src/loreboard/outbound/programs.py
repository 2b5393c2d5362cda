"""Runs a program that the operator has registered: with no shell, within a deadline, and leaving nothing behind."""

import asyncio
import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from loreboard.model.header import clip
from loreboard.paths import environment_without_settings

OUTPUT_BYTES = 16 * 1024 * 1024
_KEPT_STDERR_BYTES = 16 * 1024
_POLL_SECONDS = 0.05

_running: set[int] = set()


class Finished(NamedTuple):
    code: int
    stdout: bytes
    # Only its end, if there was much.
    stderr: bytes

    @property
    def complaint(self) -> str:
        """The exit status and the end of stderr, worded to follow the program's name."""
        said = clip(self.stderr[-300:].decode(errors="replace"), 300)
        return f"exited with status {self.code}" + (f": {said}" if said else "")


class ProgramFailed(Exception):
    """A program did not run to its end. The message follows its name: "did not start: Permission denied"."""


class TooMuchOutput(ProgramFailed):
    pass


async def run_program(argv: Sequence[str], *, stdin: bytes, seconds: float, max_output: int = OUTPUT_BYTES) -> Finished:
    """Run a program and then kill its process group. Raises `ProgramFailed`, but not for an exit status."""
    # Files, because a pipe blocks on a program that does not read, or on a child that keeps it open.
    with TemporaryFile() as given, TemporaryFile() as stdout, TemporaryFile() as stderr:
        given.write(stdin)
        given.seek(0)
        environment = environment_without_settings()
        try:
            # Not asyncio's own: cancelled while it starts one, that kills the program but not its children.
            process = subprocess.Popen(
                argv, stdin=given, stdout=stdout, stderr=stderr, env=environment, start_new_session=True
            )
        except OSError as error:
            raise ProgramFailed(f"did not start: {error.strerror}") from None
        _running.add(process.pid)
        try:
            async with asyncio.timeout(seconds):
                await _watch(process, [stdout, stderr], max_output)
        except TimeoutError:
            raise ProgramFailed(f"did not finish within {seconds:g} seconds") from None
        finally:
            _kill(process.pid)
        return Finished(process.returncode, _end_of(stdout, max_output), _end_of(stderr, _KEPT_STDERR_BYTES))


def kill_all() -> None:
    """Kill every running program, before this process exits."""
    for group in _running.copy():
        _kill(group)


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


async def is_set_within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def _kill(group: int) -> None:
    signal_group(group, signal.SIGKILL)
    _running.discard(group)


async def _watch(process: subprocess.Popen[bytes], outputs: list[IO[bytes]], max_output: int) -> None:
    loop, exited = asyncio.get_running_loop(), asyncio.Event()

    def reap() -> None:
        process.wait()
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(exited.set)

    threading.Thread(target=reap, name="program", daemon=True).start()
    while not exited.is_set():
        await is_set_within(_POLL_SECONDS, exited)
        if any(os.fstat(output.fileno()).st_size > max_output for output in outputs):
            raise TooMuchOutput(f"printed over {max_output} bytes")


def _end_of(file: IO[bytes], max_bytes: int) -> bytes:
    size = os.fstat(file.fileno()).st_size
    return os.pread(file.fileno(), min(size, max_bytes), max(0, size - max_bytes))
