"""A Markdown rule that links the node ids in a text, bare or as [[id]]. The ids are given as `env["nodes"]`."""

import re
from collections.abc import Collection, Iterator
from urllib.parse import quote

from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_ID = re.compile(r"\[\[([a-z0-9-]+)\]\]|(?<![\w/-])([a-z0-9][a-z0-9-]*+)(?!\w)")


def link_nodes(state: StateCore) -> None:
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
