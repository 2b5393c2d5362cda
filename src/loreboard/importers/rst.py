"""Convert reStructuredText to Markdown, with docutils. No other file or address is read."""

import re
from collections.abc import Iterable
from textwrap import indent

from docutils import nodes
from docutils.core import publish_doctree

from loreboard.errors import Invalid

# docutils reads nothing of a file with a longer line. The limit also bounds what substitutions expand to.
LINE_CHARS = 10_000

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "line_length_limit": LINE_CHARS,
    "report_level": 5,
    "halt_level": 5,
    "traceback": True,
    "syntax_highlight": "none",
    "doctitle_xform": False,
    "docinfo_xform": False,
}
# Sphinx's roles, such as :doc:`text <target>`, which docutils does not know.
_ROLE = re.compile(r":([\w:.+-]+):`([^`<]*)(?:<([^`>]*)>)?`")
# Any line above an indented one is parsed as a term, but only a few words are meant as one.
_TERM = re.compile(r"(?:\S+ ){0,3}\S*\w")
_MARKUP = re.compile(r"[*`]|(?<!\w)_|<(?=[A-Za-z/!])|~(?=~)")


def as_markdown(text: str) -> str:
    if any(len(line) > LINE_CHARS for line in text.expandtabs().split("\n")):
        raise Invalid(f"a line is longer than {LINE_CHARS} characters; wrap it")
    try:
        return _blocks(publish_doctree(text, settings_overrides=_SETTINGS).children, 0)
    except RecursionError:
        raise Invalid("it is nested too deeply") from None


def _blocks(children: Iterable[nodes.Node], depth: int) -> str:
    return "\n\n".join(filter(None, (_block(child, depth) for child in children)))


def _block(node: nodes.Node, depth: int) -> str:
    match node:
        case nodes.section():
            return f"{'#' * min(depth + 1, 6)} {_inline(node[0])}\n\n{_blocks(node.children[1:], depth + 1)}"
        case nodes.system_message():
            # It quotes what docutils could not read, such as a directive of Sphinx.
            return _blocks(node.findall(nodes.literal_block), depth)
        case nodes.Invisible():
            return ""
        case nodes.FixedTextElement():
            fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", node.astext()))])
            return f"{fence}\n{node.astext()}\n{fence}"
        case nodes.bullet_list() | nodes.enumerated_list() | nodes.field_list():
            return "\n".join(_item(item, number, depth) for number, item in enumerate(node.children, 1))
        case nodes.tgroup():
            return _table(node, depth)
        case nodes.term() if _TERM.fullmatch(node.astext()) and not isinstance(node[0], nodes.strong):
            return f"**{_inline(node)}**"
        case nodes.TextElement() | nodes.image():
            return _inline(node)
    return _blocks(node.children, depth)


def _item(item: nodes.Node, number: int, depth: int) -> str:
    mark = f"{number}. " if isinstance(item.parent, nodes.enumerated_list) else "- "
    if isinstance(item, nodes.field):
        text = f"{_inline(item[0])}: {_block(item[1], depth)}"
    else:
        text = _block(item, depth)
    return mark + indent(text, " " * len(mark)).lstrip()


def _table(group: nodes.tgroup, depth: int) -> str:
    rows = [
        [" ".join(_block(cell, depth).split()).replace("|", r"\|") for cell in row.children]
        for part in group.children
        for row in part.children
    ]
    width = max(map(len, rows), default=0)
    head = rows.pop(0) if any(isinstance(part, nodes.thead) for part in group.children) else [""] * width
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * width, *rows])


def _inline(node: nodes.Node) -> str:
    if isinstance(node, nodes.Text):
        return _MARKUP.sub(r"\\\g<0>", node.astext().replace("\n", " "))
    text = "".join(map(_inline, node.children))
    match node:
        case nodes.literal() | nodes.title_reference() | nodes.math():
            return "`" + node.astext().replace("\n", " ") + "`"
        case nodes.strong():
            return f"**{text}**"
        case nodes.emphasis():
            return f"*{text}*"
        case nodes.reference() if node.get("refuri") not in (None, node.astext()):
            return f"[{text}]({node['refuri']})"
        case nodes.image():
            return f"![{node.get('alt', '')}]({node['uri']})"
        case nodes.problematic():
            return _role(node.astext().replace("\n", " "))
    return text


def _role(written: str) -> str:
    role = _ROLE.fullmatch(written)
    if role is None:
        return written
    text = role[2].strip() or role[3] or ""
    return f"[{text}]({role[3] or text})" if role[1] in ("doc", "ref") else text
