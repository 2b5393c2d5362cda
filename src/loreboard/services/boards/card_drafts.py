"""The card editor's operations: reading a card from text, previewing it against the live board, and saving it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count

import orjson

from loreboard.cards.card import Card, present
from loreboard.cards.patch import keeping_files, without_files
from loreboard.cards.state import SourceState
from loreboard.errors import Conflict, Invalid, NotFound
from loreboard.model.api import card_drafts as api
from loreboard.model.api.boards import Data
from loreboard.model.api.merges import MERGE_DRAFT, Merged, MergeDraft
from loreboard.model.dates import timestamp
from loreboard.model.merging import Merge
from loreboard.model.node import Actor
from loreboard.model.problems import quoted
from loreboard.model.values import Fetched, Json, digest, is_too_deep
from loreboard.runtime.core import Core
from loreboard.services.boards import cards, preflight, saving
from loreboard.services.boards.live.board import Board, Stored
from loreboard.services.boards.live.driver import expressions
from loreboard.services.boards.live.registry import open_board
from loreboard.services.handlers import Handlers
from loreboard.store.files.card_files import card_text, read_card

handles = Handlers()

# The editor sends fetched results back with each preview, so that the server need keep none.
TRIED_BYTES = 2 * 1024 * 1024


def text_of(document: Json, form: str = "yaml") -> str:
    """Return a card as text, without its attachments, which a save keeps."""
    return card_text(without_files(document), form)


def copy_of(board: Board, card_id: str) -> Json:
    """Return a card's document under an unused id and unused token names, so that it takes over nothing."""
    card = board.card(card_id).card
    with board.driver.locked() as engine:
        taken = engine.wiring.names()
    names = {}
    for token in card.provides:
        names[token] = next(name for name in _copy_names(token, "_") if name not in taken)
        taken.add(names[token])
    # A removed card's id still has its history.
    copy_id = next(name for name in _copy_names(card.id, "-") if name not in taken and not board.find(name))
    provides = [one | {"bindTo": names[one["bindTo"]]} for one in card.document.get("provides", [])]
    return card.document | {"id": copy_id} | ({"provides": provides} if provides else {})


def _copy_names(name: str, joiner: str) -> Iterator[str]:
    yield f"{name}{joiner}copy"
    for number in count(2):
        yield f"{name}{joiner}copy{joiner}{number}"


@handles(api.PREVIEW_DRAFT)
def preview_draft(core: Core, _actor: Actor, request: api.CardDraft) -> api.Preview:
    board = open_board(core, request.board)
    try:
        document = _document(request)
    except Invalid as error:
        return api.Preview(issues=[error.message])
    stored = board.find(document["id"])
    card = Card(keeping_files(document, stored.card.document) if stored else document)
    with board.driver.locked() as engine:
        requires, missing = engine.inputs(card)
        contested = {token: one for token in card.provides for one in engine.wiring.providers(token) if one != card.id}
        slot = engine.slots.get(request.card_id)
        saved, previous = (dict(slot.state.sources), slot.state.computed) if slot else ({}, {})
        unchanged = slot.card.sources if slot else []
    tried = _tried(request)
    results = [_result(source, tried, saved, source in unchanged) for source in card.sources]
    fetched = {source.name: value[0] for source, value in results if value}
    namespaces, tokens = card.run(expressions(core), requires, fetched, previous, core.clock())
    return api.Preview(
        issues=preflight.refusals(core, board.id, card.document),
        document=card.document,
        namespaces=namespaces,
        errors=tokens.errors,
        missing=missing,
        contested=contested,
        sources=[source for source, _ in results],
        provides=present(tokens.values) if card.provides else {},
        rival=_conflicting_version(board, card, request),
    )


