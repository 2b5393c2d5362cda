"""What an imported node's header says of its source, and of the parts that continue a long text."""

from collections.abc import Iterator
from hashlib import blake2s

from loreboard.graph.graph import GraphView
from loreboard.model.node import Node

# A `mark` of each thing that the source last said.
BASE = "import_base"
# Derived from the source alone, so never in conflict.
LINKS, PARTS = "import_links", "import_parts"


def mark(text: str) -> str:
    return blake2s(text.encode(), digest_size=4).hexdigest()


def stated_inbound(node: Node | None) -> list[tuple[str, str]]:
    """Return the type and source of each edge that a node's record says leads to it."""
    pairs = (item.partition(" ") for item in node.items(LINKS)) if node else ()
    return [(kind, source) for kind, _, source in pairs]


def is_status_imported(node: Node) -> bool:
    return f"status={mark(node.status)}" in node.text(BASE).split()


def is_undecided(node: Node) -> bool:
    """Whether a decision's source calls it proposed, or something else that no status of ours means."""
    return node.type == "decision" and not node.status and bool(node.text("source_status"))


def source_date(node: Node) -> str:
    """Return a node's date, unless it is only the day on which an undated record was imported."""
    return "" if (base := node.text(BASE)) and "date=" not in base else node.date


def is_part_id(node_id: str) -> bool:
    return node_id.rpartition("-")[0].endswith("-part")


def parts_stem(node: Node) -> str:
    """Return the id of a record's parts, less their number, or "" if it has none."""
    return node.text(PARTS).partition(" ")[2].rpartition("-")[0]


def whole_of(graph: GraphView, node_id: str) -> Node | None:
    """Return the imported record whose long text this node continues."""
    if not is_part_id(node_id) or node_id not in graph.nodes:
        return None
    wholes = filter(None, map(graph.nodes.get, graph.nodes[node_id].targets("derived-from")))
    return next((one for one in wholes if parts_stem(one) == node_id.rpartition("-")[0]), None)


def parts_of(graph: GraphView, node: Node) -> Iterator[Node]:
    """Yield the nodes that hold the rest of a long imported text."""
    count = node.text(PARTS).partition(" ")[0]
    for number in range(2, int(count) + 2) if count.isdecimal() and len(count) < 6 else ():
        if (part := graph.nodes.get(f"{parts_stem(node)}-{number}")) and part.text(BASE):
            yield part
