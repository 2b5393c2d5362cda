"""Render a view tree as HTML: a page without scripts, or the widget for MCP hosts."""

import base64
import hashlib
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from loreboard.model.viewtree import Component

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters["number"] = "{:,}".format


@cache
def _asset(name: str) -> str:
    return files(__package__).joinpath("web", name).read_text(encoding="utf-8")


@cache
def content_security_policy() -> str:
    """Return a policy that allows the page its own stylesheet, and nothing else."""
    digest = base64.b64encode(hashlib.sha256(_asset("view.css").encode()).digest()).decode()
    return (
        f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )


def macros() -> Template:
    """Return the template whose macros other pages import to draw a view tree."""
    return _TEMPLATES.get_template("view.html")


def scoped_style(selector: str) -> str:
    """Return the stylesheet for a view inside another page. Nested, its rules for the document match nothing."""
    return f"{selector} {{\n{_asset('view.css')}}}\n"


def page(view: Component, link_ends: str = "") -> str:
    return _TEMPLATES.get_template("page.html").render(view=view, link_ends=link_ends, asset=_asset)


@cache
def widget() -> str:
    return _TEMPLATES.get_template("widget.html").render(asset=_asset, version=version("loreboard"))
