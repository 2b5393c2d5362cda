"""Validate a node file: errors that make it unreadable, further errors for a write, and warnings."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.graph.graph import GraphView
from loreboard.graph.lenses.catalog import built_in
from loreboard.graph.lenses.definition import composes_errors, read_layout, read_lens
from loreboard.graph.registry import Registry
from loreboard.graph.schemas import read_schema
from loreboard.graph.workflows.definition import read_definition, workflow_warnings
from loreboard.model.code_paths import PATHS, paths_errors
from loreboard.model.dates import is_iso_date, read_date
from loreboard.model.header import CONTROL, Edge, EdgeEntry
from loreboard.model.node import KEBAB, SLUG, Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted

_EDGE_FORM = "write each edge on its own line as `- {type: relates-to, to: some-id}`"
# Claims, routing and reviews add these to a node however full it is, so only the header's size limits them.
UNCOUNTED_EDGES = frozenset({"assigned", "routed-to", "review-requested", "reviewed-by", "changes-requested-by"})

_Edge = TypeVar("_Edge", Edge, tuple[str, str])


def edge_count(file: NodeFile) -> int:
    """Return how many of a file's edges count towards the limit."""
    return sum(edge.type.lower() not in UNCOUNTED_EDGES for edge in file.edges)


def edges_that_fit(edges: Iterable[_Edge]) -> list[_Edge]:
    """Return the edges without repeats, and without those that would pass the limit."""
    distinct = list(dict.fromkeys(edges))
    excess = set([edge for edge in distinct if edge[0].lower() not in UNCOUNTED_EDGES][limits.EDGES :])
    return [edge for edge in distinct if edge not in excess]


def load_errors(file: NodeFile, node: Node) -> Iterator[str]:
    """Yield the faults that keep a file out of the graph, however it arrives."""
    for key in ("id", "type", "title", "summary"):
        if not file.get(key):
            yield f"{key} is missing"
    if node.type == "correction" and not node.text("target"):
        yield "a correction needs a target: a node id, project:<slug> or global"
    if node.type == "schema":
        try:
            read_schema(node)
        except Invalid as error:
            yield from error.details


def write_errors(
    file: NodeFile, node: Node, registry: Registry, *, is_new: bool, stored: NodeFile | None = None
) -> Iterator[str]:
    """Yield every fault in a whole node that a client writes. Its body and paths may stay as they are `stored`."""
    yield from load_errors(file, node)
    # An imported node keeps its id and type, or it could never be updated.
    if is_new and node.id:
        yield from id_errors(node.id, node.type, registry)
    if node.type and node.type not in registry.node_types:
        yield f"unknown node type {quoted(node.type)}; the types are {', '.join(registry.node_types)}"
    if file.get("date") and not is_iso_date(file.get("date")):
        yield f"date {quoted(file.get('date'))} must be a real day, written YYYY-MM-DD"
    yield from _size_errors(file, node, stored.body if stored else "")
    if PATHS in node.extra and (stored is None or Node.of(stored).items(PATHS) != node.items(PATHS)):
        yield from paths_errors(node.items(PATHS))
    yield from _body_errors(file, node)
    if CONTROL.search(file.header) or "\0" in file.body:
        yield "the text holds a control character"
    for key in ("body", "file"):
        if key in file.fields:
            yield f"{key} cannot be a header key, because clients use that name for the file itself"
    for entry in file.edge_entries:
        if entry.edge is None or not entry.portable:
            yield f"{_place(file, entry)} is not an edge that every client reads; {_EDGE_FORM}"
        else:
            yield from edge_errors(node.id, entry.edge.type, entry.edge.to, registry)


