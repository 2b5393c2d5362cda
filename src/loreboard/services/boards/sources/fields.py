"""The fields of the built-in kinds of source. Checking and `discover.source-kinds` both read them from here."""

import codecs
import re
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic.alias_generators import to_camel

from loreboard.errors import SourceFailed
from loreboard.model.problems import describe, quoted
from loreboard.model.values import Json
from loreboard.services.boards.sources.graph_fields import GraphSource, graph_source
from loreboard.services.boards.sources.templates import as_text

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"]
METHODS = get_args(Method)

BUILT_IN = ("graph", "mock", "sqlite", "urls")
OLD_SPELLINGS = ("url", "url-list")
CACHE_SECONDS = 3600
PAGES = 50

# These decide where a request goes and how it is framed.
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding")

_Text = Annotated[str, BeforeValidator(lambda value: as_text(value) if isinstance(value, int | float) else value)]


class Fields(BaseModel):
    """Other keys are ignored, so that cards written for other executors load."""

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


class Urls(Fields):
    url: str = Field(
        "",
        description="Required, unless projectionList is given. {{name}} is replaced by the projection or arg of that "
        "name, unescaped: use $encodeUrlComponent in the projection.",
    )
    projection_list: str = Field(
        "", description="Names a projection that gives a list of URLs. The result is an array, in that order."
    )
    method: Method = Field("GET", description="Default GET.")
    headers: dict[str, _Text] = Field(
        {}, max_length=50, description="Values are templates. {{secret.NAME}} works here and in url."
    )
    args: Json = Field({}, description="Fixed values for templates. They win over projections.")
    body: Any = Field(None, description="Text, or a value to send as JSON. Its strings are templates.")
    cache_timeout: float | None = Field(
        None,
        ge=0,
        description=f"Seconds for which a reply is reused. If unset, {CACHE_SECONDS} for a GET, and a retrigger "
        "fetches afresh. refreshEvery always does.",
    )
    max_pages: int = Field(
        1,
        ge=1,
        le=PAGES,
        description=f"Follow Link: rel=next for up to this many pages (default 1, at most {PAGES}). Above 1 the result "
        "is an array: pages that are arrays are joined, and any other page is one item.",
    )
    format: Literal["json", "csv"] | None = Field(
        None, description="json or csv. By default the Content-Type, or a .csv or .tsv name, tells. CSV gives rows."
    )
    delimiter: str = Field("", pattern=r'^[^"\r\n ]?$', description="CSV. By default comma, semicolon, tab or |.")
    decimal: Literal["", ".", ","] = Field("", description='CSV. "." or ",". Without it an unclear 1,234 stays text.')
    skip_lines: int = Field(0, ge=0, le=1000, description="CSV. How many lines come before the header.")
    encoding: str = Field("", description="CSV, such as windows-1252. By default the reply's charset, else UTF-8.")

    @field_validator("method", mode="before")
    @classmethod
    def _upper(cls, method: Any) -> Any:
        return method.upper() if isinstance(method, str) else method

    @field_validator("headers")
    @classmethod
    def _sendable(cls, headers: dict[str, str]) -> dict[str, str]:
        for name in headers:
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or name.lower() in _OWN_HEADERS:
                raise ValueError(f"{quoted(name)} is not a header that a card may set")
        return {name.lower(): text for name, text in headers.items()}

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        return encoding and charset(encoding)

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if not self.projection_list and not self.url.lstrip().lower().startswith(("http://", "https://", "{{")):
            raise ValueError('give "url", starting with https:// or http://, or "projectionList"')
        return self


class Sqlite(Fields):
    db: str = Field(description="Required. A file's name in the operator's folder, such as sales.db.")
    query: str = Field(min_length=1, description="Required. One SELECT, with ? for each param. Not a template.")
    params: list[Any] = Field([], description='Values for the ?s. Strings are templates, such as "{{region}}".')
    args: Json = Field({}, description="Fixed values for templates. They win over projections.")
    mode: str = Field("query", description="Leave it out: sources only read.")

    @field_validator("db")
    @classmethod
    def _bare(cls, name: str) -> str:
        if not re.fullmatch(r"[^./\\\0][^/\\\0]{0,254}", name):
            raise ValueError("give a file's name in the operator's folder, not a path")
        return name

    @field_validator("params")
    @classmethod
    def _scalars(cls, params: list[Any]) -> list[Any]:
        if any(isinstance(one, dict | list) for one in params):
            raise ValueError("each must be a string, number, boolean or null")
        return params

    @field_validator("mode")
    @classmethod
    def _reads(cls, mode: str) -> str:
        if mode == "exec":
            raise ValueError("sqlite sources are read-only")
        return mode


F = TypeVar("F", bound=Fields)


def charset(name: str) -> str:
    """Raises `ValueError`. Python also has codecs that are no character set, and some of those are very slow."""
    try:
        known = codecs.lookup(name).name
    except LookupError:
        known = ""
    if not known.startswith(("utf", "ascii", "iso", "cp", "mac", "koi", "euc", "gb", "big5", "shift", "tis")):
        raise ValueError(f"{quoted(name)} is not a known encoding")
    return known


def parse(model: type[F], given: Any, key: str = "") -> F:
    """Raises `SourceFailed` with every field that is wrong."""
    if not isinstance(given, dict):
        raise SourceFailed(f"{key} must be an object, with fields from: {', '.join(model.explained())}")
    try:
        return model.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise SourceFailed(*(f"{key}: {one}" if key else one for one in describe(error))) from None


def kind_of(source: Json, declared: Collection[str]) -> str:
    """Return the one key that names the source's kind. `declared` are the task executor's."""
    if "cli" in source:
        raise SourceFailed("a card may not name a command; the operator can register a task executor instead")
    known = sorted({*BUILT_IN, *declared})
    # An executor's kind may well have a plain field called "url" or "graph".
    is_declared = any(kind in source for kind in declared)
    kinds = sorted({*BUILT_IN} - {"graph"} | {*declared}) if is_declared else [*known, *OLD_SPELLINGS]
    found = [kind for kind in kinds if kind in source]
    if len(found) > 1:
        raise SourceFailed(f"Multiple source kinds specified: [{', '.join(found)}]. Use exactly one.")
    if not found:
        raise SourceFailed(
            f"No recognised source kind. Known kinds: {', '.join(known)}. "
            'The kind is a key of the source, as in "urls": {"url": "https://…"}'
        )
    return found[0]


def built_in(source: Json, kind: str) -> Urls | Sqlite | GraphSource | str:
    """Return the fields of a built-in kind, which for `mock` is only its key."""
    given = source[kind]
    if kind == "mock":
        if not isinstance(given, str):
            raise SourceFailed('mock must be the name of a fixture, such as "quotes"')
        return given
    if kind == "graph":
        return graph_source(given)
    if kind == "sqlite":
        return parse(Sqlite, given, kind)
    if kind == "url-list" and isinstance(given, dict):
        given = {**given, "projectionList": "url_list"}
    return parse(Urls, {"url": given} if isinstance(given, str) else given, kind)
