"""The process that runs JavaScript. It reads a request, then a line for each call, and answers each in a line."""

import json
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import quickjs  # type: ignore[import-untyped]

from loreboard import limits
from loreboard.sandbox.process import cap_memory, end_after

_HARDEN = (Path(__file__).parent / "harden.js").read_text(encoding="utf-8")


@lru_cache(maxsize=32)
def _module(source: str) -> Any:
    context = quickjs.Context()
    context.set_memory_limit(limits.SCRIPT_MEMORY_BYTES)
    return context.eval(_HARDEN)(source)


def _answer(source: str, function: str, arguments: str) -> str:
    end_after(limits.SCRIPT_SECONDS * (1 + len(arguments) / 2**19))
    try:
        result = _module(source)(function, arguments)
    except (quickjs.JSException, MemoryError, UnicodeError) as error:
        _module.cache_clear()
        cause = str(error).strip().partition("\n")[0][:500]
        # Out of memory, the engine may not even have room for an error, and throws null.
        return "!" + json.dumps("it ran out of memory" if cause in ("", "null") or "out of memory" in cause else cause)
    finally:
        end_after(0)
    if len(result) > limits.SCRIPT_RESULT_CHARS + len(arguments):
        return '!"its result is too large"'
    return f"={result}"


def main() -> None:
    cap_memory(8 * limits.SCRIPT_MEMORY_BYTES)
    for line in sys.stdin:
        source, function, count = json.loads(line)
        for arguments in [sys.stdin.readline() for _ in range(count)]:
            print(_answer(source, function, arguments), flush=True)


if __name__ == "__main__":
    main()
