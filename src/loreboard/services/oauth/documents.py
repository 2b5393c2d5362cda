"""Clients whose id is the URL of their metadata. Anyone can make us fetch one, so every step is bounded."""

import asyncio
import re
from contextlib import aclosing
from functools import cached_property

import httpx2
import orjson

from loreboard.errors import RateLimited
from loreboard.outbound.guard import GuardedTransport
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import EventLoop
from loreboard.services.auth.rate_limits import RateLimits
from loreboard.services.oauth.clients import described
from loreboard.services.oauth.protocol import OAuthError, normal_url
from loreboard.settings import parse_hosts
from loreboard.store.oauth import Client

URL_CHARS = 512
DOCUMENT_BYTES = 16 * 1024
FETCH_SECONDS = 5
FETCHES_AT_ONCE = 8
CACHED_DOCUMENTS = 256
CACHE_SECONDS = 300

_HEADERS = {"accept": "application/json", "accept-encoding": "identity", "user-agent": "Loreboard"}


class Documents:
    """Fetches and caches clients' metadata documents. Only the background loop touches it, so it needs no lock."""

    def __init__(self, core: Core) -> None:
        self._core, self._event_loop, self._rate_limits = core, core.part(EventLoop), core.part(RateLimits)
        self._cache: dict[str, tuple[Client, float]] = {}
        self._places = asyncio.Semaphore(FETCHES_AT_ONCE)
        core.closing.callback(lambda: self._event_loop.run(self._close()))

    async def client(self, url: str, address: str) -> Client:
        return await asyncio.wrap_future(self._event_loop.submit(self._client(url, address)))

    @cached_property
    def _transport(self) -> GuardedTransport:
        return GuardedTransport(parse_hosts(self._core.settings.allow_hosts))

    async def _close(self) -> None:
        if "_transport" in vars(self):
            await self._transport.aclose()

    async def _client(self, url: str, address: str) -> Client:
        if url in self._cache and self._cache[url][1] > self._core.clock():
            return self._cache[url][0]
        self._rate_limits.check(address)
        if self._places.locked():
            raise RateLimited("too many client documents are being fetched", FETCH_SECONDS)
        try:
            async with self._places:
                content, seconds = await self._fetch(url)
            client = _read(url, content)
        except (ValueError, OAuthError, httpx2.TransportError, httpx2.InvalidURL) as problem:
            self._rate_limits.failed(address)
            raise OAuthError("invalid_client", f"the client's metadata document cannot be used: {problem}") from None
        self._cache.pop(url, None)
        self._cache[url] = client, self._core.clock() + seconds
        if len(self._cache) > CACHED_DOCUMENTS:
            del self._cache[next(iter(self._cache))]
        return client

    async def _fetch(self, url: str) -> tuple[bytes, int]:
        _check_url(url)
        request, content = httpx2.Request("GET", url, headers=_HEADERS), b""
        try:
            async with (
                asyncio.timeout(FETCH_SECONDS),
                aclosing(await self._transport.handle_async_request(request)) as response,
            ):
                if response.status_code != 200:
                    raise ValueError(f"its address answered {response.status_code}, and must answer 200 directly")
                async for chunk in response.aiter_raw():
                    content += chunk
                    if len(content) > DOCUMENT_BYTES:
                        raise ValueError(f"it has more than {DOCUMENT_BYTES} bytes")
        except TimeoutError:
            raise ValueError(f"it did not arrive within {FETCH_SECONDS} seconds") from None
        return content, _lifetime(response.headers.get("cache-control", "").lower())


def _check_url(text: str) -> None:
    url = normal_url(text)
    plain = url and str(url) == text and not (url.username or url.password or "#" in text)
    if not (url and plain and url.scheme == "https" and url.path != "/" and len(text) <= URL_CHARS):
        raise ValueError(f"client_id must be a plain https URL with a path, of at most {URL_CHARS} characters")


def _lifetime(cache_control: str) -> int:
    if "no-store" in cache_control or "no-cache" in cache_control:
        return 0
    found = re.search(r"max-age=([0-9]{1,9})", cache_control)
    return min(int(found[1]), CACHE_SECONDS) if found else CACHE_SECONDS


def _read(url: str, content: bytes) -> Client:
    try:
        fields = orjson.loads(content)
    except ValueError:
        raise ValueError("it is not JSON") from None
    if not isinstance(fields, dict) or fields.get("client_id") != url:
        raise ValueError("its client_id must be its own address")
    if not fields.get("client_name"):
        raise ValueError("it has no client_name")
    # A client that counts on proving who it is must not be let in without the proof.
    others = fields.get("token_endpoint_auth_methods_supported")
    methods = [fields.get("token_endpoint_auth_method") or "none", *(others if isinstance(others, list) else [])]
    if "none" not in methods:
        raise ValueError("its token_endpoint_auth_method must be none")
    return described(url, fields)
