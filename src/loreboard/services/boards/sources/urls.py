"""The `urls` kind: building HTTP requests, paging, caching, and reading replies as JSON or CSV."""

import asyncio
import codecs
import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import quote
from weakref import WeakValueDictionary

import httpx2
import orjson
from pydantic import BeforeValidator, Field, field_validator, model_validator

from loreboard.errors import SourceFailed
from loreboard.model.header import clip
from loreboard.model.problems import quoted
from loreboard.model.values import Fetched, Json, digest, read_path
from loreboard.outbound.csv_rows import read_rows
from loreboard.outbound.guard import GuardedTransport
from loreboard.outbound.results import Budget, checked, off_loop, parse_json
from loreboard.outbound.secrets import Masking, Secret
from loreboard.outbound.web import CachedReply, Call, Page, ReplyCache, Web, origin, parse_url
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import EventLoop
from loreboard.services.boards.sources.base import (
    Fields,
    Filler,
    Reason,
    SourceKind,
    SourceRequest,
    as_text,
    parse,
    secret_names,
)
from loreboard.services.boards.sources.secrets import Method, stored_secrets
from loreboard.settings import Host, parse_hosts

URLS = 200
URLS_AT_ONCE = 4
CACHE_SECONDS = 3600
PAGES = 50

# These decide where a request goes and how it is framed.
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding")
# They would get round a secret's methods, or have it echoed in pieces too small to mask.
_NOT_WITH_SECRETS = ("x-http-method-override", "x-http-method", "x-method-override", "range")
_NOT_FINITE = re.compile(r"-?(NaN|Infinity)")
_READING_FIELDS = {"max_pages", "format", "delimiter", "decimal", "skip_lines", "header", "encoding"}
_DESCRIPTION = (
    "Fetches JSON or CSV over HTTP. A status outside 2xx fails, and the card keeps its last "
    "result. Private and local hosts need the operator's --allow-host. Never put a key in a card: the operator "
    'runs `loreboard secret set NAME --host HOST`, and you write "Authorization": "Bearer {{secret.NAME}}".'
)
_EXAMPLE = {
    "bindTo": "repo",
    "outputFile": "repo.json",
    "projections": {"repo": "card_data.repo ? card_data.repo : 'python/cpython'"},
    "refreshEvery": 900,
    "urls": {"url": "https://api.github.com/repos/{{repo}}"},
}

_Text = Annotated[str, BeforeValidator(lambda value: as_text(value) if isinstance(value, int | float) else value)]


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
        "fetches afresh. Never longer than refreshEvery.",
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
    header: bool | None = Field(
        None, description="CSV. false if there is none: columns are column1, column2 and so on."
    )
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
        return encoding and _charset(encoding)

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if not self.projection_list and not self.url.lstrip().lower().startswith(("http://", "https://", "{{")):
            raise ValueError('give "url", starting with https:// or http://, or "projectionList"')
        return self


class _PlannedCall(NamedTuple):
    call: Call
    # For messages: no secret, and no query, where people paste keys.
    label: str


@dataclass
class _UrlsFetch:
    """What the requests of one fetch share."""

    fields: Urls
    reason: Reason
    refresh_every: float | None
    received: Budget = field(default_factory=Budget)
    result: Budget = field(default_factory=Budget)
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(URLS_AT_ONCE))

    @property
    def fills_cache(self) -> bool:
        return self.reason != "preflight" and (self.fields.method == "GET" or bool(self.fields.cache_timeout))

    @property
    def max_age(self) -> float:
        """The age in seconds up to which a cached reply will do."""
        if not self.fills_cache or self.reason == "timer":
            return 0
        default = CACHE_SECONDS if self.reason == "change" else 0
        timeout = default if self.fields.cache_timeout is None else self.fields.cache_timeout
        return min(timeout, self.refresh_every or math.inf)


