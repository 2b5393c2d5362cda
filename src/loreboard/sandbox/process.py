"""What the pool and its workers need from the operating system: limits on memory and CPU time, and polling."""

import contextlib
import os
import resource
import select
import signal
import sys
import time

_CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
# Long enough for the other side to handle one small expression, which with one core it cannot do meanwhile.
_SPIN_SECONDS = 0.0001 if _CORES > 1 else 0


def cap_memory(max_bytes: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS has no such limit.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))


def end_after(seconds: float) -> None:
    """End this process once it has used this much more CPU time; 0 lifts the limit.

    Counting its own CPU time means that a busy machine fails nobody, and a signal also stops the hangs that an
    engine's own time limit misses.
    """
    signal.setitimer(signal.ITIMER_PROF, seconds)


def is_ready_soon(pipe: "select.poll") -> bool:
    """Poll a pipe briefly without sleeping. Waking a core costs more than evaluating a small expression."""
    deadline = time.perf_counter() + _SPIN_SECONDS
    while not pipe.poll(0):
        if time.perf_counter() > deadline:
            return False
    return True
