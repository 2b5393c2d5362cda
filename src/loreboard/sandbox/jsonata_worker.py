"""The process that runs JSONata. A request is one line, and each of its expressions is answered in a line.

An answer is `=` and the result, `!` and the cause of a failure, or empty for undefined.
"""

import re
import select
import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any

import jsonatapy
import orjson

from loreboard import limits
from loreboard.model.values import ABSENT, Json, is_too_deep, with_path
from loreboard.sandbox.process import cap_memory, end_after, is_ready_soon

MEMORY_BYTES = 1024 * 1024 * 1024
# For all the results of one card together.
RESULT_BYTES = 16 * 1024 * 1024

_TOO_DEEP = f"its result is nested more than {limits.JSON_DEPTH} levels deep"
_CONTEXT_CALL = re.compile(r"\$(?:keys|spread)\s*\(\s*\)")


@lru_cache(maxsize=2048)
def _compiled(expression: str) -> jsonatapy.JsonataExpression:
    """Compile an expression wrapped in an object. Bare, the library gives None for both undefined and null."""
    # Wrapped, text such as `1) + (2` would parse.
    jsonatapy.compile(expression)
    return jsonatapy.compile(f'{{"value": ({expression})}}')


def _evaluated(expression: str, document: Json) -> Any:
    """Return an expression's value, or `ABSENT`.

    Given Python objects, the library converts only those it reaches, so one parse serves all of a card's steps. That
    way it misreads the context of `$keys()` and `$spread()` and refuses integers from 2**63, so those get text.
    """
    compiled = _compiled(expression)
    if not _CONTEXT_CALL.search(expression):
        with suppress(TypeError):
            return compiled.evaluate(document).get("value", ABSENT)
    return orjson.loads(compiled.evaluate_json(orjson.dumps(document).decode())).get("value", ABSENT)


def _encoded(name: str, value: Any, room: int) -> bytes:
    if ("." in name or isinstance(value, dict | list)) and is_too_deep(with_path({}, name, value)):
        raise ValueError(_TOO_DEEP)
    text = orjson.dumps(value)
    if len(text) > room:
        raise ValueError(f"its result is too large: a card's results may total {RESULT_BYTES // 2**20} MiB")
    return b"=" + text


def _answer(mode: str, name: str, expression: str, document: Json, room: int) -> bytes:
    try:
        _compiled(expression)
        value = ABSENT if mode == "parse" else _evaluated(expression, document)
        if value is ABSENT:
            return b""
        answer = _encoded(name, value, room)
        if mode == "steps":
            document["computed_values"] = with_path(document["computed_values"], name, value)
    except MemoryError:
        return b'!"it ran out of memory"'
    except BaseException as error:  # noqa: BLE001 - a panic in the library is not an Exception
        return b"!" + orjson.dumps(str(error).removeprefix("Parse error: ")[:500])
    return answer


def main() -> None:
    cap_memory(MEMORY_BYTES)
    output = sys.stdout.buffer
    requests = select.poll()
    requests.register(sys.stdin, select.POLLIN)
    for line in sys.stdin.buffer:
        mode, steps, document, seconds, used = orjson.loads(line)
        for name, expression in steps:
            end_after(seconds)
            answer = _answer(mode, name, expression, document, RESULT_BYTES - used)
            end_after(0)
            used += len(answer)
            output.write(answer + b"\n")
            output.flush()
        # Now, so that the next request does not wait for it to be freed.
        del document
        is_ready_soon(requests)


if __name__ == "__main__":
    main()
