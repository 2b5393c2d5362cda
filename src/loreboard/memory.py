"""Garbage collector and allocator tuning, for Loreboard's own processes.

The settings are process-wide, so none is changed until an entry point calls `enable_tuning`. A program that embeds
`Client(home=...)` keeps its own.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_PR_SET_THP_DISABLE = 41

_is_tuning = False


def enable_tuning() -> None:
    """Declare that this process is ours to tune. Only a process's entry point calls this."""
    global _is_tuning
    _is_tuning = True


def freeze() -> None:
    """Exempt every object that exists now from garbage collection, whose scans stop every thread."""
    if _is_tuning:
        gc.freeze()


@contextmanager
def long_lived() -> Iterator[None]:
    """Pause garbage collection while building objects that last as long as the process, and then freeze them."""
    pausing = _is_tuning and gc.isenabled()
    if pausing:
        gc.disable()
    try:
        yield
    finally:
        freeze()
        if pausing:
            gc.enable()


def tune_allocator() -> None:
    """Keep the resident size near what is in use. Only glibc needs this."""
    if not _is_tuning:
        return
    # Otherwise each worker thread keeps its own high-water mark. Under the GIL they would not contend anyway.
    _call_libc("mallopt", _M_ARENA_MAX, 1)
    # Left to itself, glibc raises these as it goes, and large scratch arrays then stay in the heap.
    _call_libc("mallopt", _M_MMAP_THRESHOLD, 2**20)
    _call_libc("mallopt", _M_TRIM_THRESHOLD, 2**22)
    # numpy asks for huge pages, which make whole stretches of the heap resident.
    _call_libc("prctl", _PR_SET_THP_DISABLE, 1, 0, 0, 0)


def release() -> None:
    """Return freed memory to the system. This changes no setting, so any process may do it."""
    _call_libc("malloc_trim", 0)


def _call_libc(name: str, *arguments: int) -> None:
    # Slow to import, and a remote hook never gets here.
    import ctypes

    function = getattr(ctypes.CDLL(None), name, None) if sys.platform == "linux" else None
    if function:
        function(*arguments)
