"""A stored briefing is prose that was written earlier, so what has been retracted since is cut as it is served."""

import re
from collections.abc import Collection

from loreboard.model.node import KEBAB, Node
from loreboard.model.problems import some

# A shorter title or summary could be there by chance.
_SHORTEST_QUOTE = 12
_NAMED = 10

# Where a paragraph, list item, table row or heading starts.
_PASSAGE = re.compile(r"(?<=\n\n)|(?<=\n)(?=[ \t]{0,20}(?:[-*+] |\d{1,9}[.)] |[#|]))")


def without_retracted(briefing: Node, body: str, retracted: Collection[Node]) -> str:
    """Cut each passage that names or quotes a retracted node. If a source of it cannot be found, give none of it."""
    if not retracted:
        return body
    named, words = set(KEBAB.findall(body)), _plain(body)
    quotes = {quote: node.id for node in retracted for quote in _quotes(node) if quote in words}
    ids = {node.id for node in retracted}
    kept, found = [], set()
    for passage in _PASSAGE.split(body):
        plain = _plain(passage)
        cited = ids.intersection(KEBAB.findall(passage)) | {quotes[quote] for quote in quotes if quote in plain}
        found |= cited
        kept += [] if cited else [passage]
    if lost := ids & {*briefing.targets("derived-from"), *named, *quotes.values()} - found:
        return f"⚠ {briefing.id} is withheld until it is rewritten: it rests on retracted {some(sorted(lost), _NAMED)}."
    if not found:
        return body
    return f"{''.join(kept).strip()}\n\n⚠ Passages that rest on retracted nodes are left out.".strip()


def _quotes(node: Node) -> list[str]:
    return [quote for text in (node.title, node.summary) if len(quote := _plain(text).rstrip(".")) >= _SHORTEST_QUOTE]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
