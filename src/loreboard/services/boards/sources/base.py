"""What every kind of source shares: the `SourceKind` protocol, its request, and the common fields."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from loreboard.errors import SourceFailed
from loreboard.model.problems import describe
from loreboard.model.values import Fetched, Json

Reason = Literal["change", "retrigger", "timer", "preflight"]
T = TypeVar("T")
F = TypeVar("F", bound="Fields")

# The default `timeout`, and what a longer one is cut to.
FETCH_SECONDS, MAX_FETCH_SECONDS = 120, 3600
PREFLIGHT_SECONDS, MAX_PREFLIGHT_SECONDS = 60, 300


class Fields(BaseModel):
    """Base of a source's fields. Unknown keys are ignored, so that cards written for other executors load."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True, allow_inf_nan=False)

    @classmethod
    def explained(cls) -> dict[str, str]:
        return {field.alias or name: field.description or "" for name, field in cls.model_fields.items()}


class Common(Fields):
    timeout: float = Field(0, ge=0, description="Milliseconds for the whole fetch. Default 120000; 60000 in preflight.")
    refresh_every: float | None = Field(
        None, ge=1, description="Fetch again after this many seconds (at least 1), less often while it fails."
    )
    optional_for_completion_gating: bool = Field(
        False, description="If true, the card completes without this source, and runs again when it arrives."
    )
    tickers_from: str = Field(
        "", description='"projection.field": joins that column with commas, as {{tickers}} in a urls source.'
    )


class SourceRequest(NamedTuple):
    """One fetch or probe of one source."""

    board: str
    source: Json
    common: Common
    projections: Json
    reason: Reason

    @property
    def seconds(self) -> float:
        if self.reason == "preflight":
            return min(self.common.timeout / 1000 or PREFLIGHT_SECONDS, MAX_PREFLIGHT_SECONDS)
        return min(self.common.timeout / 1000 or FETCH_SECONDS, MAX_FETCH_SECONDS)

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self.seconds):
                yield
        except TimeoutError:
            limit = f"{self.seconds * 1000:.0f} ms"
            raise SourceFailed(f"timed out: no result within the source's timeout of {limit}") from None

    async def try_to_reach(self, attempt: Awaitable[Json]) -> Json:
        """Run a probe's attempt within the deadline, and report a failure as unreachable."""
        try:
            async with self.deadline():
                return await attempt
        except SourceFailed as error:
            return {"reachable": False, "note": error.message}


class SourceKind(Protocol[T]):
    """One kind of source, whose parsed fields are a `T`. Its methods raise `SourceFailed`.

    Each home has one instance, made from its `Core`. All methods but `guide` run on the event loop, and must not block.
    """

    def guide(self) -> Json:
        """Return what `discover.source-kinds` says of this kind, under its key."""

    def parse(self, given: Any, key: str, /) -> T:
        """Check what a source holds under `key`. A missing secret, host or file is no fault: it may come later."""

    async def fetch(self, fields: T, request: SourceRequest, /) -> Fetched:
        """Return the source's result. The caller applies the deadline."""

    async def probe(self, fields: T, request: SourceRequest) -> Json:
        """Return `reachable` and maybe `note`. Raise only if the source itself is wrong."""


def parse(model: type[F], given: Any, key: str = "") -> F:
    """Validate `given` as `model`, or raise `SourceFailed` with every field that is wrong."""
    if not isinstance(given, dict):
        raise SourceFailed(f"{key} must be an object, with fields from: {', '.join(model.explained())}")
    try:
        return model.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise SourceFailed(*(f"{key}: {one}" if key else one for one in describe(error))) from None
