"""Run a node's JavaScript in a worker: JSON in and out, with no clock, randomness or I/O."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import orjson

from loreboard import limits
from loreboard.model.scripts import EXPORT, ScriptError, Scripts, exports
from loreboard.sandbox.pool import Pool, WorkerLost


class JavaScript(Scripts):
    """Runs scripts in a pool of workers. Calls block, so make them without holding the graph's lock."""

    def __init__(self) -> None:
        self._pool = Pool("loreboard.sandbox.javascript_worker")

    def call_each(self, code: str, function: str, calls: Sequence[Sequence[Any]]) -> list[Any]:
        results: list[Any] = []
        if not calls:
            return results
        request = b"\n".join([*map(orjson.dumps, [[_as_function_body(code), function, len(calls)], *calls]), b""])
        try:
            for line in self._pool.ask(request, len(calls)):
                results.append(_decode(line))
        except WorkerLost as lost:
            # The remaining calls fail too: trying each in a new worker could take minutes.
            limit = f"it ran past its time limit of {limits.SCRIPT_SECONDS * 1000:.0f} ms"
            results += [ScriptError(limit if lost.out_of_time else "its worker crashed")] * (len(calls) - len(results))
        return results

    def close(self) -> None:
        self._pool.close()


@lru_cache(maxsize=64)
def _as_function_body(code: str) -> str:
    found = (f'{name}: typeof {name} === "undefined" ? undefined : {name}' for name in sorted(exports(code)))
    return f"{EXPORT.sub('', code)}\n;return {{__proto__: null, {', '.join(found)}}};"


def _decode(line: bytes) -> Any:
    try:
        value = orjson.loads(line[1:])
    except ValueError as error:
        return ScriptError(f"its result is not usable JSON: {error}")
    return ScriptError(value) if line.startswith(b"!") else value
