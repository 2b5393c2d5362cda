"""Hands freed memory back to the system."""

import ctypes
import sys


def release() -> None:
    """glibc keeps what a merge or a model load frees, doubling the resident size, unless it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
