"""Sends a source's HTTP requests, within limits on redirects, size and concurrency. No cookie is kept."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self
from urllib.parse import unquote
from weakref import WeakValueDictionary

import httpx2

from loreboard.errors import SourceFailed
from loreboard.outbound.results import Budget
from loreboard.outbound.secrets import Masking

REDIRECTS = 5
REQUESTS_AT_ONCE = 64
# So that one slow host cannot take every slot.
REQUESTS_TO_ONE_HOST = 16

_DEFAULT_HEADERS = {
    "user-agent": "Loreboard",
    "accept": "application/json, text/csv;q=0.9, */*;q=0.8",
    "accept-encoding": "gzip, deflate",
}
_CREDENTIAL_HEADERS = ("authorization", "cookie")
# gzip, zip, zstd, xz, and zlib. bzip2's own is plain text, so its first block's is added.
_ARCHIVE_SIGNATURES = (
    *(b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ"),
    *(b"x\x01", b"x\x9c", b"x\xda"),
    *(b"BZh%d1AY&SY" % level for level in range(1, 10)),
)
CACHE_BYTES = 64 * 1024 * 1024
_ENTRY_OVERHEAD = 300


def parse_url(text: str, base: httpx2.URL | None = None) -> httpx2.URL:
    """Parse an HTTP URL, or raise `SourceFailed`. The message leaves the URL out, since it may hold a secret."""
    try:
        url = base.join(text) if base else httpx2.URL(text)
        usable = url.scheme in ("http", "https") and url.raw_host.isascii() and url.host and 0 < (url.port or 1) < 65536
    except (httpx2.InvalidURL, ValueError):
        usable = False
    if not usable or url.port == 0:
        raise SourceFailed("it is not a valid http:// or https:// URL")
    if url.userinfo:
        raise SourceFailed("a URL may not hold a user name or password; use a header with {{secret.NAME}}")
    return url


def origin(url: httpx2.URL) -> tuple[str, bytes]:
    return url.scheme, url.netloc


@dataclass(frozen=True, repr=False)
class Call:
    method: str
    url: httpx2.URL
    # Names are in lower case.
    headers: Mapping[str, str]
    body: bytes = b""
    masking: Masking = field(default_factory=lambda: Masking(()))

    def onward(self, location: str) -> Self:
        """Return this call for a redirect or a next page. Credentials stay behind if the origin changes."""
        try:
            url = parse_url(location, self.url)
        except SourceFailed as error:
            raise SourceFailed(f"the reply points to an address that cannot be followed: {error}") from None
        if origin(url) == origin(self.url):
            return replace(self, url=url)
        if self.masking.finds(str(url)) or self.masking.finds(unquote(str(url))):
            raise SourceFailed("the reply points to another host or scheme, with a secret in the address")
        headers = self.headers.items()
        kept = {
            name: text for name, text in headers if name not in _CREDENTIAL_HEADERS and not self.masking.finds(text)
        }
        return replace(self, url=url, headers=kept)


class Page(NamedTuple):
    # As it was after any redirects.
    call: Call
    response: httpx2.Response
    content: bytes

    @property
    def is_compressed(self) -> bool:
        """Whether the content is still compressed: it is an archive, or in a coding that we did not ask for."""
        codings = self.response.headers.get_list("content-encoding", split_commas=True)
        is_unknown = any(coding.lower() not in ("", "identity", "gzip", "deflate") for coding in codings)
        return is_unknown or self.content.startswith(_ARCHIVE_SIGNATURES)


class Web:
    def __init__(self, transport: httpx2.AsyncBaseTransport) -> None:
        self._transport = transport
        self._slots = asyncio.Semaphore(REQUESTS_AT_ONCE)
        self._host_slots: WeakValueDictionary[bytes, asyncio.Semaphore] = WeakValueDictionary()

    async def get(self, call: Call, budget: Budget) -> Page:
        """Return the last reply, whatever its status. Raises `SourceFailed`."""
        for _ in range(REDIRECTS + 1):
            page = await self._exchange(call, budget)
            if not page.response.has_redirect_location:
                return page
            call = call.onward(page.response.headers["location"])
            status = page.response.status_code
            if (status == 303 and call.method != "HEAD") or (status in (301, 302) and call.method == "POST"):
                call = replace(call, method="GET", body=b"")
        raise SourceFailed(f"it redirects more than {REDIRECTS} times")

    async def close(self) -> None:
        await self._transport.aclose()

    async def _exchange(self, call: Call, budget: Budget) -> Page:
        headers = [(name.encode(), text.encode()) for name, text in {**_DEFAULT_HEADERS, **call.headers}.items()]
        request = httpx2.Request(call.method, call.url, headers=headers, content=call.body or None)
        host_slots = self._host_slots.setdefault(call.url.netloc, asyncio.Semaphore(REQUESTS_TO_ONE_HOST))
        chunks = []
        try:
            async with (
                host_slots,
                self._slots,
                aclosing(await self._transport.handle_async_request(request)) as response,
            ):
                # The client decompresses a megabyte at a time, so a bomb is stopped early.
                async for chunk in response.aiter_bytes():
                    budget.spend(len(chunk))
                    chunks.append(chunk)
        except httpx2.DecodingError:
            raise SourceFailed("the reply could not be decompressed") from None
        except httpx2.TransportError as error:
            raise SourceFailed(call.masking.text(str(error))[:500]) from None
        return Page(call, response, b"".join(chunks))


class CachedReply(NamedTuple):
    content: bytes
    at: float
    # The same moment by `time.monotonic`, which cannot be set back.
    monotonic_at: float


class ReplyCache:
    """A least-recently-used cache of replies, held as JSON bytes so that its limit is a limit on memory."""

    def __init__(self, max_bytes: int = CACHE_BYTES) -> None:
        self._entries: OrderedDict[str, CachedReply] = OrderedDict()
        self._room = max_bytes

    def get(self, key: str, max_age: float, now: float) -> CachedReply | None:
        """Return a reply that both clocks find young enough: one can be set back, and the other stops in a suspend."""
        cached = self._entries.get(key)
        if cached is None:
            return None
        elapsed = time.monotonic() - cached.monotonic_at
        if max(now - cached.at, elapsed) >= max_age:
            return None
        self._entries.move_to_end(key)
        was_set_back = elapsed > now - cached.at + 1
        return cached._replace(at=now - elapsed) if was_set_back else cached

    def put(self, key: str, cached: CachedReply) -> None:
        """Store a reply, unless a newer one is there already."""
        if key in self._entries and self._entries[key].monotonic_at > cached.monotonic_at:
            return
        self.drop(key)
        self._entries[key] = cached
        self._room -= len(cached.content) + _ENTRY_OVERHEAD
        while self._room < 0:
            self.drop(next(iter(self._entries)))

    def drop(self, key: str) -> None:
        if key in self._entries:
            self._room += len(self._entries.pop(key).content) + _ENTRY_OVERHEAD
