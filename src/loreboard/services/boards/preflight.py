"""Tries a card with the live engine's own code, and changes nothing."""

import asyncio

import orjson

from loreboard import limits
from loreboard.cards.card import Card, as_object, present
from loreboard.cards.guide import GUIDE
from loreboard.cards.validation import size_issues
from loreboard.cards.views import rendered_view
from loreboard.errors import Invalid, SourceFailed
from loreboard.model.api import preflight as api
from loreboard.model.api.boards import BoardRequest, Data
from loreboard.model.node import Actor
from loreboard.model.values import Fetched, Json, is_too_deep
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import EventLoop
from loreboard.services.boards.confinement import check_sources, public_guide
from loreboard.services.boards.live.driver import expressions
from loreboard.services.boards.live.registry import open_board
from loreboard.services.boards.saving import card_issues, unsafe_reason
from loreboard.services.boards.sources.registry import Sources
from loreboard.services.handlers import Handlers

handles = Handlers()


@handles(api.SOURCE_KINDS)
def source_kinds(core: Core, actor: Actor, request: BoardRequest) -> Data:
    open_board(core, request.board)
    described = core.part(EventLoop).run_for_request(core.part(Sources).describe())
    return Data(data={**(public_guide(described) if actor.board else described), "cardGuide": GUIDE})


@handles(api.VALIDATE)
def validate(core: Core, _: Actor, request: api.Candidate) -> Data:
    open_board(core, request.board)
    document = request.candidate_card_content
    issues = too_large(document) or refusals(core, request.board, document)
    card_id = document["id"] if isinstance(document.get("id"), str) else ""
    return Data(data={"cardId": card_id, "isValid": not issues, "issues": issues})


@handles(api.MATERIALIZE)
def materialize(core: Core, _: Actor, request: api.Materialize) -> Data:
    card = _candidate(core, request)
    computed, failed, shown = _run(core, card, request.mock_requires, request.mock_fetched_sources)
    errors = [{"bindTo": name, "error": error} for name, error in failed.items()]
    return Data(data={"cardId": card.id, "ok": not errors, "computed_values": computed, "errors": errors, **shown})


@handles(api.PROBE_SOURCE)
def probe_source(core: Core, actor: Actor, request: api.CandidateSource) -> Data:
    source, projections = _candidate_source(core, actor, request)
    found = core.part(EventLoop).run_for_request(core.part(Sources).probe(request.board, source, projections))
    return Data(data={"bindTo": _name(source), **found})


@handles(api.RUN_SOURCE)
def run_source(core: Core, actor: Actor, request: api.CandidateSource) -> Data:
    return _source_result(core, request.board, *_candidate_source(core, actor, request), [])


@handles(api.RUN_LIVE_SOURCE)
def run_live_source(core: Core, actor: Actor, request: api.LiveSource) -> Data:
    _check_mocks(request)
    stored = open_board(core, request.board).find(request.card_id)
    if stored is None or stored.row.removed:
        raise Invalid(f'Card "{request.card_id[:200]}" not found')
    source = _source(stored.card, request.source_idx)
    check_sources(core, actor, [source])
    return _source_result(core, request.board, source, *_projected(core, stored.card, source, request.mock_requires))


@handles(api.RUN_CYCLE)
def run_cycle(core: Core, actor: Actor, request: api.Cycle) -> Data:
    card, requires = _candidate(core, request), request.mock_requires
    check_sources(core, actor, card.sources)
    issues = refusals(core, request.board, card.document)
    projected = [_projected(core, card, source, requires) for source in card.sources]
    wanted = [(source, values) for source, (values, _) in zip(card.sources, projected, strict=True)]
    fetched = {}
    for source, result in zip(card.sources, fetch_all(core, request.board, wanted), strict=True):
        if isinstance(result, Fetched):
            fetched[_name(source)] = result.value
        else:
            issues.append(f"{_name(source)}: {result}")
    issues += [issue for _, found in projected for issue in found]
    _, errors, shown = _run(core, card, requires, fetched)
    issues += [f"{name}: {error}" for name, error in errors.items()]
    return Data(data={"cardId": card.id, "ok": not issues, "issues": issues, **shown})


