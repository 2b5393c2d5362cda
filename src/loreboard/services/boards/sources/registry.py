"""The registry of source kinds, and `Sources`, which hands each source to its kind."""

import asyncio
import time
from collections.abc import Callable, Collection
from typing import Any

from loreboard.errors import SourceFailed
from loreboard.model.values import Fetched, Json
from loreboard.runtime.core import Core
from loreboard.services.boards.sources.base import Common, Reason, SourceKind, SourceRequest, parse
from loreboard.services.boards.sources.executor import Executor
from loreboard.services.boards.sources.graph import GraphKind
from loreboard.services.boards.sources.mock import MockKind
from loreboard.services.boards.sources.sqlite import SqliteKind
from loreboard.services.boards.sources.urls import UrlsKind

# The built-in kinds, by the key that names each in a source.
KINDS: dict[str, Callable[[Core], SourceKind[Any]]] = {
    "graph": GraphKind,
    "mock": MockKind,
    "sqlite": SqliteKind,
    "urls": UrlsKind,
}
_ALIASES = {"url": "urls", "url-list": "urls"}
_COMMON_FIELDS = {
    "bindTo": "Required, and unique in the card. Compute steps read the result as fetched_sources.<bindTo>.",
    "outputFile": "Required, and unique in the card. Only a label, such as <bindTo>.json.",
    "projections": "name -> JSONata over card_data and requires. Templates read each as {{name}}.",
    **Common.explained(),
}


class Sources:
    """Fetches, probes, checks and describes sources of every kind. Call it on the `EventLoop`."""

    def __init__(self, core: Core) -> None:
        self._kinds = {key: make(core) for key, make in KINDS.items()}
        self._executor = Executor(core)

    async def fetch(self, board: str, source: Json, projections: Json, reason: Reason) -> Fetched:
        """Return a source's result, or raise `SourceFailed`."""
        request = SourceRequest(board, source, parse(Common, source), projections, reason)
        kind, fields = await self.resolve(source)
        async with request.deadline():
            return await kind.fetch(fields, request)

    async def probe(self, board: str, source: Json, projections: Json) -> Json:
        """Return `reachable`, `latencyMs` and maybe `note`. Raises `SourceFailed` if the source itself is wrong."""
        request = SourceRequest(board, source, parse(Common, source), projections, "preflight")
        kind, fields = await self.resolve(source)
        started = time.monotonic()
        found = await kind.probe(fields, request)
        return found | {"latencyMs": round((time.monotonic() - started) * 1000)}

    async def issues(self, board: str, source: Json) -> list[str]:
        """Return what is wrong with a source's definition."""
        found = []
        try:
            parse(Common, source)
        except SourceFailed as error:
            found += error.details
        try:
            kind, _ = await self.resolve(source)
            if kind is self._executor:
                found += await self._executor.issues(board, source)
        except SourceFailed as error:
            found += error.details
        return found

    async def is_public(self, source: Json) -> bool:
        """Return whether a source needs none of the team's data or credentials. One that cannot be read might."""
        try:
            kind, fields = await self.resolve(source)
        except SourceFailed:
            return False
        return kind.is_public(fields)

    async def describe(self) -> Json:
        """Return `version`, `commonSourceFields` and `sourceKinds`."""
        executor = await self._executor.capabilities()
        guides = await asyncio.to_thread(lambda: [kind.guide() for kind in (*self._kinds.values(), self._executor)])
        kinds = {key: entry for guide in guides for key, entry in guide.items()}
        common = _COMMON_FIELDS | (executor.common_source_def_fields or {})
        described = {"version": executor.version or "1.0", "commonSourceFields": common, "sourceKinds": kinds}
        return described | ({"executorError": self._executor.describe_error} if self._executor.describe_error else {})

    async def resolve(self, source: Json) -> tuple[SourceKind[Any], Any]:
        """Return a source's kind and its parsed fields. The task executor may take a built-in key over."""
        needed = source.keys().isdisjoint([*KINDS, *_ALIASES])
        declared = (await self._executor.capabilities(needed=needed)).source_kinds
        try:
            key = _kind_key(source, declared)
        except SourceFailed as error:
            cause = self._executor.describe_error
            raise SourceFailed(error.message + (f" ({cause})" if cause else "")) from None
        kind: SourceKind[Any] = self._executor if key in declared else self._kinds[_ALIASES.get(key, key)]
        return kind, kind.parse(source[key], key)


def _kind_key(source: Json, declared: Collection[str]) -> str:
    """Return the one key that names the source's kind. `declared` are the task executor's."""
    if "cli" in source:
        raise SourceFailed("a card may not name a command; the operator can register a task executor instead")
    known = sorted({*KINDS, *declared})
    # An executor's kind may well have a plain field called "url" or "graph".
    is_declared = any(kind in source for kind in declared)
    kinds = sorted({*KINDS} - {"graph"} | {*declared}) if is_declared else [*known, *_ALIASES]
    found = [kind for kind in kinds if kind in source]
    if len(found) > 1:
        raise SourceFailed(f"Multiple source kinds specified: [{', '.join(found)}]. Use exactly one.")
    if not found:
        raise SourceFailed(
            f"No recognised source kind. Known kinds: {', '.join(known)}. "
            'The kind is a key of the source, as in "urls": {"url": "https://…"}'
        )
    return found[0]
