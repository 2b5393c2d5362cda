"""Users' Markdown as HTML that can run nothing and load nothing."""

from collections.abc import Iterable

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markupsafe import Markup

from loreboard.server.web.node_links import link_nodes

# Past this, text is shown as it is: parsing takes about a millisecond for each 2,000 characters.
MAX_CHARS = 100_000
# One that is never closed costs as much as 70 characters.
MAX_BRACKETS = 5000


def _under_the_page(state: StateCore) -> None:
    """The page has its own first two levels of heading, and an outline that skips none."""
    headings = [token for token in state.tokens if token.type in ("heading_open", "heading_close")]
    levels = sorted({token.tag for token in headings})
    for token in headings:
        token.tag = f"h{min(levels.index(token.tag) + 3, 6)}"


# An image would tell its host who is reading, so it stays a link.
_PARSER = MarkdownIt("js-default").disable("image")
_PARSER.core.ruler.push("under_the_page", _under_the_page)
_PARSER.core.ruler.push("link_nodes", link_nodes)
_CLEANER = nh3.Cleaner(
    url_schemes={"http", "https", "mailto"}, set_tag_attribute_values={"pre": {"tabindex": "0"}}, link_rel="noreferrer"
)


def markdown(text: str, nodes: Iterable[str] = ()) -> Markup:
    """Where the text names one of `nodes`, it links to that node."""
    if len(text) > MAX_CHARS or text.count("[") > MAX_BRACKETS:
        return Markup('<pre tabindex="0">{}</pre>').format(text)
    return Markup(_CLEANER.clean(_PARSER.render(text, {"nodes": frozenset(nodes)})))
