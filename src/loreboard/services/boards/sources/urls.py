"""The `urls` kind: lists of addresses, paging, and when a cached reply will do."""

import asyncio
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal
from weakref import WeakValueDictionary

import orjson

from loreboard.errors import SourceFailed
from loreboard.model.values import Fetched, Json, digest
from loreboard.outbound.guard import GuardedTransport
from loreboard.outbound.results import Budget, checked, off_loop
from loreboard.outbound.web import Call, Kept, Page, ReplyCache, Web
from loreboard.runtime.core import Core
from loreboard.services.boards.sources.fields import CACHE_SECONDS, Urls
from loreboard.services.boards.sources.replies import read_page
from loreboard.services.boards.sources.requests import Planned, plan, secrets_named
from loreboard.services.boards.sources.secrets import stored_secrets
from loreboard.settings import parse_hosts

Reason = Literal["change", "retrigger", "timer", "preflight"]

URLS_AT_ONCE = 4

_READING_FIELDS = {"max_pages", "format", "delimiter", "decimal", "skip_lines", "encoding"}


@dataclass
class _Run:
    """What the requests of one fetch share."""

    fields: Urls
    reason: Reason
    received: Budget = field(default_factory=Budget)
    result: Budget = field(default_factory=Budget)
    places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(URLS_AT_ONCE))

    @property
    def fills_cache(self) -> bool:
        return self.reason != "preflight" and (self.fields.method == "GET" or bool(self.fields.cache_timeout))

    @property
    def oldest_usable(self) -> float:
        """In seconds."""
        if not self.fills_cache or self.reason == "timer":
            return 0
        if self.fields.cache_timeout is not None:
            return self.fields.cache_timeout
        return CACHE_SECONDS if self.reason == "change" else 0


class UrlSources:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._allowed = parse_hosts(core.settings.allow_hosts)
        self._cache = ReplyCache()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        core.cache.on_reset.append(self._forget_replies)

    def _forget_replies(self) -> None:
        self._cache = ReplyCache()

    @cached_property
    def _web(self) -> Web:
        return Web(GuardedTransport(self._allowed))

    async def close(self) -> None:
        if "_web" in vars(self):
            await self._web.close()

    async def plan(self, fields: Urls, projections: Json) -> list[Planned]:
        stored = await asyncio.to_thread(stored_secrets, self._core) if secrets_named(fields) else {}
        return plan(fields, projections, stored, self._allowed)

    async def fetch(self, fields: Urls, planned: list[Planned], reason: Reason) -> Fetched:
        run = _Run(fields, reason)
        tasks = [asyncio.create_task(self._labelled(run, one)) for one in planned]
        try:
            parts = await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        content = b"[%b]" % b",".join(part.content for part in parts) if fields.projection_list else parts[0].content
        value = await off_loop(len(content), lambda: checked(orjson.loads(content)))
        return Fetched(value, min(part.at for part in parts))

    async def probe(self, planned: Planned) -> Json:
        """A request that may change something is tried as HEAD, to which any answer will do."""
        call = planned.call if planned.call.method == "GET" else replace(planned.call, method="HEAD", body=b"")
        response = (await self._web.get(call, Budget())).response
        note = f"{call.method} {planned.label}: HTTP {response.status_code}"
        return {"reachable": response.is_success or call.method == "HEAD", "note": note}

    async def _labelled(self, run: _Run, planned: Planned) -> Kept:
        try:
            async with run.places:
                return await self._cached(run, planned.call)
        except SourceFailed as error:
            raise SourceFailed(f"{planned.call.method} {planned.label}: {error}") from None

    async def _cached(self, run: _Run, call: Call) -> Kept:
        # The secrets' names count too: the same request made without them would not have been masked.
        request = [call.method, str(call.url), call.headers, call.body.decode(), secrets_named(run.fields)]
        key = digest([request, run.fields.model_dump(include=_READING_FIELDS)])
        if not run.oldest_usable:
            return await self._fresh(run, call, key)
        # Cards that want the same reply at the same time send one request.
        async with self._turns.setdefault(key, asyncio.Lock()):
            if kept := self._cache.get(key, self._core.clock() - run.oldest_usable):
                run.result.spend(len(kept.content))
                return kept
            return await self._fresh(run, call, key)

    async def _fresh(self, run: _Run, call: Call, key: str) -> Kept:
        at = self._core.clock()
        pages, seen = [], set()
        for _ in range(run.fields.max_pages):
            page = await self._web.get(call, run.received)
            pages.append(await off_loop(len(page.content), partial(_as_json, page, run.fields)))
            run.result.spend(len(pages[-1]))
            seen |= {call.url, page.call.url}
            link = _next_link(page) if len(pages) < run.fields.max_pages else None
            if not link or (call := page.call.onward(link)).url in seen:
                break
        kept = Kept(_joined(pages) if run.fields.max_pages > 1 else pages[0], at)
        if run.fills_cache:
            self._cache.put(key, kept)
        return kept


def _as_json(page: Page, fields: Urls) -> bytes:
    return orjson.dumps(read_page(page, fields))


def _next_link(page: Page) -> str | None:
    links = page.response.links.values()
    return next((link["url"] for link in links if "next" in link.get("rel", "").lower().split()), None)


def _joined(pages: list[bytes]) -> bytes:
    items = (page[1:-1] if page.startswith(b"[") else page for page in pages)
    return b"[%b]" % b",".join(filter(None, items))