def refusals(core: Core, board: str, document: Json) -> list[str]:
    """Return every issue for which an upsert would refuse the card."""
    unsafe = unsafe_reason(document)
    return [unsafe] if unsafe else card_issues(core, board, document)


def too_large(document: Json) -> list[str]:
    issues = size_issues(document)
    if not issues and len(orjson.dumps(document)) > limits.CARD_BYTES:
        return [f"/: must NOT have more than {limits.CARD_BYTES} bytes"]
    return issues


def _check_mocks(request: BoardRequest) -> None:
    for name, mock in request:
        if name.startswith("mock_") and is_too_deep(mock):
            raise Invalid(f"{name}: must NOT be nested more than {limits.JSON_DEPTH} levels deep")


def _candidate(core: Core, request: api.Candidate) -> Card:
    """Return the card to try. It need not be valid, but it must be within the limits."""
    open_board(core, request.board)
    _check_mocks(request)
    if issues := too_large(request.candidate_card_content):
        raise Invalid(f"Validation failed: {issues[0]}")
    return Card(request.candidate_card_content)


def _candidate_source(core: Core, actor: Actor, request: api.CandidateSource) -> tuple[Json, Json]:
    """Return the source to try and its projections. Those not mocked are evaluated on `card_data` alone."""
    card = _candidate(core, request)
    source = _source(card, request.source_idx)
    check_sources(core, actor, [source])
    return source, card.projections(expressions(core), source, {}).values | request.mock_projections


def _source(card: Card, index: int) -> Json:
    if not 0 <= index < len(card.sources):
        raise Invalid(f"sourceIdx {index} out of range (card has {len(card.sources)} source(s))")
    return card.sources[index]


def _name(source: Json) -> str:
    return str(source.get("bindTo", ""))


def _projected(core: Core, card: Card, source: Json, requires: Json) -> tuple[Json, list[str]]:
    """Return a source's projections, and an issue for each that has no value."""
    values, errors = card.projections(expressions(core), source, requires)
    wanted = as_object(source.get("projections"))
    causes = {key: errors.get(key, f'Projection "{key}" resolved to undefined') for key in wanted if key not in values}
    return values, [f"{_name(source)}.{key}: {cause}" for key, cause in causes.items()]


def fetch_all(core: Core, board: str, wanted: list[tuple[Json, Json]]) -> list[Fetched | str]:
    """Fetch sources side by side, each with its projections. A string says why there is no result."""
    sources = core.part(Sources)

    async def one(source: Json, projections: Json) -> Fetched | str:
        try:
            return await sources.fetch(board, source, projections, "preflight")
        except SourceFailed as error:
            return error.message

    async def every() -> list[Fetched | str]:
        return await asyncio.gather(*(one(*pair) for pair in wanted))

    return core.part(EventLoop).run_for_request(every())


def _source_result(core: Core, board: str, source: Json, projections: Json, likely_causes: list[str]) -> Data:
    [result] = fetch_all(core, board, [(source, projections)])
    value, issues = (result.value, []) if isinstance(result, Fetched) else (None, [result, *likely_causes])
    return Data(data={"bindTo": _name(source), "ok": not issues, "result": value, "issues": issues})


def _run(core: Core, card: Card, requires: Json, fetched: Json) -> tuple[Json, dict[str, str], Json]:
    """Return a first run's computed values, its errors by step, and what others would see of the card."""
    namespaces, tokens = card.run(expressions(core), requires, fetched, {}, core.clock())
    shown = {"provides_outputs": present(tokens.values), "rendered_view": rendered_view(card, namespaces)}
    return namespaces["computed_values"], tokens.errors, shown
