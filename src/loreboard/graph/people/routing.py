"""Who should see a question or a finding."""

from collections.abc import Iterable
from typing import NamedTuple

from loreboard.graph.graph import GraphView
from loreboard.graph.people.actors import is_present, person_node
from loreboard.model.header import Edge


class Route(NamedTuple):
    person: str
    via: str


def route(graph: GraphView, about: Iterable[str], asker: str | None = None) -> Route | None:
    """The first node with a steward decides. The asker is chosen only if nobody else stewards it."""
    for node_id in about:
        people = (person_node(graph, source) for source in graph.sources("stewards", node_id))
        if stewards := [person.id for person in people if person and is_present(graph, person)]:
            return Route(min(stewards, key=lambda person: (person == asker, person)), node_id)
    return None


def routed_edges(edge_type: str, about: Iterable[str], found: Route | None) -> list[Edge]:
    return [*(Edge(edge_type, to) for to in about), *([Edge("routed-to", found.person)] if found else [])]
