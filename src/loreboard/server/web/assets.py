"""Stylesheets, scripts and icons, served under a content hash so that browsers can cache them for good."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import PurePath

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from loreboard.errors import NotFound
from loreboard.graph.lenses.pages import scoped_style
from loreboard.server.replies import error_response

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@cache
def _contents() -> dict[str, bytes]:
    folder = files(__package__) / "static"
    own = {file.name: file.read_bytes() for file in folder.iterdir() if PurePath(file.name).suffix in _TYPES}
    return own | {"view.css": scoped_style(".lens").encode()}


@cache
def _version() -> str:
    return hashlib.sha256(repr(sorted(_contents().items())).encode()).hexdigest()[:12]


def asset(name: str) -> str:
    return f"/static/{_version()}/{name}"


async def _send(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _contents():
        return error_response(NotFound("there is no such file"))
    lasting = "public, max-age=31536000, immutable" if request.path_params["version"] == _version() else "no-store"
    headers = {"Cache-Control": lasting, "X-Content-Type-Options": "nosniff"}
    return Response(_contents()[name], headers=headers, media_type=_TYPES[PurePath(name).suffix])


ROUTE = Route("/static/{version}/{name}", _send)
