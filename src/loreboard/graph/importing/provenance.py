"""Read what an imported node's header records of its source, and merge in the source's later changes.

`import_base` holds a short hash of each field, edge and body as the source last gave it. Comparing with those hashes
tells local edits from the source's changes, in any copy of the graph.
"""

from collections.abc import Iterator
from hashlib import blake2s

from loreboard.graph.graph import GraphView
from loreboard.model.api.imports import SourceNode
from loreboard.model.header import Edge, Value, edge_line, field_line, one_line
from loreboard.model.node import SOURCE_REMOVED, SOURCE_UPDATED, Node
from loreboard.model.nodefile import NodeFile

# A `short_hash` of each thing that the source last said.
BASE = "import_base"
# Derived from the source alone, so never in conflict.
LINKS, PARTS = "import_links", "import_parts"
_BODY = "body"


def short_hash(text: str) -> str:
    return blake2s(text.encode(), digest_size=4).hexdigest()


def stated_inbound(node: Node | None) -> list[tuple[str, str]]:
    """Return the type and source of each edge that a node's record says leads to it."""
    pairs = (item.partition(" ") for item in node.items(LINKS)) if node else ()
    return [(kind, source) for kind, _, source in pairs]


def is_status_imported(node: Node) -> bool:
    return f"status={short_hash(node.status)}" in node.text(BASE).split()


def is_date_imported(node: Node) -> bool:
    return f"date={short_hash(node.date)}" in node.text(BASE).split()


def is_undecided(node: Node) -> bool:
    """Return whether a decision's source gave a status that we have no equivalent for, such as proposed."""
    return node.type == "decision" and not node.status and bool(node.text("source_status"))


def source_date(node: Node) -> str:
    """Return a node's date, unless it is only the day on which an undated record was imported."""
    base = node.text(BASE)
    return "" if base and "date=" not in base else node.date


def is_older(source: SourceNode, stored: Node) -> bool:
    """Return whether a record is from before the version that is stored."""
    updated = str(source.fields.get(SOURCE_UPDATED, ""))
    # A node without that field may still say when it was closed, which an open record must not precede.
    known = stored.text(SOURCE_UPDATED) or ("" if "closed" in source.fields else stored.text("closed"))
    return bool(updated) and updated < known


def is_part_id(node_id: str) -> bool:
    return "-part-" in node_id and node_id.rpartition("-")[0].endswith("-part")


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


def _field_hashes(fields: dict[str, Value], body: str) -> dict[str, str]:
    plain = {key: one_line(value if isinstance(value, str) else ",".join(value)) for key, value in fields.items()}
    return {key: short_hash(text) for key, text in {**plain, _BODY: body.strip()}.items() if text}


def edge_hash(kind: str, to: str) -> str:
    return short_hash(f"{kind.lower()} {to}")


def base_of(source: SourceNode) -> str:
    hashes = (f"{key}={one}" for key, one in _field_hashes(source.fields, source.body).items())
    return " ".join([*sorted(hashes), *sorted(edge_hash(*edge) for edge in source.edges)])


def created(source: SourceNode, more_fields: dict[str, Value], more_edges: list[tuple[str, str]]) -> NodeFile:
    fields = {"id": source.id, **source.fields, **more_fields, BASE: base_of(source)}
    lines = [field_line(key, value) for key, value in fields.items()]
    if edges := [*source.edges, *more_edges]:
        lines += ["edges:", *(f"  {edge_line(Edge(*edge))}" for edge in edges)]
    # Adding the edges one by one would read the header again for each.
    return NodeFile("\n".join(["---", *lines, "---", *(["", source.body] if source.body else []), ""]))


def merged(
    graph: GraphView, file: NodeFile, source: SourceNode, *, keep_edits: bool = False
) -> tuple[NodeFile, list[str]]:
    """Return the file with the source's changes, and the names of what both sides have changed.

    With `keep_edits` those stay as they are, and so does their base: a later merge finds the same conflicts.
    """
    tokens = set(file.get(BASE).split())
    base = dict(token.split("=", 1) for token in tokens if "=" in token)
    ours, theirs = _field_hashes(file.fields, file.body), _field_hashes(source.fields, source.body)
    changed = [key for key in {**theirs, **base} if theirs.get(key) not in (base.get(key), ours.get(key))]
    # The importer settles a date that the source lacked.
    excused = (LINKS, PARTS, *(["date"] if base and "date" not in base else []))
    conflicts = sorted(key for key in changed if ours.get(key) != base.get(key) and key not in excused)
    kept = conflicts if keep_edits else []
    changed = [key for key in changed if key not in kept]
    hashes = [token for token in base_of(source).split() if token.partition("=")[0] not in kept]
    hashes += [f"{key}={base[key]}" for key in kept if key in base]
    fields = {key: source.fields.get(key) for key in changed if key not in (_BODY, "id")}
    file = file.with_fields({**fields, BASE: " ".join(hashes), SOURCE_REMOVED: None})
    if _BODY in changed:
        file = file.with_body(source.body)

    def is_dropped(edge: Edge) -> bool:
        if edge_hash(*edge.key) not in tokens or edge.key in source.edges:
            return False
        return (edge.type.lower(), source.id) not in stated_inbound(graph.nodes.get(edge.to))

    held = {edge.key for edge in file.edges}
    added = [Edge(*edge) for edge in source.edges if edge not in held and edge_hash(*edge) not in tokens]
    return file.without_edges(is_dropped).with_edges(added), conflicts
