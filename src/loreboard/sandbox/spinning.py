"""Waiting on a pipe for a moment without sleeping."""

import os
import select
import sys
import time

_CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
# Long enough for the other side to handle one small expression, which with one core it cannot do meanwhile.
_SECONDS = 0.0001 if _CORES > 1 else 0


def is_ready_soon(pipe: "select.poll") -> bool:
    """Waking a sleeping core costs more than a small expression does, and one edit may run hundreds in a row."""
    deadline = time.perf_counter() + _SECONDS
    while not pipe.poll(0):
        if time.perf_counter() > deadline:
            return False
    return True