def id_errors(node_id: str, node_type: str, registry: Registry) -> Iterator[str]:
    if not KEBAB.fullmatch(node_id):
        yield f"id {quoted(node_id)} must be kebab-case: lower-case letters and digits, joined by hyphens"
    if len(node_id) > limits.ID_CHARS:
        yield f"id is {len(node_id)} characters; the limit is {limits.ID_CHARS}"
    prefixes = registry.node_type(node_type).prefix
    if prefixes and not node_id.startswith(prefixes):
        yield f"id {quoted(node_id)} must start with the prefix of its type, {' or '.join(prefixes)}"


def edge_errors(source: str, label: str, to: str, registry: Registry) -> Iterator[str]:
    if registry.edge_name(label) is None:
        yield f"unknown edge type {quoted(label)}; the types are {', '.join(registry.edge_types)}"
    if not SLUG.fullmatch(to):
        yield f"edge target {quoted(to)} must be a kebab-case node id"
    elif to == source:
        yield f"the {quoted(label)} edge points from {source} to itself"


def status_errors(status: str) -> Iterator[str]:
    if len(status) > limits.STATUS_CHARS or not status.isprintable():
        yield f"status must be one line of at most {limits.STATUS_CHARS} characters"


def _body_errors(file: NodeFile, node: Node) -> Iterator[str]:
    try:
        if node.type == "lens":
            read_lens(file.body)
        elif node.type == "workspace":
            yield from composes_errors(file, read_layout(file.body))
        elif node.type == "workflow":
            read_definition(file)
    except Invalid as error:
        yield from error.details


def _size_errors(file: NodeFile, node: Node, stored_body: str) -> Iterator[str]:
    yield from status_errors(node.status)
    for name, size, unit, limit in (
        ("title", len(node.title), "characters", limits.TITLE_CHARS),
        ("summary", len(node.summary), "characters", limits.SUMMARY_CHARS),
        ("body", 0 if file.body == stored_body else len(file.body.encode()), "bytes", limits.BODY_BYTES),
        ("header", len(file.header.encode()), "bytes", limits.HEADER_BYTES),
        ("node", edge_count(file), "edges", limits.EDGES),
        ("node", len(node.items("commits")), "commits", limits.COMMITS),
    ):
        if size > limit:
            yield f"the {name} has {size} {unit}; the limit is {limit}"


def file_warnings(file: NodeFile) -> Iterator[str]:
    """Yield the warnings that need only the file itself."""
    if not file.get("date") and not file.get("import_base"):
        yield "date is missing"
    for key in ("date", "wake", "needed_by"):
        if file.get(key) and read_date(file.get(key)) is None:
            yield f"{key} {quoted(file.get(key))} is not one clear day, so it is ignored; write YYYY-MM-DD"
    if file.get("type").lower() == "workflow":
        yield from workflow_warnings(file)
    if "#" in file.get("status"):
        yield f"status reads {quoted(file.get('status'))}, because a header has no trailing comments"
    for entry in file.edge_entries[: limits.PROBLEMS]:
        if not entry.portable:
            effect = "is read here but lost by other clients" if entry.edge else "is not read as an edge"
            yield f"{_place(file, entry)} {effect}; {_EDGE_FORM}"


def graph_warnings(node: Node, graph: GraphView, exists: Callable[[str], bool]) -> Iterator[str]:
    """Yield the warnings about how a node fits the graph."""
    registry = graph.registry
    if node.type not in registry.node_types:
        yield f"unknown node type {quoted(node.type)}"
    for kind, to in node.edges:
        if kind not in registry.edge_types:
            yield f"unknown edge type {quoted(kind)}"
        if not exists(to) and to not in built_in():
            yield f"dangling {kind} edge: {to} does not exist"
    if node.type == "repo":
        for slug in node.items("slugs"):
            if graph.projects.repo(slug) and (owner := graph.projects.resolve(slug)) != node.id:
                yield f"slug {quoted(slug)} is also claimed by {owner}"
    yield from registry.warnings.get(node.id, ())


def _place(file: NodeFile, entry: EdgeEntry) -> str:
    return f"line {entry.lines[0] + 2}, {quoted(file.lines[entry.lines[0]][:200].strip())},"
