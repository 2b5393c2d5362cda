"""Builds the status of a board and its cards as clients read it, and the outline that draws their links."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from loreboard.cards.engine import Engine, Slot
from loreboard.errors import some
from loreboard.model.dates import timestamp
from loreboard.model.values import Json, read_path

_COUNTERS = ("completed", "eligible", "pending", "blocked", "in_progress", "failed", "unresolved")
# Worst first.
STATES = ("error", "cycle", "conflict", "missing", "waiting", "stale", "running", "ok")
_OVERDUE = "its last result is older than refreshEvery allows"


def board_status(engine: Engine, board: str, now: float) -> Json:
    cards = [card_status(engine, slot, now) for _, slot in sorted(engine.slots.items())]
    counts = Counter(_counter(engine, card) for card in cards)
    busiest = max(cards, key=lambda card: len(card["unblocks"]), default=None)
    fan_out = len(busiest["unblocks"]) if busiest else 0
    summary = {
        "card_count": len(cards),
        **{name: counts[name] for name in _COUNTERS},
        "stale": sum(card["stale"] for card in cards),
        "orphan_cards": sum(not (card["requires"] or card["unblocks"]) for card in cards),
        "topology": {
            "edge_count": len({token for card in cards for token in card["requires"]}),
            "max_fan_out_card": busiest["name"] if busiest and fan_out else None,
            "max_fan_out": fan_out,
        },
    }
    return {"schema_version": "v1", "meta": {"board": {"path": board}}, "summary": summary, "cards": cards}


def card_status(engine: Engine, slot: Slot, now: float) -> Json:
    card, state = slot.card, slot.state
    missing = card.requires if card.id in engine.wiring.cycles and not state.digests else engine.inputs(card)[1]
    status = _status(engine, slot)
    changed = max(filter(None, [state.started_at, state.completed_at, state.restarted_at]), default=None)
    fault = {"message": state.fault, "code": "TASK_FAILED", "at": _time(changed), "source": "task-runtime"}
    return {
        "name": card.id,
        "status": status,
        "error": fault if status == "failed" else None,
        "requires": card.requires,
        "requires_satisfied": [token for token in card.requires if token not in missing],
        "requires_missing": missing,
        "provides_declared": list(card.provides),
        "provides_runtime": sorted(state.digests.keys() & card.provides.keys()),
        "blocked_by": missing,
        "unblocks": sorted(engine.wiring.consumers(card.id)),
        "revision": slot.entry.revision,
        "cycle": engine.wiring.cycles.get(card.id),
        **health(engine, slot, now),
        "runtime": {
            "attempt_count": state.attempts,
            "restart_count": slot.entry.run - 1,
            "in_progress_since": _time(state.started_at) if status == "running" else None,
            "last_transition_at": _time(changed),
            "last_completed_at": _time(state.completed_at),
            "last_restarted_at": _time(state.restarted_at),
            "status_age_ms": _age(changed, now),
        },
    }


def is_fresh(engine: Engine, slot: Slot, now: float) -> bool:
    """Return whether a card's values rest wholly on fresh data.

    That is, it and every card before it have worked from their current inputs, with nothing failing, unanswered or
    overdue. A card stays fresh while a timer's fetch is under way, but not for the moment it takes to compute after it.
    """
    is_behind = slot.card.id in engine.unsettled and slot.card.id not in engine.refreshing
    return not (is_behind or slot.stale or slot.expiry.at < now)


def health(engine: Engine, slot: Slot, now: float) -> Json:
    """Return whether a card's values are current and, if not, why not and how old they are."""
    state = slot.state
    upstream = [engine.slots[one] for one in slot.degraded_by if one in engine.slots]
    errors = [error for one in (slot, *upstream) for error in _errors(one)]
    if cycle := engine.wiring.cycles.get(slot.card.id):
        errors.append({"card": slot.card.id, "kind": "cycle", "error": f"cycle: {' -> '.join(cycle)}"})
    for token, providers in engine.wiring.contested(slot.card.id).items():
        errors.append({"card": slot.card.id, "kind": "conflict", "bindTo": token, "error": _conflict(providers)})
    if slot.expiry.at < now:
        _, card_id, name = slot.expiry
        errors.append({"card": card_id, "kind": "overdue", "bindTo": name, "error": _OVERDUE})
    return {
        "stale": slot.card.id in engine.unsettled or not is_fresh(engine, slot, now),
        "errors": errors,
        "last_good_at": _time(state.good_at),
        "age_ms": _age(state.good_at, now),
        "fetched_at": {name: _time(source.at) for name, source in state.sources.items()},
    }


