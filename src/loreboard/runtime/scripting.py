"""How a write runs scripts without holding anyone else up."""

from collections.abc import Sequence
from typing import Any

import orjson

from loreboard.model.scripts import Scripts
from loreboard.runtime.graph_cache import GraphCache


class WriteScripts(Scripts):
    """Lets go of the replica's lock while a script runs.

    The graph may move on meanwhile, and the write is then planned again under the write lock. Scripts are
    pure, so that second pass reuses the results of the first.
    """

    def __init__(self, scripts: Scripts, replica: GraphCache) -> None:
        self._scripts = scripts
        self._lock = replica.lock
        self._results: dict[tuple[str, str, bytes], list[Any]] = {}

    def call_each(self, code: str, function: str, calls: Sequence[Sequence[Any]]) -> list[Any]:
        key = code, function, orjson.dumps(calls)
        if key not in self._results:
            self._lock.release()
            try:
                self._results[key] = self._scripts.call_each(code, function, calls)
            finally:
                self._lock.acquire()
        return self._results[key]