class UrlsKind(SourceKind[Urls]):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._allowed = parse_hosts(core.settings.allow_hosts)
        self._cache = ReplyCache()
        self._key_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        event_loop = core.part(EventLoop)
        core.closing.callback(lambda: event_loop.run(self._close()))
        core.cache.on_reset.append(self._forget_replies)

    def _forget_replies(self) -> None:
        self._cache = ReplyCache()

    @cached_property
    def _web(self) -> Web:
        return Web(GuardedTransport(self._allowed))

    async def _close(self) -> None:
        if "_web" in vars(self):
            await self._web.close()

    def guide(self) -> Json:
        stored = stored_secrets(self._core).values()
        secrets = [{"name": one.name, "host": str(one.host), "methods": list(one.methods)} for one in stored]
        return {
            "urls": {"description": _DESCRIPTION, "fields": Urls.explained(), "secrets": secrets, "example": _EXAMPLE}
        }

    def parse(self, given: Any, key: str) -> Urls:
        if key == "url-list" and isinstance(given, dict):
            given = {**given, "projectionList": "url_list"}
        return parse(Urls, {"url": given} if isinstance(given, str) else given, key)

    def is_public(self, fields: Urls) -> bool:
        return not _secrets_named(fields)

    async def fetch(self, fields: Urls, request: SourceRequest) -> Fetched:
        run = _UrlsFetch(fields, request.reason, request.common.refresh_every)
        planned = await self._plan(fields, request)
        tasks = [asyncio.create_task(self._fetch_one(run, one)) for one in planned]
        try:
            parts = await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        content = b"[%b]" % b",".join(part.content for part in parts) if fields.projection_list else parts[0].content
        value = await off_loop(len(content), lambda: checked(orjson.loads(content)))
        return Fetched(value, min(part.at for part in parts))

    async def probe(self, fields: Urls, request: SourceRequest) -> Json:
        """Send the first request. One that may change something is sent as HEAD, to which any answer will do."""
        first, label = (await self._plan(fields, request))[0]
        call = first if first.method == "GET" else replace(first, method="HEAD", body=b"")

        def details(page: Page) -> Json:
            note = f"{call.method} {label}: HTTP {page.response.status_code}"
            return {"reachable": page.response.is_success or call.method == "HEAD", "note": note}

        return await request.try_to_reach(self._web.get(call, Budget()), details)

    async def _plan(self, fields: Urls, request: SourceRequest) -> list[_PlannedCall]:
        projections = _with_tickers(request.projections, request.common.tickers_from)
        stored = await asyncio.to_thread(stored_secrets, self._core) if _secrets_named(fields) else {}
        return _plan_calls(fields, projections, stored, self._allowed)

    async def _fetch_one(self, run: _UrlsFetch, planned: _PlannedCall) -> CachedReply:
        try:
            async with run.slots:
                return await self._cached(run, planned.call)
        except SourceFailed as error:
            raise SourceFailed(f"{planned.call.method} {planned.label}: {error}") from None

    async def _cached(self, run: _UrlsFetch, call: Call) -> CachedReply:
        # The secrets' names count too: the same request made without them would not have been masked.
        request = [call.method, str(call.url), call.headers, call.body.decode(), _secrets_named(run.fields)]
        key = digest([request, run.fields.model_dump(include=_READING_FIELDS)])
        if not run.max_age:
            return await self._fresh(run, call, key)
        # Cards that want the same reply at the same time send one request.
        async with self._key_locks.setdefault(key, asyncio.Lock()):
            if kept := self._cache.get(key, run.max_age, self._core.clock()):
                run.result.spend(len(kept.content))
                return kept
            return await self._fresh(run, call, key)

    async def _fresh(self, run: _UrlsFetch, call: Call, key: str) -> CachedReply:
        if not run.fills_cache:
            return await self._send(run, call)
        try:
            reply = await self._send(run, call)
        except BaseException:
            # Otherwise the next edit would hide the failure behind the reply before it. A timeout comes as a cancel.
            self._cache.drop(key)
            raise
        self._cache.put(key, reply)
        return reply

    async def _send(self, run: _UrlsFetch, call: Call) -> CachedReply:
        at, monotonic_at = self._core.clock(), time.monotonic()
        pages, seen = [], set()
        for _ in range(run.fields.max_pages):
            page = await self._web.get(call, run.received)
            pages.append(await off_loop(len(page.content), partial(_read_page, page, run.fields)))
            run.result.spend(len(pages[-1]))
            seen |= {call.url, page.call.url}
            link = _next_link(page) if len(pages) < run.fields.max_pages else None
            if not link or (call := page.call.onward(link)).url in seen:
                break
        return CachedReply(_joined(pages) if run.fields.max_pages > 1 else pages[0], at, monotonic_at)