def last_good(slot: Slot) -> Json:
    """Return what each failing step gave when it last worked."""
    return {name: one["last_good"] for name, one in slot.state.step_errors.items() if "last_good" in one}


def published(engine: Engine, token: str) -> tuple[bool, Any]:
    """Return whether a token has a value on the board, and the value."""
    supplier = engine.wiring.supplier(token)
    slot = None if supplier is None else engine.slots[supplier]
    if slot is None or token not in slot.state.outputs or not (slot.card.provides or engine.wiring.is_required(token)):
        return False, None
    return True, slot.state.outputs[token]


def _errors(slot: Slot) -> list[Json]:
    def entry(kind: str, name: str, error: str, at: float | None, good_at: float | None) -> Json:
        times = {"at": _time(at), "last_good_at": _time(good_at)}
        return {"card": slot.card.id, "kind": kind, "bindTo": name, "error": error, **times}

    state = slot.state
    found = [entry("fetch", name, one.error, one.tried_at, one.at) for name, one in state.sources.items() if one.error]
    for name, step in state.step_errors.items():
        found.append(entry("compute", name, step["error"], step["at"], step.get("last_good_at")))
    if state.fault:
        found.append(entry("fault", "", state.fault, state.completed_at, state.good_at))
    return found


def _conflict(providers: Sequence[str]) -> str:
    return f"provided by {some(providers, 5)}; cards that require it get the value of {providers[-1]}"


def _status(engine: Engine, slot: Slot) -> str:
    if slot.running:
        return "running"
    if slot.waiting or (slot.card.id in engine.unsettled and slot.state.computed_for != engine.keys(slot)[1]):
        return "not-started"
    return "failed" if slot.state.fault else "completed"


def _counter(engine: Engine, card: Json) -> str:
    if card["status"] != "not-started":
        return "in_progress" if card["status"] == "running" else str(card["status"])
    suppliers = [engine.wiring.supplier(token) for token in card["requires_missing"]]
    if None in suppliers:
        return "unresolved"
    if any(engine.slots[one].state.fault for one in suppliers if one is not None):
        return "blocked"
    is_waiting = suppliers or not engine.unsettled.isdisjoint(engine.wiring.suppliers(card["name"]))
    return "pending" if is_waiting else "eligible"


# Writing the times was a third of a large board's status, and few change between two.
@lru_cache(maxsize=8192)
def _time(seconds: float | None) -> str | None:
    return timestamp(seconds, "milliseconds") if seconds else None


def _age(seconds: float | None, now: float) -> int | None:
    return max(round((now - seconds) * 1000), 0) if seconds else None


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


def state_of(engine: Engine, slot: Slot, now: float) -> str:
    card, state = slot.card, slot.state
    if card.id in engine.wiring.cycles:
        return "cycle"
    if engine.wiring.contested(card.id):
        return "conflict"
    if slot.waiting:
        return "missing" if any(engine.wiring.supplier(token) is None for token in card.requires) else "waiting"
    if slot.expiry.at < now:
        return "stale"
    if slot.running or card.id in engine.unsettled:
        return "running"
    if state.fault or state.step_errors or any(source.error for source in state.sources.values()):
        return "error"
    return "stale" if slot.degraded_by else "running" if state.incomplete else "ok"


def outline(engine: Engine, slot: Slot, now: float) -> Outline:
    card, wiring = slot.card, engine.wiring
    needs = {token: wiring.supplier(token) for token in card.requires}
    cycle = wiring.cycles.get(card.id, [])
    return Outline(card.id, title_of(card.document), state_of(engine, slot, now), needs, list(card.provides), cycle)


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
