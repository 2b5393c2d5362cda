"""Operations on what a decision assumes, and the cards' booleans that it could."""

from contextlib import suppress
from typing import NamedTuple

from loreboard.cards import assumptions as cards
from loreboard.cards.status import title_of
from loreboard.errors import LoreError, some
from loreboard.graph.upkeep import assumptions
from loreboard.graph.writes.draft import Draft
from loreboard.model.api.assumptions import ASSUME, DROP_ASSUMPTION, Assume, Assumes, DropAssumption
from loreboard.model.api.boards import CardRequest, Data
from loreboard.model.api.nodes import Assumed, Written
from loreboard.model.assumption import Assumption
from loreboard.model.drift import BROKEN, UNKNOWN
from loreboard.model.header import printable
from loreboard.model.node import Actor, Node
from loreboard.runtime.core import Core
from loreboard.services.boards.live.assumption_watch import AssumptionWatch, reading_of
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.registry import open_board
from loreboard.services.code import drift
from loreboard.services.handlers import Handlers
from loreboard.store import boards

handles = Handlers()


class Offer(NamedTuple):
    """A boolean that a decision could assume."""

    board: str
    card: str
    title: str
    value: str


@handles(ASSUME)
def assume(core: Core, actor: Actor, request: Assume) -> Data:
    assumed, warnings = prepared(core, request, request)

    def change(draft: Draft) -> Data:
        written = assumptions.assume(draft, request.id, assumed)
        return Data(data={"id": written.id, "revision": written.revision, "warnings": [*written.warnings, *warnings]})

    reply = core.edit(actor, change)
    read_now(core)
    return reply


@handles(DROP_ASSUMPTION)
def drop_assumption(core: Core, actor: Actor, request: DropAssumption) -> Written:
    return core.edit(actor, lambda draft: assumptions.drop(draft, request.id))


def prepared(core: Core, place: CardRequest, given: Assumes) -> tuple[Assumption, list[str]]:
    """Check an assumption against its card, and return it with what its author should know."""
    assumed = Assumption(place.board, place.card_id, *map(printable, (given.value, given.figure, given.text)))
    board = open_board(core, place.board)
    with board.driver.locked() as engine:
        assumed, untimed = cards.checked(engine, assumed), cards.untimed(engine, assumed.card)
    reading, warnings = reading_of(board, assumed), []
    if not reading.holds:
        state = "unknown for now" if reading.holds is None else "false already"
        warnings.append(": ".join(filter(None, [f"the assumption is {state}", reading.detail])))
    if untimed:
        warnings.append(f"a source of {some(untimed, 3)} has no refreshEvery, so a change there will go unnoticed")
    return assumed, warnings


def read_now(core: Core) -> None:
    """Read a new assumption before its author looks. If that fails, the next poll does it."""
    with suppress(LoreError):
        core.part(AssumptionWatch).check()


def offers(core: Core, board_id: str, card_id: str | None = None) -> list[Offer]:
    """Return the booleans of a board's cards, or of one."""
    with open_board(core, board_id).driver.locked() as engine:
        return [
            Offer(board_id, slot.card.id, title_of(slot.card.document), value)
            for slot in engine.slots.values()
            if card_id in (None, slot.card.id)
            for value in cards.booleans(slot.card.namespaces({}, {}, slot.state.computed))
        ]


def all_offers(core: Core) -> list[Offer]:
    with core.database.reading() as connection:
        in_use = [one.id for one in boards.listed(connection) if not one.archived]
    return [offer for board_id in in_use for offer in offers(core, board_id)]


def resting_on(board: Board, card_id: str) -> list[tuple[Node, Assumed]]:
    """Return the decisions in force that assume a value of this card, each with its state.

    It reads the card itself, since a page is drawn at once after a change, before the stored state has followed.
    """
    core = board.core
    with core.read() as graph:
        noticing = ((node, assumptions.noticing(graph, node)) for node in graph.assuming.values())
        found = [(node, one) for node, one in noticing if one and (one.board, one.card) == (board.id, card_id)]
    stored = drift.assumed(core, [node for node, _ in found])
    readings = {one: reading_of(board, one) for one in {one for _, one in found}}
    for node, one in found:
        holds, state = readings[one].holds, stored[node.id]
        if not (holds is False and state.state == "accepted"):
            state.state = {True: "holds", False: BROKEN, None: UNKNOWN}[holds]
    return sorted(((node, stored[node.id]) for node, _ in found), key=lambda pair: pair[0].id)
