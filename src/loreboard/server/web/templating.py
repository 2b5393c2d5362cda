"""Templates, static files, and the headers that every page is sent with."""

import hashlib
import threading
from functools import cache, partial
from importlib.resources import files
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from loreboard.errors import NotFound
from loreboard.graph.lenses.pages import scoped_style
from loreboard.server.replies import error_response
from loreboard.server.web.markdown import markdown

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    # Under no-referrer a form would be posted with "Origin: null".
    "Referrer-Policy": "same-origin",
}

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# Warming waits for the first requests after a start, and pauses between templates for later ones.
_WARM_AFTER_SECONDS, _WARM_PAUSE_SECONDS = 2, 0.02

TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"markdown": markdown, "segment": partial(quote, safe="")}


def warm_up(stopping: threading.Event) -> None:
    """Compile every template, so that no page's first visitor waits for that."""
    stopping.wait(_WARM_AFTER_SECONDS)
    for name in TEMPLATES.list_templates(["html"]):
        if stopping.wait(_WARM_PAUSE_SECONDS):
            return
        TEMPLATES.get_template(name)


def render(template: str, /, **values: Any) -> str:
    return TEMPLATES.get_template(f"{template}.html").render(values)


def html(template: str, status: int = 200, /, **values: Any) -> Response:
    return HTMLResponse(render(template, **values), status, HEADERS)


@cache
def _assets() -> dict[str, bytes]:
    folder = files(__package__) / "static"
    own = {file.name: file.read_bytes() for file in folder.iterdir() if PurePath(file.name).suffix in _TYPES}
    return own | {"view.css": scoped_style(".lens").encode()}


@cache
def _version() -> str:
    return hashlib.sha256(repr(sorted(_assets().items())).encode()).hexdigest()[:12]


def asset(name: str) -> str:
    """Return a static file's URL. It holds a hash of all of them, so browsers may cache it for good."""
    return f"/static/{_version()}/{name}"


async def _send_asset(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _assets():
        return error_response(NotFound("there is no such file"))
    lasting = "public, max-age=31536000, immutable" if request.path_params["version"] == _version() else "no-store"
    headers = {"Cache-Control": lasting, "X-Content-Type-Options": "nosniff"}
    return Response(_assets()[name], headers=headers, media_type=_TYPES[PurePath(name).suffix])


TEMPLATES.globals["asset"] = asset
ASSET_ROUTE = Route("/static/{version}/{name}", _send_asset)
