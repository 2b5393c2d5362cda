"""How a page is declared and served, what it is given (a `Visit`), and how it splits a long list into pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from loreboard import limits
from loreboard.errors import Unauthorized
from loreboard.model.api.base import In, Operation, Out
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.server import admission, bodies, callers, replies
from loreboard.server.web.templating import HEADERS, html
from loreboard.services.auth import sessions
from loreboard.services.dispatch import perform

T = TypeVar("T")

_ANY_LENGTH = range(10**8)


@dataclass(frozen=True)
class Visit:
    core: Core
    request: Request
    actor: Actor
    # The JSON body of a POST.
    body: dict[str, Any]

    def __getitem__(self, name: str) -> str:
        """Return a part of the path, or else of the query, or else ""."""
        return self.request.path_params.get(name) or self.request.query_params.get(name, "")

    @property
    def can_write(self) -> bool:
        return not self.actor.credential.read_only

    def call(self, operation: Operation[In, Out], /, **fields: Any) -> Out:
        return perform(self.core, self.actor, operation, fields)

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        csrf = callers.csrf_token(callers.session_of(self.core, self.request))
        epoch = self.core.cache.epoch.seq
        values.setdefault("can_write", self.can_write)
        return html(template, status, me=self.actor, csrf=csrf, epoch=epoch, **values)


Draw = Callable[[Visit], Response]


class Pages(dict[str, tuple[Draw, Operation[Any, Any] | None]]):
    """One module's pages, by route. The module names its instance `page`, and `web/__init__.py` lists it."""

    def __call__(
        self, path: str, method: str = "GET", *, like: Operation[Any, Any] | None = None
    ) -> Callable[[Draw], Draw]:
        """Return a decorator that adds a page, or part of one. It shares the gate and threads of operation `like`."""

        def add(draw: Draw) -> Draw:
            self[f"{method} {path}"] = draw, like
            return draw

        return add

    def routes(self, core: Core) -> list[Route]:
        endpoints = ((route, partial(_serve, core, draw, like)) for route, (draw, like) in self.items())
        return replies.guarded_routes(endpoints, problem)


async def _serve(core: Core, draw: Draw, like: Operation[Any, Any] | None, request: Request) -> Response:
    if request.method != "POST":
        return await admission.in_thread(lambda: _navigate(core, draw, request), like)
    actor = await admission.in_pool(lambda: callers.caller(core, request, "web"))
    body = await bodies.capped_body(request, limits.CARD_BYTES)
    return await admission.in_thread(lambda: draw(Visit(core, request, actor, bodies.json_object(body))), like)


def _navigate(core: Core, draw: Draw, request: Request) -> Response:
    """Serve a GET, or redirect to sign-in. Any site can link to a page, so drawing one must change nothing."""
    session = callers.session_of(core, request)
    try:
        actor = callers.caller(core, request, "web", partial(sessions.holder, core, session) if session else None)
    except Unauthorized:
        wanted = request.scope["raw_path"].decode("latin-1") + (f"?{request.url.query}" if request.url.query else "")
        return RedirectResponse("/sign-in" + (f"?{urlencode({'next': wanted})}" * (wanted != "/")), 303, HEADERS)
    visit = Visit(core, request, actor, {})
    try:
        return draw(visit)
    except Exception as error:  # noqa: BLE001 - the outermost handler
        failure = replies.coded(error)
        return visit.show("problem", failure.status, failure=failure)


def problem(error: Exception) -> Response:
    failure = replies.coded(error)
    return replies.with_error_headers(html("problem", failure.status, failure=failure), failure)


@dataclass(frozen=True)
class Paged(Generic[T]):
    rows: Sequence[T]
    total: int
    start: int
    # Addresses, or "" at an end.
    previous: str
    next: str


def page_number(given: str) -> int:
    """Return the page that a query's value asks for, counting from 1."""
    return max(int(given[:9]), 1) if given.isdecimal() else 1


def paged(visit: Visit, key: str, rows: Sequence[T], size: int) -> Paged[T]:
    """Return the page of `rows` that the query's `key` asks for. Past the end it is the last, as lists can shrink."""
    last = max(1, ceil(len(rows) / size))
    number = min(page_number(visit[key]), last)

    def address(other: int) -> str:
        return f"?{visit.request.url.include_query_params(**{key: other}).query}" if 1 <= other <= last else ""

    start = (number - 1) * size
    return Paged(rows[start : start + size], len(rows), start, address(number - 1), address(number + 1))


def fetched(
    visit: Visit, key: str, size: int, fetch: Callable[..., T], total_of: Callable[[T], int]
) -> tuple[T, Paged[int]]:
    """Fetch one page of a list whose length only the reply tells. Past its end, fetch the last page."""
    asked = paged(visit, key, _ANY_LENGTH, size).start
    reply = fetch(offset=asked, limit=size)
    shown = paged(visit, key, range(total_of(reply)), size)
    return (reply if shown.start == asked else fetch(offset=shown.start, limit=size)), shown
