"""Work out what a capture replaces and whom it is for, from its fields and its wording."""

import re
from typing import NamedTuple

from loreboard.errors import Invalid
from loreboard.graph.capture import classifier, proposals
from loreboard.graph.capture.reversals import doubted_ids, reversed_ids, with_adr_ids
from loreboard.graph.graph import ONLY_FOR, PENDING, GraphView, is_sorted_capture
from loreboard.graph.lifecycle import Replacements, is_live
from loreboard.graph.writes.draft import Draft, require
from loreboard.model.api.capture import Capture
from loreboard.model.node import Node

MAX_SUPERSEDED = 16
_LABELLED = re.compile(r"\W*\w+\W*[:：]")


class Intent(NamedTuple):
    superseded: list[Node]
    # The person whose preference it is, or "" if it is for everyone.
    only_for: str
    warnings: list[str]

    @property
    def superseded_ids(self) -> list[str]:
        return [node.id for node in self.superseded]


def is_work(request: Capture) -> bool:
    context = request.context
    return any((context.blocks, context.blocked_by, context.parent, context.priority, context.needed_by))


def intent_of(draft: Draft, request: Capture) -> Intent:
    """Raises `NotFound` or `Invalid` if the capture cannot do what it asks."""
    text = with_adr_ids(request.text, request.context.project)
    given, said = request.context.supersedes, reversed_ids(text)
    named = [require(draft.base, given)] if given else []
    named += [draft.nodes[node_id] for node_id in said if node_id in draft.nodes]
    superseded = list({node.id: node for node in (filed_as(draft, one) or one for one in named)}.values())
    if len(superseded) > MAX_SUPERSEDED:
        raise Invalid(f"the text supersedes {len(superseded)} nodes; the limit is {MAX_SUPERSEDED}")
    only_for = _audience(draft, request, superseded)
    for node in superseded:
        _check_target(draft, node, only_for)

    prefixes = tuple(prefix for kind in draft.registry.node_types.values() for prefix in kind.prefix)
    unknown = [node_id for node_id in said if node_id.startswith(prefixes) and node_id not in draft.nodes]
    warnings = [f"there is no node {node_id}, so it is not superseded" for node_id in unknown]
    for node in superseded:
        current = Replacements(draft).current(node.id)
        warnings += [f"{node.id} was already superseded by {current}"] if current else []
    doubted = [draft.nodes[one] for one in doubted_ids(text) if one in draft.nodes and one not in (given, *said)]
    warnings += [
        f"{node.id} still stands; if this replaces all of it, capture it again with supersedes: {node.id}"
        for node in doubted[:MAX_SUPERSEDED]
        if is_live(draft, node) and not draft.registry.node_type(node.type).queueable
    ]
    return Intent(superseded, only_for, warnings)


def filed_as(graph: GraphView, node: Node) -> Node | None:
    """Return the node that a pending capture was filed as."""
    if not (is_sorted_capture(node) and node.status == "merged"):
        return None
    derived = (graph.nodes[source] for source in sorted(graph.sources("derived-from", node.id)))
    return next((one for one in derived if one.summary == node.summary), None)


def type_for(draft: Draft, request: Capture, intent: Intent, guess: str) -> str:
    """Return the type to file a text as, given the classifier's guess. Only a plain capture may be left without one."""
    if intent.only_for:
        return "note"
    if not intent.superseded:
        return guess
    is_settled = is_work(request) or guess in ("decision", "norm") or (guess and _LABELLED.match(request.text))
    old_type = intent.superseded[0].type
    if is_settled or old_type == PENDING or draft.registry.node_type(old_type).queueable:
        return guess or "note"
    return old_type


def _audience(draft: Draft, request: Capture, superseded: list[Node]) -> str:
    person = draft.actor.person or ""
    guess = classifier.classify(request.text, proposals.node_types(draft.registry), is_work=is_work(request))
    if request.context.personal or guess.is_personal:
        if person not in draft.nodes:
            raise Invalid("a preference belongs to a person, and this token has none; use a person's token")
        return person
    # What replaces your preference is your preference, unless a label makes it the team's.
    replaces_own = superseded and all(node.text(ONLY_FOR) == person for node in superseded)
    return person if replaces_own and not (is_work(request) or _LABELLED.match(request.text)) else ""


def _check_target(draft: Draft, node: Node, only_for: str) -> None:
    owner = node.text(ONLY_FOR)
    if node.type not in (*proposals.node_types(draft.registry), PENDING):
        raise Invalid(f"supersedes: {node.id} is a {node.type}, which a capture cannot replace")
    if owner and owner != draft.actor.person:
        raise Invalid(f"supersedes: {node.id} is the preference of {owner}, and only they can replace it")
    if only_for and not owner:
        raise Invalid(
            f"supersedes: {node.id} is for everyone, so a preference cannot replace it; "
            'to change it for the team, start with a label such as "Decision:"'
        )
