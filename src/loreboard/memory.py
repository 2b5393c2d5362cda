"""Keeps the resident size near what is in use. Only glibc needs the help."""

import ctypes
import sys

_M_ARENA_MAX = -8


def release() -> None:
    """glibc keeps what a merge or a model load frees, doubling the resident size, unless it is asked."""
    _call("malloc_trim", 0)


def use_one_arena() -> None:
    """Otherwise each worker thread keeps its own high-water mark. Under the GIL they would not contend anyway."""
    _call("mallopt", _M_ARENA_MAX, 1)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
