"""Summarises a card as a state and its links, and chooses which part of a large board to draw."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from loreboard.cards.engine import Engine, Slot
from loreboard.model.values import Json, read_path

# Worst first.
STATES = ("error", "cycle", "missing", "waiting", "stale", "running", "ok")


class Outline(NamedTuple):
    id: str
    title: str
    state: str
    # For each token that it requires, the card that supplies it, if any does.
    needs: dict[str, str | None]
    provides: list[str]
    cycle: list[str]


def title_of(document: Json) -> str:
    title = read_path(document, "meta.title")
    return (title.strip() if isinstance(title, str) else "") or str(document["id"])


def state_of(engine: Engine, slot: Slot) -> str:
    card, state = slot.card, slot.state
    if card.id in engine.wiring.cycles:
        return "cycle"
    if slot.waiting:
        return "missing" if any(engine.wiring.supplier(token) is None for token in card.requires) else "waiting"
    if slot.running or card.id in engine.unsettled:
        return "running"
    if state.fault or state.step_errors or any(source.error for source in state.sources.values()):
        return "error"
    return "stale" if slot.degraded_by else "running" if state.incomplete else "ok"


def outline(engine: Engine, slot: Slot) -> Outline:
    card, wiring = slot.card, engine.wiring
    needs = {token: wiring.supplier(token) for token in card.requires}
    cycle = wiring.cycles.get(card.id, [])
    return Outline(card.id, title_of(card.document), state_of(engine, slot), needs, list(card.provides), cycle)


def consumers(cards: Mapping[str, Outline]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for card in cards.values():
        for supplier in filter(None, dict.fromkeys(card.needs.values())):
            found[supplier].append(card.id)
    return found


def around(cards: Mapping[str, Outline], fed: Mapping[str, list[str]], starts: Iterable[str], limit: int) -> list[str]:
    """Return up to `limit` cards: each start in turn, with its upstream and downstream cards, nearest first."""
    chosen: dict[str, None] = {}
    seen: set[tuple[str, bool]] = set()
    for start in starts:
        frontier = deque([(start, True), (start, False)])
        while frontier and len(chosen) < limit:
            card_id, is_upstream = step = frontier.popleft()
            if step not in seen:
                seen.add(step)
                chosen[card_id] = None
                near = filter(None, cards[card_id].needs.values()) if is_upstream else fed.get(card_id, [])
                frontier.extend((one, is_upstream) for one in near)
    return list(chosen)
