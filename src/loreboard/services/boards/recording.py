"""Records a card in the graph, as a node that keeps a note together with the values behind it."""

from typing import NamedTuple

from loreboard import limits
from loreboard.cards import status, views
from loreboard.cards.contents import values_of
from loreboard.errors import Conflict, Invalid, NotFound
from loreboard.graph.upkeep.assumptions import with_assumption
from loreboard.graph.writes.draft import Draft, require
from loreboard.graph.writes.edits import put_node
from loreboard.model.api.boards import Data
from loreboard.model.api.nodes import PutNode, Written
from loreboard.model.api.recording import NOTE_BYTES, RECORD_CARD, RecordCard
from loreboard.model.assumption import Assumption
from loreboard.model.dates import timestamp
from loreboard.model.header import Edge, clip, printable
from loreboard.model.node import Actor
from loreboard.model.nodefile import NodeFile
from loreboard.model.values import Json
from loreboard.runtime.core import Core
from loreboard.services.boards import assumptions
from loreboard.services.boards.live.registry import open_board
from loreboard.services.boards.view_models import card_view_models
from loreboard.services.handlers import Handlers

handles = Handlers()


class _CardSnapshot(NamedTuple):
    title: str
    revision: int
    values: Json
    health: Json


@handles(RECORD_CARD)
def record_card(core: Core, actor: Actor, request: RecordCard) -> Data:
    if not printable(request.note):
        raise Invalid("note: say what these values mean, or what was decided")
    size = len(request.note.encode())
    if size > NOTE_BYTES:
        raise Invalid(f"note: it has {size} bytes; the limit is {NOTE_BYTES}")
    snapshot = _read(core, request)
    body = _body(request.note, snapshot)
    assumed, warnings = assumptions.prepared(core, request, request.assumes) if request.assumes else (None, [])

    def change(draft: Draft) -> Data:
        written = _write(draft, request, snapshot, body, assumed)
        written.warnings += warnings
        told = {"card_revision": snapshot.revision, "stale": snapshot.health["stale"], "warnings": written.warnings}
        return Data(data={"id": written.id, "revision": written.revision, **told})

    reply = core.edit(actor, change)
    if assumed:
        assumptions.read_now(core)
    return reply


def _read(core: Core, request: RecordCard) -> _CardSnapshot:
    found = card_view_models(open_board(core, request.board), [request.card_id])
    if not found:
        raise NotFound(f"Card not found: {request.card_id[:200]}")
    model = found[0]
    card, revision = model.card, model.revision
    health = {"stale": model.stale or model.busy, "errors": model.errors, "last_good_at": model.last_good_at}
    if request.revision not in (None, revision):
        message = f"card {card.id} is at revision {revision}, not {request.revision}; look at it again and retry"
        raise Conflict(message, revision=str(revision))
    title = clip(printable(status.title_of(card.document)) or card.id, 200)
    return _CardSnapshot(title, revision, values_of(card.document, model.values), health)


def _body(note: str, snapshot: _CardSnapshot) -> str:
    """Return the node's body. All text from the card, errors included, stays inside the code block."""
    health, values, lead = snapshot.health, snapshot.values, "The card's values at the time:"
    if health["stale"]:
        good = f"were last good at {health['last_good_at']}" if health["last_good_at"] else "had never been good"
        lead = f"The card's values at the time. **They were stale**, and {good}:"
        values = values | {"errors": [f"{one['card']}: {one['error']}" for one in health["errors"]]}
    start = f"{note.strip()}\n\n{lead}\n\n"
    return start + views.fenced({"card": snapshot.title, **values}, limits.BODY_BYTES - len(start.encode()) - 2)


def _write(
    draft: Draft, request: RecordCard, snapshot: _CardSnapshot, body: str, assumed: Assumption | None
) -> Written:
    line = printable(request.note)
    about = [require(draft.base, node_id) for node_id in dict.fromkeys(request.mentions)]
    fields = {
        "id": draft.note_id(request.type, f"{request.card_id[:40]}-{draft.today}"),
        "type": request.type,
        "project": request.project or next((node.project for node in about if node.project), ""),
        "title": printable(request.title) or clip(line, 100),
        "summary": f"{clip(line, 240)} (Recorded from the card {snapshot.title}.)",
        "status": "active" if request.type == "decision" else "",
        "date": draft.today.isoformat(),
        "board": request.board,
        "card": request.card_id,
        "card_revision": str(snapshot.revision),
        "recorded_at": timestamp(draft.now.timestamp()),
        "values_stale": "true" if snapshot.health["stale"] else "",
    }
    file = NodeFile.compose_given(fields, body)
    if assumed:
        file = with_assumption(file, assumed)
    return put_node(draft, PutNode(node=file.with_edges(Edge("mentions", node.id) for node in about).text))
