"""Pools of worker processes that take requests and answer in lines. One that dies or stalls is replaced."""

import logging
import os
import select
import signal
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from weakref import WeakSet

from loreboard.sandbox.process import is_ready_soon

logger = logging.getLogger(__name__)

_DEFAULT_WORKERS = 4
# A worker ends itself when its CPU time is up. This is for one that is stuck without using any.
_STALL_SECONDS = 10
# An answer that takes this long is checked for still being wanted, and again as often.
_CHECK_SECONDS = 0.05
# jlens's allocator would reserve 1 GiB of addresses on import, which is all that a worker may have.
_SETTINGS = {"MIMALLOC_ARENA_RESERVE": "32MiB"}

# How many workers have died or stalled, by module.
lost: Counter[str] = Counter()
_started: WeakSet[subprocess.Popen[bytes]] = WeakSet()
_exiting = threading.Event()


def kill_all() -> None:
    """Kill every worker, busy or idle, before this process exits."""
    _exiting.set()
    for process in list(_started):
        process.kill()


class WorkerLost(Exception):
    def __init__(self, exit_code: int | None) -> None:
        self.exit_code = exit_code
        self.out_of_time = exit_code in (None, -signal.SIGPROF)
        self.aborted = exit_code == -signal.SIGABRT


class Unwanted(Exception):
    """The caller no longer needs the answer, so its worker was killed."""


class Worker:
    def __init__(self, module: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # An engine that crashes may print its input, which has no place in the server's log.
            stderr=subprocess.DEVNULL,
            # It needs none of the server's settings, and some are secret.
            env={name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_"))} | _SETTINGS,
            process_group=0,
        )
        _started.add(self._process)
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._input, self._output = self._process.stdin, self._process.stdout
        self._readable = select.poll()
        self._readable.register(self._output, select.POLLIN)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: bytes, answers: int, is_wanted: Callable[[], bool] = lambda: True) -> Iterator[bytes]:
        """Send a request and yield this many lines. Raises `WorkerLost` or `Unwanted`."""
        with suppress(BrokenPipeError):
            self._input.write(request)
            self._input.flush()
        unfinished: list[bytes] = []
        while answers:
            if not is_ready_soon(self._readable):
                self._wait(is_wanted)
            chunk = os.read(self._output.fileno(), 2**16)
            if not chunk:
                raise WorkerLost(self._process.wait())
            *lines, rest = chunk.split(b"\n")
            if lines:
                lines[0], unfinished = b"".join([*unfinished, lines[0]]), []
            unfinished.append(rest)
            answers -= len(lines)
            yield from lines

    def _wait(self, is_wanted: Callable[[], bool]) -> None:
        for _ in range(round(_STALL_SECONDS / _CHECK_SECONDS)):
            if self._readable.poll(_CHECK_SECONDS * 1000):
                return
            if not is_wanted():
                raise Unwanted
        raise WorkerLost(None)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._output.close()
        with suppress(BrokenPipeError):
            self._input.close()


class Pool:
    """Owns the workers of one module, starting each on first use and lending it to one thread at a time.

    A semaphore caps how many are busy. The idle list needs no lock, since `append` and `pop` are atomic.
    """

    def __init__(self, module: str, max_workers: int = _DEFAULT_WORKERS, max_idle: int = _DEFAULT_WORKERS) -> None:
        self._module, self._max_idle = module, max_idle
        self._idle: list[Worker] = []
        self._slots = threading.Semaphore(max_workers)

    def ask(self, request: bytes, answers: int, is_wanted: Callable[[], bool] = lambda: True) -> Iterator[bytes]:
        """Send a request to a worker and yield its answers. If the worker is killed from outside, retry once."""
        given = 0
        try:
            with self._worker() as worker:
                for line in worker.ask(request, answers, is_wanted):
                    given += 1
                    yield line
        except WorkerLost as error:
            if error.exit_code != -signal.SIGKILL or _exiting.is_set():
                raise
            # What killed it may have killed the idle ones too, and they take a moment to die.
            self.close()
            with self._worker() as worker:
                yield from islice(worker.ask(request, answers, is_wanted), given, None)

    @contextmanager
    def _worker(self) -> Iterator[Worker]:
        with self._slots:
            worker = self._take()
            try:
                yield worker
            except BaseException as error:
                worker.kill()
                if isinstance(error, WorkerLost):
                    self._note_loss(error.exit_code)
                raise
            if len(self._idle) < self._max_idle:
                self._idle.append(worker)
            else:
                worker.kill()

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().kill()

    def _take(self) -> Worker:
        with suppress(IndexError):
            while not (worker := self._idle.pop()).alive:
                worker.kill()
                self._note_loss(None)
            return worker
        return Worker(self._module)

    def _note_loss(self, exit_code: int | None) -> None:
        lost[self._module] += 1
        logger.info("A sandbox worker was lost", extra={"fields": {"worker": self._module, "exit_code": exit_code}})
