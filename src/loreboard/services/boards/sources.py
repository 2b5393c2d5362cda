from typing import Literal

from loreboard.model.values import Fetched, Json
from loreboard.services.core import Core

Reason = Literal["change", "retrigger", "timer", "preflight"]


class Sources:
    """Use it on the `Background` loop."""

    def __init__(self, core: Core) -> None:
        self._core = core

    async def fetch(self, board: str, source: Json, projections: Json, reason: Reason) -> Fetched:
        """Raises `SourceFailed`."""
        raise NotImplementedError

    async def probe(self, board: str, source: Json, projections: Json) -> Json:
        """Return `reachable`, `latencyMs` and maybe `note`. Raises `SourceFailed` if the source itself is wrong."""
        raise NotImplementedError

    async def issues(self, board: str, source: Json) -> list[str]:
        return []

    async def describe(self) -> Json:
        """Return `version`, `commonSourceFields` and `sourceKinds`."""
        raise NotImplementedError