def _next_link(page: Page) -> str | None:
    links = page.response.links.values()
    return next((link["url"] for link in links if "next" in link.get("rel", "").lower().split()), None)


def _joined(pages: list[bytes]) -> bytes:
    items = (page[1:-1] if page.startswith(b"[") else page for page in pages)
    return b"[%b]" % b",".join(filter(None, items))


def _secrets_named(fields: Urls) -> list[str]:
    return secret_names("" if fields.projection_list else fields.url, *fields.headers.values())


def _with_tickers(projections: Json, tickers_from: str) -> Json:
    if not tickers_from:
        return projections
    name, _, column = tickers_from.partition(".")
    cells = [read_path(row, column) if column else row for row in _as_list(projections.get(name))]
    tickers = ",".join(filter(None, map(as_text, cells)))
    if not tickers:
        raise SourceFailed(f"tickersFrom {quoted(tickers_from)} found no values")
    return {**projections, "tickers": tickers}


def _plan_calls(
    fields: Urls, projections: Json, stored: Mapping[str, Secret], allowed: Sequence[Host]
) -> list[_PlannedCall]:
    """Build every request, with its secrets. If any is wrong, raise `SourceFailed` before one is sent."""
    names = _secrets_named(fields)
    for name in names:
        if name not in stored:
            advice = "the operator sets one with `loreboard secret set`"
            raise SourceFailed(f"there is no secret named {quoted(name)}; {advice}")
    secrets = [stored[name] for name in names]
    barred = [name for name in _NOT_WITH_SECRETS if name in fields.headers]
    if secrets and barred:
        raise SourceFailed(f"the header {barred[0]} may not be sent together with a secret")
    filler = Filler(projections | fields.args)
    headers = {
        name: filler.text(text, lambda name: stored[name].value).strip() for name, text in fields.headers.items()
    }
    for name, text in headers.items():
        if re.search(r"[\0-\x08\n-\x1f\x7f]", text):
            raise SourceFailed(f"the header {name} has a line break or another control character")
    if isinstance(fields.body, str | None):
        body = filler.text(fields.body or "").encode()
    else:
        body, headers = orjson.dumps(filler.json(fields.body)), {"content-type": "application/json", **headers}
    planned, masking = [], Masking(secrets)
    for shown, real in _addresses(fields, projections, filler, stored):
        url, label = _url(shown, real)
        for secret in secrets:
            secret.check_use(fields.method, url, allowed)
        planned.append(_PlannedCall(Call(fields.method, url, headers, body, masking), label))
    return planned


def _addresses(fields: Urls, projections: Json, filler: Filler, stored: Mapping[str, Secret]) -> list[tuple[str, str]]:
    """Return each address without its secrets and with them."""
    if not fields.projection_list:
        shown = filler.text(fields.url, lambda _: "SECRET")
        return [(shown, filler.text(fields.url, lambda name: quote(stored[name].value, safe="")))]
    listed = _as_list(projections.get(fields.projection_list))
    if not 0 < len(listed) <= URLS or not all(isinstance(one, str) for one in listed):
        raise SourceFailed(f"projection {quoted(fields.projection_list)} must give a list of 1 to {URLS} URLs")
    return [(one, one) for one in listed]


