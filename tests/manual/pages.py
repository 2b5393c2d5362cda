"""The manual's pages, read as a Markdown renderer reads them."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from tools.reference import NOTICE
from tools.reference.markdown import anchor

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
GENERATED = [page for page in PAGES if page.read_text(encoding="utf-8").startswith(NOTICE)]
WRITTEN = [page for page in PAGES if page not in GENERATED]

_MARKER = re.compile(r'<!-- (not run|given|output)(?: "([^"]+)")?(?:: (.+?))? -->\s*', re.DOTALL)


class Marker(NamedTuple):
    """A comment above a block. CONTRIBUTING.md explains each."""

    name: str
    only: str | None
    value: str | None


class Block(NamedTuple):
    place: str
    language: str
    text: str
    markers: list[Marker]

    def marked(self, name):
        return [marker for marker in self.markers if marker.name == name]


def name_of(page):
    return str(page.relative_to(ROOT))


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    found, markers = [], []
    for token in tokens(page):
        place = f"{name_of(page)}:{token.map[0] + 1 if token.map else 0}"
        if token.type == "html_block" and token.content.startswith("<!--"):
            marker = _MARKER.fullmatch(token.content)
            assert marker, f"{place}: this comment is no marker"
            assert marker[3] or marker[1] == "output", f"{place}: `{marker[1]}` needs a colon and more"
            markers.append(Marker(*marker.groups()))
        elif token.type == "fence":
            found.append(Block(place, token.info.strip(), token.content, markers))
            markers = []
        else:
            assert not markers, f"{place}: a marker must be directly above a fenced block"
    return found


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    return [one.attrGet("href") or one.attrGet("src") for one in inline if one.type in ("link_open", "image")]


def anchors(page):
    parsed = tokens(page)
    return {anchor(parsed[at + 1].content) for at, token in enumerate(parsed) if token.type == "heading_open"}
