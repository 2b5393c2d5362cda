"""Who a person id stands for, as the graph says now."""

from loreboard.graph.graph import GraphView
from loreboard.model.node import NO_TOKEN, Actor, Credential, Node


def person_node(graph: GraphView, person: str | None) -> Node | None:
    node = graph.nodes.get(person or "")
    return node if node and node.type == "person" else None


def actor_for(graph: GraphView, person: str, via: str, credential: Credential = NO_TOKEN) -> Actor:
    """Without a person node, the id is all the name there is."""
    node = person_node(graph, person)
    if node is None:
        return Actor(person, person, "", via, credential)
    return Actor(person, node.text("name") or node.title, node.text("email"), via, credential)


def stewards_root(node: Node, root_id: str) -> bool:
    return ("stewards", root_id) in node.edges


def is_admin(graph: GraphView, actor: Actor, root_id: str) -> bool:
    if actor.person is None:
        return True
    node = person_node(graph, actor.person)
    return node is not None and stewards_root(node, root_id)
