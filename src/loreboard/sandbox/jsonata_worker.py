"""The process that runs JSONata. A request is one line, and each of its expressions is answered in a line.

An answer is `=` and the result, `!` and the cause of a failure, or empty for undefined.
"""

import json
import select
import sys
from contextlib import suppress
from typing import Any

import orjson

from loreboard import limits
from loreboard.model.values import ABSENT, Json, is_too_deep, with_path
from loreboard.sandbox import jsonata_engine
from loreboard.sandbox.jsonata_numbers import has_long_number, with_stand_ins
from loreboard.sandbox.process import cap_memory, end_after, is_ready_soon

MEMORY_BYTES = 1024 * 1024 * 1024
# For all the results of one card together.
RESULT_BYTES = 16 * 1024 * 1024

_TOO_DEEP = f"its result is nested more than {limits.JSON_DEPTH} levels deep"


def _writable(name: str, value: Any) -> Any:
    """Return a result in a form that orjson can write, or raise if it is nested too deeply."""
    is_plain = isinstance(value, str | float | None) or (isinstance(value, int) and abs(value) < 2**63)
    if (is_plain and "." not in name) or not is_too_deep(with_path({}, name, value)):
        return value
    # That check also fails on a whole number beyond 64 bits, which orjson reads as a float.
    with suppress(RecursionError, orjson.JSONDecodeError):
        value = orjson.loads(json.dumps(value))
        if not is_too_deep(with_path({}, name, value)):
            return value
    raise ValueError(_TOO_DEEP)


def _encoded(value: Any, room: int) -> bytes:
    text = orjson.dumps(value)
    if len(text) > room:
        raise ValueError(f"its result is too large: a card's results may total {RESULT_BYTES // 2**20} MiB")
    return b"=" + text


def _answer(mode: str, name: str, expression: str, document: Json, room: int, has_long: bool) -> bytes:
    try:
        jsonata_engine.compiled(expression)
        value = ABSENT if mode == "parse" else jsonata_engine.evaluate(expression, document, has_long_numbers=has_long)
        if value is ABSENT:
            return b""
        value = _writable(name, value)
        answer = _encoded(value, room)
        if mode == "steps":
            value = with_stand_ins(value) if has_long_number(answer) else value
            document["computed_values"] = with_path(document["computed_values"], name, value)
    except MemoryError:
        return b'!"it ran out of memory"'
    except BaseException as error:  # noqa: BLE001 - a panic in the library is not an Exception
        return b"!" + orjson.dumps(jsonata_engine.cause(error)[:500])
    return answer


def main() -> None:
    cap_memory(MEMORY_BYTES)
    output = sys.stdout.buffer
    requests = select.poll()
    requests.register(sys.stdin, select.POLLIN)
    for line in sys.stdin.buffer:
        mode, steps, document, seconds, used = orjson.loads(line)
        has_long = has_long_number(line)
        document = with_stand_ins(document) if has_long else document
        for name, expression in steps:
            end_after(seconds)
            answer = _answer(mode, name, expression, document, RESULT_BYTES - used, has_long)
            end_after(0)
            used, has_long = used + len(answer), has_long or has_long_number(answer)
            output.write(answer + b"\n")
            output.flush()
        # Now, so that the next request does not wait for it to be freed.
        del document
        is_ready_soon(requests)


if __name__ == "__main__":
    main()
