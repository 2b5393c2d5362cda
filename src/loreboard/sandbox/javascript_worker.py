"""The process that runs JavaScript. It reads a request, then a line for each call, and answers each in a line."""

import contextlib
import json
import resource
import signal
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import quickjs  # type: ignore[import-untyped]

from loreboard import limits

_HARDEN = (Path(__file__).parent / "harden.js").read_text(encoding="utf-8")


@lru_cache(maxsize=32)
def _module(source: str) -> Any:
    context = quickjs.Context()
    context.set_memory_limit(limits.SCRIPT_MEMORY_BYTES)
    return context.eval(_HARDEN)(source)


def _answer(source: str, function: str, arguments: str) -> str:
    # The timer counts this process's own CPU time, so a busy machine fails nobody. Its signal ends the process,
    # which also stops the hangs that the engine's own time limit misses.
    signal.setitimer(signal.ITIMER_PROF, limits.SCRIPT_SECONDS * (1 + len(arguments) / 2**19))
    try:
        result = _module(source)(function, arguments)
    except (quickjs.JSException, MemoryError, UnicodeError) as error:
        _module.cache_clear()
        cause = str(error).strip().partition("\n")[0][:500]
        # Out of memory, the engine may not even have room for an error, and throws null.
        return "!" + json.dumps("it ran out of memory" if cause in ("", "null") or "out of memory" in cause else cause)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    if len(result) > limits.SCRIPT_RESULT_CHARS + len(arguments):
        return '!"its result is too large"'
    return f"={result}"


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS has no such limit; there the engine's own has to do.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (8 * limits.SCRIPT_MEMORY_BYTES,) * 2)
    for line in sys.stdin:
        source, function, count = json.loads(line)
        for arguments in [sys.stdin.readline() for _ in range(count)]:
            print(_answer(source, function, arguments), flush=True)


if __name__ == "__main__":
    main()
