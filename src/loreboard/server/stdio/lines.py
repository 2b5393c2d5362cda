"""A host's messages on standard input. The SDK's own reader would hold a line of any length."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import BinaryIO

from loreboard import limits

_PIECE_BYTES = 1024 * 1024


def take_stdin() -> BinaryIO:
    """Leave nothing in its place, so that no program we start can read the host's messages."""
    taken = os.fdopen(os.dup(0), "rb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    return taken


async def lines(stream: BinaryIO, refuse: Callable[[str], Awaitable[None]]) -> AsyncIterator[str]:
    while line := await asyncio.to_thread(stream.readline, limits.TOOL_CALL_BYTES + 1):
        if len(line) <= limits.TOOL_CALL_BYTES:
            yield line.decode(errors="replace")
            continue
        await refuse(f"a message may have at most {limits.TOOL_CALL_BYTES} bytes")
        while line and not line.endswith(b"\n"):
            line = await asyncio.to_thread(stream.readline, _PIECE_BYTES)