def _url(shown: str, real: str) -> tuple[httpx2.URL, str]:
    try:
        public = parse_url(shown.strip())
        url = public if real == shown else parse_url(real.strip())
    except SourceFailed as error:
        # What comes before an @ may be a password.
        raise SourceFailed(f"{quoted(shown.partition('?')[0].rpartition('@')[2])}: {error}") from None
    if origin(url) != origin(public):
        raise SourceFailed("a secret may not be part of a URL's host")
    return url, clip(str(public).partition("?")[0], 200)


def _as_list(value: Any) -> list[Any]:
    """Return the value as a list. JSONata gives a list of one as the item alone."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _read_page(page: Page, fields: Urls) -> bytes:
    """Return a page as JSON bytes, with any secret that it echoes masked."""
    if not page.response.is_success:
        raise SourceFailed(f"HTTP {page.response.status_code}{_excerpt(page)}")
    if (fields.format or _format(page)) == "csv":
        # Masked as text too, or a delimiter inside the secret would split it into pieces that nothing matches.
        text = page.call.masking.text(_text(page, fields))
        value = read_rows(
            text,
            delimiter=fields.delimiter,
            decimal=fields.decimal,
            skip_lines=fields.skip_lines,
            has_header=fields.header,
        )
    else:
        try:
            value = parse_json(page.content.strip() or b"{}")
        except orjson.JSONDecodeError as error:
            found = _NOT_FINITE.match(error.doc, error.pos)
            hint = f"JSON has no {found[1]}, so the host should send null" if found else 'for CSV, set "format": "csv"'
            where = f"line {error.lineno}, column {error.colno}"
            raise SourceFailed(f"the reply is not JSON ({where}; {hint}){_excerpt(page)}") from None
    return orjson.dumps(page.call.masking.value(value))


def _format(page: Page) -> str:
    media_type = page.response.headers.get("content-type", "").partition(";")[0].strip().lower()
    # File hosts serve CSV as plain text or bytes. A sign-in page under that name is HTML.
    by_name = page.call.url.path.lower().endswith((".csv", ".tsv")) and not media_type.endswith(("json", "html"))
    return "csv" if by_name or media_type.endswith(("csv", "-separated-values")) else "json"


def _text(page: Page, fields: Urls) -> str:
    """Decode a reply. Secrets are masked in its bytes, since the card chooses the encoding."""
    masking, declared = page.call.masking, page.response.charset_encoding or "utf-8"
    if masking and page.is_compressed:
        raise SourceFailed("the reply is compressed, so a secret in it could not be masked")
    try:
        encoding = fields.encoding or _charset(declared)
        return masking.content(page.content, _charset_or_ascii(declared)).decode(encoding)
    except ValueError:
        raise SourceFailed(
            'the reply is not text in the encoding expected; set "encoding", such as "windows-1252" or "utf-16"'
        ) from None


def _excerpt(page: Page) -> str:
    """Quote the start of a reply, unless a secret was sent: services quote parts of a key that they refuse."""
    said = "" if page.call.masking else clip(page.content[:1000].decode(errors="replace"), 200)
    return said and f": {said}"


def _charset_or_ascii(name: str) -> str:
    try:
        return _charset(name)
    except ValueError:
        return "ascii"


def _charset(name: str) -> str:
    """Return a character set's codec name, or raise `ValueError`. Some of Python's other codecs are very slow."""
    try:
        known = codecs.lookup(name).name
    except LookupError:
        known = ""
    if not known.startswith(("utf", "ascii", "iso", "cp", "mac", "koi", "euc", "gb", "big5", "shift", "tis")):
        raise ValueError(f"{quoted(name)} is not a known encoding")
    return known
