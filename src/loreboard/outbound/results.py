"""Holds a source's result to its limits: JSON of a bounded size and depth."""

import asyncio
import codecs
from collections.abc import Callable
from typing import Any, TypeVar

import orjson

from loreboard import limits
from loreboard.errors import SourceFailed
from loreboard.model.values import is_too_deep, is_too_wide

T = TypeVar("T")

# Over all of a source's pages and URLs: as received, after decompression, and again as JSON.
RESULT_BYTES = 16 * 1024 * 1024
# Below this, handing work to a thread costs more than the work.
_QUICK_BYTES = 32 * 1024


class Budget:
    def __init__(self) -> None:
        self._left = RESULT_BYTES

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise SourceFailed(f"the result is over {RESULT_BYTES // 2**20} MiB; ask for fewer rows or columns")


def parse_json(content: bytes) -> Any:
    """Parse a result within the limits. Raises `orjson.JSONDecodeError` or `SourceFailed`."""
    if is_too_wide(content):
        raise SourceFailed(f"the result has over {limits.JSON_VALUES} values; ask for fewer rows or columns")
    return checked(orjson.loads(content.removeprefix(codecs.BOM_UTF8)))


def checked(value: T) -> T:
    if is_too_deep(value):
        raise SourceFailed(f"the result is nested more than {limits.JSON_DEPTH} levels deep")
    return value


async def off_loop(size: int, work: Callable[[], T]) -> T:
    """Do work on `size` bytes, in a thread if it is large enough to hold up other fetches."""
    return work() if size < _QUICK_BYTES else await asyncio.to_thread(work)
