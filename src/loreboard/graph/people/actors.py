"""Look up people in the graph: their names, and whether they are admins or offboarded."""

from loreboard.errors import Conflict
from loreboard.graph.graph import Graph, GraphView
from loreboard.graph.lifecycle import is_terminal
from loreboard.model.node import NO_TOKEN, Actor, Credential, Node, plain_identity

# The field that holds the day on which a person was offboarded. Only an admin may set or clear it.
OFFBOARDED = "offboarded"
# The field that lists, as "type target", the edges that offboarding took off a node and gave to nobody.
DROPPED = "dropped_edges"


def person_node(graph: GraphView, person: str | None) -> Node | None:
    node = graph.nodes.get(person or "")
    return node if node and node.type == "person" else None


def name_of(person: Node) -> str:
    return person.text("name") or person.title


def is_offboarded(node: Node | None) -> bool:
    return node is not None and node.type == "person" and bool(node.text(OFFBOARDED))


def is_present(graph: GraphView, person: Node) -> bool:
    """Return whether a person is still on the team. A `supersedes` edge is ignored, since anyone can write one."""
    return not is_terminal(graph, person) and not is_offboarded(person)


def refuse_offboarded(graph: GraphView, person: str) -> None:
    if is_offboarded(graph.nodes.get(person)):
        raise Conflict(f"{person} is offboarded; add them again first, as with `loreboard person add {person}`")


def actor_for(graph: GraphView, person: str, via: str, credential: Credential = NO_TOKEN) -> Actor:
    """Return the actor for a person id. Without a person node, the id serves as the name."""
    node = person_node(graph, person)
    if node is None:
        return Actor(person, person, "", via, credential)
    return Actor(person, name_of(node), node.text("email"), via, credential)


def author_of(graph: Graph, node: Node) -> str | None:
    """Return the person on the team whom a node's `author` names, by address or else by name."""
    author = node.text("author")
    people = [actor_for(graph, one.id, "") for one in graph.of_type("person") if is_present(graph, one)]
    by_address = (one for one in people if one.email and author.lower().endswith(f"<{one.email.lower()}>"))
    by_name = (one for one in people if plain_identity(one.name) == author.partition(" <")[0])
    return next((one.person for one in (*by_address, *by_name)), None)


def stewards_root(node: Node, root_id: str) -> bool:
    return ("stewards", root_id) in node.edges


def holds_admin(node: Node, root_id: str) -> bool:
    return node.type == "person" and stewards_root(node, root_id) and not is_offboarded(node)


def admins(graph: GraphView, root_id: str) -> list[str]:
    return [source for source in graph.sources("stewards", root_id) if holds_admin(graph.nodes[source], root_id)]


def is_admin(graph: GraphView, actor: Actor, root_id: str) -> bool:
    if actor.person is None or actor.owner:
        return not actor.board
    node = person_node(graph, actor.person)
    return node is not None and holds_admin(node, root_id)
