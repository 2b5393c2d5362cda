"""Captures a text: looks for it in the graph, has it drafted, and stores it exactly once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TypeVar

from sqlalchemy import Connection

from loreboard.errors import Forbidden, IngestionUnavailable, Invalid, LoreError, TransitionDenied
from loreboard.graph.capture import proposals, staging
from loreboard.graph.capture.clashes import subject_of
from loreboard.graph.capture.intent import intent_of, is_work
from loreboard.graph.capture.similar import SearchResults, SimilarNodes, find_similar, is_current
from loreboard.graph.digests.audience import Audience
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft, require
from loreboard.model.api.capture import (
    CAPTURE,
    POST_CAPTURE,
    REPORT_DISTILL,
    Capture,
    CaptureArguments,
    Captured,
    Context,
    DistillReport,
    Reported,
)
from loreboard.model.api.overview import Ingestion
from loreboard.model.header import clip
from loreboard.model.node import Actor, Node
from loreboard.outbound.models import ModelError, Question, Unreachable
from loreboard.runtime.core import Core
from loreboard.search import gate, prompt
from loreboard.search.matching import POOL, Scope
from loreboard.search.similarity import similarity_to
from loreboard.services.capture.model import CaptureModel
from loreboard.services.capture.retries import InFlight, RequestKey
from loreboard.services.digests.query import search_scope
from loreboard.services.handlers import Handlers
from loreboard.services.queue import activity
from loreboard.store import captures

handles = Handlers()

_T = TypeVar("_T")

_MAX_SIMILAR = 8
_MAX_RELEVANT = 5
_MAX_CITED = 8
_MAX_SEARCHES = 10
# As a share of the best hit's score.
_WEAKEST_RELEVANT = 0.7
_ECHOED_CHARS = 4000
_REFUSALS = (Invalid, Forbidden, TransitionDenied)


def ingestion(core: Core) -> Ingestion:
    model = core.part(CaptureModel)
    return Ingestion(drafter=model.name, error=model.error)


@handles(POST_CAPTURE)
def capture(core: Core, actor: Actor, request: Capture) -> Captured:
    job = _Job(core, actor, staging.checked(request))
    return core.part(InFlight).once(job.key.name, job.run)


@handles(CAPTURE)
def capture_from_tool(core: Core, actor: Actor, arguments: CaptureArguments) -> Captured:
    return capture(core, actor, Capture(text=arguments.text, context=Context(**arguments.model_dump(exclude={"text"}))))


@handles(REPORT_DISTILL)
def report_distill(core: Core, actor: Actor, report: DistillReport) -> Reported:
    refuse_credentials(f"{report.project} {report.session}")

    def change(connection: Connection) -> Reported:
        captures.add_report(connection, {**report.model_dump(), "at": int(core.clock()), "person": actor.person})
        return Reported()

    return core.write(change)


class _Job:
    def __init__(self, core: Core, actor: Actor, request: Capture) -> None:
        self._core, self._actor, self._request = core, replace(actor, via=_via(actor, request)), request
        self.key = RequestKey(core, self._actor, request)

    def run(self) -> Captured:
        try:
            return self._ask_model() if self._core.settings.model_api else self._store(staging.stage_by_wording)
        except _REFUSALS as error:
            # If the fault is the request's own, such as an unknown node, this raises it again.
            return self._keep_pending(_problems(error))

    def _ask_model(self) -> Captured:
        prepared = self._store(self._question)
        if isinstance(prepared, Captured):
            return prepared
        question, shown = prepared
        refusals: list[str] = []
        for _ in range(2):
            try:
                answer = self._core.part(CaptureModel).ask(question)
            except ModelError as error:
                if isinstance(error, Unreachable) and not refusals:
                    message = f"the capture model is unavailable: {error}. Nothing was stored, so send the text again"
                    raise IngestionUnavailable(message) from None
                return self._keep_pending([*refusals, f"the model failed: {error}"])
            try:
                if drafted := proposals.read_answer(answer):
                    return self._store(partial(staging.stage_proposals, drafted=drafted, shown=shown))
                return self._keep_pending(["the model found no type that fits"])
            except _REFUSALS as error:
                problems = _problems(error)
                refusals = [f"the model's draft was refused: {problem}" for problem in problems]
            # An API refuses an empty turn.
            turns = [*question.turns, clip(answer, _ECHOED_CHARS) or "(nothing)", proposals.correction(problems)]
            question = question._replace(turns=turns)
        return self._keep_pending(refusals)

    def _keep_pending(self, reasons: Sequence[str]) -> Captured:
        return self._store(partial(staging.stage_pending, reasons=reasons))

    def _store(self, file: Callable[[Draft, Capture, SimilarNodes], _T]) -> Captured | _T:
        """Run `file` in a write, unless the text is there by now. That is checked in the same transaction."""
        request, key = self._request, self.key

        def change(draft: Draft) -> tuple[Captured | _T, bool]:
            if first := key.first_result(draft):
                return first, True
            context = request.context
            for node_id in filter(None, (context.blocks, context.parent, *context.blocked_by)):
                require(draft.base, node_id)
            similar_nodes = find_similar(draft, request, self._search(draft), intent_of(draft, request))
            result = staging.stage_duplicate(draft, request, similar_nodes) or file(draft, request, similar_nodes)
            if isinstance(result, Captured):
                result.warnings += staging.stage_planning(draft, context, result.ids[0])
            return result, False

        def also(connection: Connection, outcome: tuple[Captured | _T, bool]) -> None:
            assert isinstance(outcome[0], Captured)
            key.keep(connection, outcome[0])

        result, is_retry = self._core.edit(self._actor, change, also)
        if isinstance(result, Captured) and not is_retry:
            if result.duplicate_of:
                key.keep_unwritten(result)
            if request.context.during:
                activity.record(self._core, self._actor, request.context.during, own_work=True)
        return result

    def _search(self, draft: Draft) -> SearchResults:
        text, project, index = self._request.text, self._request.context.project, self._core.cache.index()
        # An edge to a node of another project, or to someone's preference, would bring it into this project's digests.
        scope = search_scope(Audience(draft.base, project or None, self._actor.person, own_project_only=True))
        cited = sorted(name for name in prompt.possible_ids(text) if name in draft.nodes)[:_MAX_CITED]
        # A longer text would be searched for sentence by sentence, and its opening gives the subject.
        opening = text[: prompt.MAX_SENTENCE_CHARS]
        hits, top_sim, *_ = index.search(opening, links=lambda _: (), scope=scope, limit=_MAX_RELEVANT)
        relevant = [name for name, score in hits if top_sim >= gate.GATE and score >= _WEAKEST_RELEVANT * hits[0][1]]
        similar = self._live_matches(draft, text, scope)
        same_subject = [*similar, *self._live_matches(draft, subject_of(text), scope)]
        return SearchResults(similar[:_MAX_SIMILAR], relevant, cited, same_subject, self._similarity)

    def _live_matches(self, draft: Draft, text: str, scope: Scope) -> list[str]:
        """Return the live nodes most like a text. Search again while replaced and closed ones crowd them out."""
        index, ended = self._core.cache.index(), set[str]()
        for _ in range(_MAX_SEARCHES):
            found = [name for name, _ in index.similar(text, scope=scope, skip=ended, limit=POOL)]
            ended.update(name for name in found if not is_current(draft, draft.nodes[name]))
            live = [name for name in found if name not in ended]
            if len(found) < POOL or len(live) >= _MAX_SIMILAR:
                break
        return live

    @cached_property
    def _similarity(self) -> Callable[[str], float]:
        """Return a cached scorer, because a write that lost a race runs again while holding the write lock."""
        return cache(similarity_to(self._request.text))

    @staticmethod
    def _question(draft: Draft, request: Capture, similar_nodes: SimilarNodes) -> tuple[Question, dict[str, Node]]:
        named = [name for name in (request.context.during, *similar_nodes.cited) if name in draft.nodes]
        by_id = {node.id: node for node in (*(draft.nodes[name] for name in named), *similar_nodes.near)}
        shown = list(by_id.values())
        note = proposals.note(request.text, shown, is_work=is_work(request))
        schema = proposals.answer_schema(draft.registry, shown)
        return Question(proposals.instructions(draft.registry), [note], schema), by_id


def _via(actor: Actor, request: Capture) -> str:
    """Return "capture", which digests mark as a machine's, unless a person typed the text.

    Over REST we have only the client's word for that, so the write stays on the list of agents' writes.
    """
    if actor.via == "web" or (actor.via, request.source) == ("rest", "terminal"):
        return actor.via
    # Not "cli", which is exempt from schema code.
    return "terminal" if (actor.via, request.source) == ("cli", "terminal") else "capture"


def _problems(error: LoreError) -> list[str]:
    return error.details or [error.message]
