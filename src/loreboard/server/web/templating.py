"""Templates, and the headers that every page is sent with."""

import threading
from functools import partial
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse, Response

from loreboard.server.web.assets import asset
from loreboard.server.web.markdown import markdown

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    # Under no-referrer a form would be posted with "Origin: null".
    "Referrer-Policy": "same-origin",
}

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
TEMPLATES.globals["asset"] = asset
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
