"""What every kind of source shares: the `SourceKind` protocol, its request, common fields and templates."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from loreboard.errors import SourceFailed
from loreboard.model.problems import describe
from loreboard.model.values import ABSENT, Fetched, Json, digest, read_path

Reason = Literal["change", "retrigger", "timer", "preflight"]
T = TypeVar("T")
F = TypeVar("F", bound="Fields")

# The default `timeout`, and what a longer one is cut to.
FETCH_SECONDS, MAX_FETCH_SECONDS = 120, 3600
PREFLIGHT_SECONDS, MAX_PREFLIGHT_SECONDS = 60, 300
# What the templates of one source, and the values put in them, may add up to.
FILLED_CHARS = 1024 * 1024
# These say when and how a source is fetched, or what its result is called, but not what it is asked.
_NOT_OF_THE_REQUEST = ("outputFile", "projections", "timeout", "refreshEvery", "optionalForCompletionGating")
_PLACEHOLDER = re.compile(r"\{\{ *+(secret\.)?([\w.-]++) *+\}\}")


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

    async def try_to_reach(self, attempt: Awaitable[T], details: Callable[[T], Json]) -> Json:
        """Run a probe within the deadline. Report its result with `details`, and a failure as unreachable."""
        try:
            async with self.deadline():
                return {"reachable": True} | details(await attempt)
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

    def is_public(self, _fields: T, /) -> bool:
        """Return whether the source needs none of the team's data or credentials, so that a board token may use it."""
        return False

    async def fetch(self, fields: T, request: SourceRequest, /) -> Fetched:
        """Return the source's result. The caller applies the deadline."""

    async def probe(self, fields: T, request: SourceRequest) -> Json:
        """Return `reachable` and maybe `note`, by default from a fetch. Raise only if the source itself is wrong."""
        return await request.try_to_reach(self.fetch(fields, request), lambda _: {})


def parse(model: type[F], given: Any, key: str = "") -> F:
    """Validate `given` as `model`, or raise `SourceFailed` with every field that is wrong."""
    if not isinstance(given, dict):
        raise SourceFailed(f"{key} must be an object, with fields from: {', '.join(model.explained())}")
    try:
        return model.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise SourceFailed(*(f"{key}: {one}" if key else one for one in describe(error))) from None


def request_digest(source: Json, projections: Json) -> str:
    """Return a hash of what a source is asked, to tell whether an earlier result still answers it."""
    return digest([{key: one for key, one in source.items() if key not in _NOT_OF_THE_REQUEST}, projections])


def secret_names(*templates: str) -> list[str]:
    return sorted({name for template in templates for secret, name in _PLACEHOLDER.findall(template) if secret})


def as_text(value: Any) -> str:
    if value is None or value is ABSENT:
        return ""
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _no_secret(name: str) -> str:
    raise SourceFailed(f"secret {name} may be used only in a URL or a header")


class Filler:
    """Fills `{{name}}` in a source's text. It takes one pass, so no value can name another value or a secret."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = dict(values)
        self._left = FILLED_CHARS

    def text(self, template: str, secret: Callable[[str], str] = _no_secret) -> str:
        def fill(found: re.Match[str]) -> str:
            text = secret(found[2]) if found[1] else as_text(read_path(self._values, found[2]))
            return self._counted(text)

        return _PLACEHOLDER.sub(fill, self._counted(template))

    def json(self, value: Any) -> Any:
        """Fill every string in a value."""
        if isinstance(value, dict):
            return {key: self.json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def _counted(self, text: str) -> str:
        self._left -= len(text)
        if self._left < 0:
            raise SourceFailed(f"the source's templates come to over {FILLED_CHARS} characters")
        return text
