"""Users' Markdown as HTML that can run nothing and load nothing."""

import re
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import quote

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup

_ID = re.compile(r"\[\[([a-z0-9-]+)\]\]|(?<![\w/-])([a-z0-9][a-z0-9-]*+)(?!\w)")
# Past this, text is shown as it is: parsing takes about a millisecond for each 2,000 characters.
MAX_CHARS = 100_000
# A bracket that is never closed costs as much as 70 characters.
MAX_BRACKETS = 5000


def _demote_headings(state: StateCore) -> None:
    """Renumber headings from h3 without gaps, since the page has its own first two levels."""
    headings = [token for token in state.tokens if token.type in ("heading_open", "heading_close")]
    levels = sorted({token.tag for token in headings})
    for token in headings:
        token.tag = f"h{min(levels.index(token.tag) + 3, 6)}"


def link_nodes(state: StateCore) -> None:
    """Link the node ids in a text, bare or as [[id]]. This Markdown rule finds the ids in `env["nodes"]`."""
    if ids := state.env["nodes"]:
        for block in state.tokens:
            if block.children:
                block.children = list(_linked(block.children, ids))


def _linked(tokens: list[Token], ids: Collection[str]) -> Iterator[Token]:
    depth = 0
    for token in tokens:
        depth += {"link_open": 1, "link_close": -1}.get(token.type, 0)
        if not depth and token.type == "code_inline" and token.content in ids:
            yield from _link(token)
        elif not depth and token.type == "text":
            done = 0
            for found in _ID.finditer(token.content):
                if (name := found[1] or found[2]) in ids:
                    yield token.copy(content=token.content[done : found.start()])
                    yield from _link(token.copy(content=name))
                    done = found.end()
            yield token.copy(content=token.content[done:])
        else:
            yield token


def _link(label: Token) -> list[Token]:
    href = f"/nodes/{quote(label.content, safe='')}"
    return [Token("link_open", "a", 1, attrs={"href": href}), label, Token("link_close", "a", -1)]


# An image would tell its host who is reading, so it stays a link.
_PARSER = MarkdownIt("js-default").disable("image")
_PARSER.core.ruler.push("under_the_page", _demote_headings)
_PARSER.core.ruler.push("link_nodes", link_nodes)
_CLEANER = nh3.Cleaner(
    url_schemes={"http", "https", "mailto"}, set_tag_attribute_values={"pre": {"tabindex": "0"}}, link_rel="noreferrer"
)


def markdown(text: str, nodes: Iterable[str] = ()) -> Markup:
    """Render Markdown as safe HTML, linking each mention of one of `nodes`."""
    if len(text) > MAX_CHARS or text.count("[") > MAX_BRACKETS:
        return Markup('<pre tabindex="0">{}</pre>').format(text)
    return Markup(_CLEANER.clean(_PARSER.render(text, {"nodes": frozenset(nodes)})))
