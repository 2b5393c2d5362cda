"""Keeps the holder of a board token from reading beyond its board through a card's sources.

A source is private if it reads the graph, a SQLite file or the task executor, or sends a secret. The holder sees what
members' private sources have put on the board, but may not choose what one reads.
"""

from collections.abc import Iterable, Iterator

from loreboard.cards.card import Card
from loreboard.errors import Forbidden
from loreboard.model.node import Actor
from loreboard.model.problems import quoted
from loreboard.model.values import Json
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import EventLoop
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.sources.registry import Sources


def check_sources(core: Core, actor: Actor, sources: Iterable[Json]) -> None:
    """Refuse to let a board token add or try a private source."""
    for source in sources if actor.board else ():
        if _is_private(core, source):
            raise Forbidden(
                f"source {quoted(str(source.get('bindTo', '')))}: the {actor.name} may add or try only "
                "a valid mock source, or a valid urls source with no secret"
            )


def check_change(board: Board, actor: Actor, card_id: str, document: Json) -> None:
    """Refuse a board token's change to a card if it adds a private source, or could alter one's projections."""
    if not actor.board:
        return
    cards = [stored.card for stored in board.cards()]
    old, new = next((card for card in cards if card.id == card_id), Card({})), Card(document)
    check_sources(board.core, actor, (source for source in new.sources if source not in old.sources))
    for card in (old, *_downstream(cards, [*old.provides, *new.provides])):
        if any(source.get("projections") and _is_private(board.core, source) for source in card.sources):
            raise Forbidden(
                f"the {actor.name} may not change card {quoted(card_id)}: "
                f"its values can choose what a source of card {quoted(card.id)} reads beyond this board"
            )


def public_guide(described: Json) -> Json:
    """Return `discover.source-kinds` with only what a board token may use, and so no secret's or file's name."""
    kinds = described["sourceKinds"]
    return {**described, "sourceKinds": {"mock": kinds["mock"], "urls": {**kinds["urls"], "secrets": []}}}


def _is_private(core: Core, source: Json) -> bool:
    return not core.part(EventLoop).run_for_request(core.part(Sources).is_public(source))


def _downstream(cards: list[Card], tokens: list[str]) -> Iterator[Card]:
    """Yield each card that requires one of these tokens, directly or through other cards."""
    consumers: dict[str, list[Card]] = {}
    for card in cards:
        for token in card.requires:
            consumers.setdefault(token, []).append(card)
    waiting, seen = list(tokens), set()
    while waiting:
        for card in consumers.pop(waiting.pop(), ()):
            if card.id not in seen:
                seen.add(card.id)
                waiting += card.provides
                yield card