@handles(api.FETCH_DRAFT)
def fetch_draft_sources(core: Core, _actor: Actor, request: api.CardDraft) -> Data:
    """Fetch a card's sources. Each result is keyed by its source's definition, so an edit drops it."""
    board, card = open_board(core, request.board), Card(_document(request))
    with board.driver.locked() as engine:
        requires, _ = engine.inputs(card)
    wanted = [(source, card.projections(expressions(core), source, requires).values) for source in card.sources]
    tried: Json = {}
    room = TRIED_BYTES
    for source, result in zip(card.sources, preflight.fetch_all(core, board.id, wanted), strict=True):
        if not isinstance(result, Fetched):
            tried[digest(source)] = {"error": result}
        elif (size := len(orjson.dumps(result.value))) > room:
            tried[digest(source)] = {"error": f"it answered with {size} bytes, too many to preview; save to see them"}
        else:
            tried[digest(source)], room = {"value": result.value, "at": timestamp(core.clock())}, room - size
    return Data(data={"tried": orjson.dumps(tried).decode()})


@handles(api.CONVERT_DRAFT)
def convert_draft(_core: Core, _actor: Actor, request: api.ConvertDraft) -> Data:
    return Data(data={"text": card_text(_read(request.text), request.form)})


@handles(api.SAVE_DRAFT)
def save_draft(core: Core, actor: Actor, request: api.CardDraft) -> Data:
    board, document = open_board(core, request.board), _document(request)
    revision = saving.save(board, actor, document["id"], document, action="upsert", revision=request.revision)
    return Data(data={"id": document["id"], "revision": revision})


@handles(MERGE_DRAFT)
def merge_draft(core: Core, _actor: Actor, request: MergeDraft) -> Merged:
    board = open_board(core, request.board)
    stored = board.find(request.card_id)
    if stored is None:
        raise NotFound(f"Card not found: {request.card_id[:200]}")
    if stored.row.removed and not request.revives:
        raise Conflict(f"{stored.card.id} has been removed from the board")
    merge, form, theirs = Merge(request.choices), _form(request.text), without_files(stored.card.document)
    text = card_text(merge.value(_read(request.base), _read(request.text), theirs), form)
    who = _last_change(board, stored)["author"].partition(" <")[0]
    return Merged.of(merge, text=text, theirs=card_text(theirs, form), revision=stored.row.revision, who=who)


def _last_change(board: Board, stored: Stored) -> Json:
    return next(one for one in cards.changes(board, stored.card.id) if one["revision"] <= stored.row.revision)


def _form(text: str) -> str:
    return "json" if text.lstrip().startswith("{") else "yaml"


def _read(text: str) -> Json:
    document = read_card(text, _form(text))
    if issues := preflight.too_large(document):
        raise Invalid(issues[0])
    return document


def _document(request: api.CardDraft) -> Json:
    document = _read(request.text)
    if request.card_id not in ("", document["id"]):
        raise Invalid(f"/id: must stay {quoted(request.card_id)}; for another id, duplicate the card")
    return document


def _tried(request: api.CardDraft) -> dict[str, Json]:
    with suppress(orjson.JSONDecodeError):
        tried = orjson.loads(request.tried)
        if isinstance(tried, dict) and all(
            isinstance(one, dict) and not is_too_deep(one.get("value")) for one in tried.values()
        ):
            return tried
    raise Invalid("tried: must be what fetching the draft's sources answered")


def _result(
    source: Json, tried: dict[str, Json], saved: dict[str, SourceState], is_unchanged: bool
) -> tuple[api.DraftSource, list[object]]:
    """Return what is known of a source, and a list that holds its value if it has one."""
    name = str(source.get("bindTo", ""))
    one = tried.get(digest(source))
    if one is not None:
        if "value" in one:
            return api.DraftSource(name=name, state="fetched", at=str(one.get("at", ""))), [one["value"]]
        return api.DraftSource(name=name, state="failed", error=str(one.get("error", ""))), []
    last = saved.get(name, SourceState())
    error = (last.error or "") if is_unchanged else ""
    if last.at is None:
        return api.DraftSource(name=name, state="failed" if error else "unfetched", error=error), []
    known = api.DraftSource(name=name, state="saved" if is_unchanged else "changed", at=timestamp(last.at), error=error)
    return known, [last.value]


def _conflicting_version(board: Board, card: Card, request: api.CardDraft) -> api.Rival | None:
    stored = board.find(card.id)
    if stored is None or stored.row.revision == request.revision or (stored.row.removed and not request.revision):
        return None
    theirs, mine = (text_of(one.document, _form(request.text)) for one in (stored.card, card))
    return api.Rival(change=_last_change(board, stored), is_removed=stored.row.removed, text=theirs, draft=mine)
