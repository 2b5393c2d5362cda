"""Write a question as a node, and route a question or finding to a steward."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from loreboard import limits
from loreboard.graph.digests.audience import Audience
from loreboard.graph.graph import GraphView
from loreboard.graph.people.actors import is_present, person_node
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.edits import put_node
from loreboard.model.api.nodes import PutNode
from loreboard.model.api.questions import Asked, AskQuestion
from loreboard.model.header import Edge, clip, printable
from loreboard.model.node import SLUG
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted, raise_if_any

_PICKS_LINKED = 6
_PLACEHOLDER = re.compile(r"(<[^<>]*>)?")


def ask(draft: Draft, request: AskQuestion, picks: Sequence[str]) -> Asked:
    """Stage a routed question. `picks` are the nodes that a digest of its text would hold."""
    refuse_credentials(" ".join([request.title, *request.mentions, request.text]))
    problems = [f"mentions: {quoted(name)} is not a node id" for name in request.mentions if not SLUG.fullmatch(name)]
    line = printable(request.text)
    if _PLACEHOLDER.fullmatch(line):
        problems.append("text: give the question itself")
    raise_if_any(problems)

    asker = person_node(draft, draft.actor.person)
    picks = [node_id for node_id in picks if SLUG.fullmatch(node_id) and node_id not in request.mentions]
    near = filter(None, [*map(draft.nodes.get, [*request.mentions, *picks[:_PICKS_LINKED]]), asker])
    project = request.project or next((node.project for node in near if node.project), "")
    # An edge would bring another project's node into this one's digests. Its steward may still know the answer.
    audience = Audience(draft.base, project or None, viewer=None)
    picked = filter(None, map(draft.nodes.get, picks))
    own = [node.id for node in picked if audience.may_be_told(node) and not audience.is_foreign(node)]
    found = route(draft, [*request.mentions, *own, *picks], draft.actor.person)
    about = list(dict.fromkeys([*request.mentions, *own[:_PICKS_LINKED]]))
    fields = {
        "id": draft.free_id(f"question-{draft.today}"),
        "type": "question",
        "project": project,
        "title": printable(request.title) or clip(line, 100),
        "summary": clip(line, limits.SUMMARY_CHARS),
        "status": "open",
        "asker": draft.actor.person,
        "date": draft.today.isoformat(),
    }
    edges = routed_edges("mentions", about, found)
    file = NodeFile.compose_given(fields, request.text)
    written = put_node(draft, PutNode(node=file.with_edges(edges).text))
    person, via = found or (None, None)
    return Asked(**dict(written), routed_to=person, via=via, asker=draft.actor.person, project=project or None)


class Route(NamedTuple):
    person: str
    via: str


def route(graph: GraphView, about: Iterable[str], asker: str | None = None) -> Route | None:
    """Return a steward of the first node that has one. The asker is chosen only if nobody else stewards it."""
    for node_id in about:
        people = (person_node(graph, source) for source in graph.sources("stewards", node_id))
        if stewards := [person.id for person in people if person and is_present(graph, person)]:
            return Route(min(stewards, key=lambda person: (person == asker, person)), node_id)
    return None


def routed_edges(edge_type: str, about: Iterable[str], found: Route | None) -> list[Edge]:
    return [*(Edge(edge_type, to) for to in about), *([Edge("routed-to", found.person)] if found else [])]
