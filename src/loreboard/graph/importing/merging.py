"""Merge a source's changes into a node that may have been edited here.

An imported node carries, in `import_base`, a short hash of each thing that its source last said. Against those,
either side's changes can be told apart, in any copy of the graph.
"""

from loreboard.graph.graph import GraphView
from loreboard.graph.importing.provenance import BASE, LINKS, PARTS, mark, stated_inbound
from loreboard.model.api.imports import SourceNode
from loreboard.model.header import Edge, Value, edge_line, field_line, one_line
from loreboard.model.nodefile import NodeFile

_BODY = "body"


def _marks(fields: dict[str, Value], body: str) -> dict[str, str]:
    plain = {key: one_line(value if isinstance(value, str) else ",".join(value)) for key, value in fields.items()}
    return {key: mark(text) for key, text in {**plain, _BODY: body.strip()}.items() if text}


def edge_mark(kind: str, to: str) -> str:
    return mark(f"{kind.lower()} {to}")


def base_of(source: SourceNode) -> str:
    marks = (f"{key}={one}" for key, one in _marks(source.fields, source.body).items())
    return " ".join([*sorted(marks), *sorted(edge_mark(*edge) for edge in source.edges)])


def created(source: SourceNode, more_fields: dict[str, Value], more_edges: list[tuple[str, str]]) -> NodeFile:
    fields = {"id": source.id, **source.fields, **more_fields, BASE: base_of(source)}
    lines = [field_line(key, value) for key, value in fields.items()]
    if edges := [*source.edges, *more_edges]:
        lines += ["edges:", *(f"  {edge_line(Edge(*edge))}" for edge in edges)]
    # Adding the edges one by one would read the header again for each.
    return NodeFile("\n".join(["---", *lines, "---", *(["", source.body] if source.body else []), ""]))


def merged(graph: GraphView, file: NodeFile, source: SourceNode) -> tuple[NodeFile, list[str]]:
    """Return the file with the source's changes, and the names of what both sides have changed."""
    tokens = set(file.get(BASE).split())
    base = dict(token.split("=", 1) for token in tokens if "=" in token)
    ours, theirs = _marks(file.fields, file.body), _marks(source.fields, source.body)
    changed = [key for key in {**theirs, **base} if theirs.get(key) not in (base.get(key), ours.get(key))]
    # A date that the source lacked was filled in by the import itself.
    excused = (LINKS, PARTS, *(["date"] if base and "date" not in base else []))
    conflicts = sorted(key for key in changed if ours.get(key) != base.get(key) and key not in excused)
    fields = {key: source.fields.get(key) for key in changed if key not in (_BODY, "id")}
    file = file.with_fields({**fields, BASE: base_of(source)})
    if _BODY in changed:
        file = file.with_body(source.body)

    def is_dropped(edge: Edge) -> bool:
        kind = edge.type.lower()
        if edge_mark(kind, edge.to) not in tokens or (kind, edge.to) in source.edges:
            return False
        return (kind, source.id) not in stated_inbound(graph.nodes.get(edge.to))

    held = {(edge.type.lower(), edge.to) for edge in file.edges}
    added = [Edge(*edge) for edge in source.edges if edge not in held and edge_mark(*edge) not in tokens]
    return file.without_edges(is_dropped).with_edges(added), conflicts
