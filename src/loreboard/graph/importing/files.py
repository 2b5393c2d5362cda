"""Load and check node files for an import or a validation, and apply the write rules to imported ones."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from loreboard import limits
from loreboard.errors import Invalid, LoreError
from loreboard.graph.graph import Graph, GraphView
from loreboard.graph.people.actors import is_admin
from loreboard.graph.queue import cycles
from loreboard.graph.queue.dependencies import closing_warnings
from loreboard.graph.writes import validation
from loreboard.graph.writes.authority import REVIEWED_TYPES
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft, Preview
from loreboard.graph.writes.staging import stage
from loreboard.model.node import SLUG, Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted

# Wider than the ids a write accepts, but safe as a file name in git and as one word in a digest.
_STORABLE_ID = re.compile(r"\w[\w.@+-]*")
_STORABLE_CHARS = 200
_STAMPS = ("author", "authored_via", "retracted_by")


@dataclass(slots=True)
class LoadedFile:
    name: str
    content: bytes
    # The id in the header, which should be the file's name.
    claimed_id: str = ""
    # None if the file is broken; `errors` then says why.
    node: Node | None = None
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.name[: -len(".md")]

    @property
    def can_hold_id(self) -> bool:
        """Whether a mended file could have this id, so that it is worth keeping while this one is broken."""
        return len(self.id) <= _STORABLE_CHARS and bool(SLUG.fullmatch(self.id))


def load_file(name: str, content: bytes) -> LoadedFile:
    loaded = LoadedFile(name, content)
    try:
        if len(content) > limits.IMPORT_FILE_BYTES:
            raise Invalid(f"the file is larger than {limits.IMPORT_FILE_BYTES} bytes")
        file = NodeFile.decode(content)
        refuse_credentials(file.text)
    except Invalid as error:
        loaded.errors = error.details
        return loaded
    node = Node.of(file)
    loaded.claimed_id = node.id
    loaded.errors = list(validation.load_errors(file, node))
    if node.id and node.id != loaded.id:
        loaded.errors.append(f"id {quoted(node.id)} differs from the file name")
    elif len(node.id) > _STORABLE_CHARS:
        loaded.errors.append(f"id is {len(node.id)} characters; the limit is {_STORABLE_CHARS}")
    elif node.id and not _STORABLE_ID.fullmatch(node.id):
        loaded.errors.append(f"id {quoted(node.id)} must be one word of letters, digits and hyphens")
    if loaded.errors:
        return loaded
    loaded.node = node
    loaded.warnings = list(validation.file_warnings(file))
    if not SLUG.fullmatch(node.id):
        loaded.warnings.append("the id is not kebab-case, so new edges cannot point at it")
    return loaded


def refuse_duplicates(files: list[LoadedFile]) -> None:
    holders = {file.claimed_id: file for file in reversed(files) if file.node}
    for file in files:
        holder = holders.get(file.claimed_id, file)
        if holder is not file:
            file.node = None
            file.errors.append(f"duplicate id: {holder.name} has it")


def check_together(files: list[LoadedFile], stored: Iterable[Node], root_id: str) -> None:
    """Add the errors and warnings that show only among the other files and the nodes already stored."""
    refuse_duplicates(files)
    graph = Graph([*stored, *(file.node for file in files if file.node)])
    for file in files:
        if file.node:
            file.warnings += validation.graph_warnings(file.node, graph, lambda to: to in graph.nodes or to == root_id)
    name_cycles(graph, files)


def name_cycles(graph: GraphView, files: list[LoadedFile]) -> None:
    """Warn of each cycle of open work, on one of its files. The graph holds the files' nodes."""
    by_id = {file.id: file for file in files if file.node and not file.errors}
    for node_id, warning in cycles.name_stored(graph, by_id).items():
        by_id[node_id].warnings.append(warning)


def name_closed_parents(stored: Graph, files: list[LoadedFile]) -> None:
    """Warn on each file that, taken with the others, closes a parent that has open children."""
    after = Preview(stored, (file.node for file in files if file.node))
    for file in files:
        file.warnings += closing_warnings(stored, after, [file.node] if file.node else [])


def admit(draft: Draft, loaded: LoadedFile) -> None:
    """Check a file against the write rules, and set its content to store or its errors.

    Only an admin's import keeps a file's own author, and not even that one activates a schema or workflow.
    """
    file = NodeFile.decode(loaded.content)
    is_reviewed = file.get("type").lower() in REVIEWED_TYPES
    is_trusted = is_admin(draft.base, draft.actor, draft.root_id) and not is_reviewed
    try:
        written = stage(draft, file, summary=loaded.id, check_status=not is_trusted, run_schema_code=not is_trusted)
    except LoreError as error:
        loaded.errors += error.details or [error.message]
        return
    loaded.warnings += written.warnings
    if not is_trusted:
        loaded.content = draft.file(loaded.id).text.encode()


def came_from(stored: bytes, loaded: LoadedFile) -> bool:
    """Return whether a stored version is this file, apart from what `admit` changed."""
    files = NodeFile.decode(stored), NodeFile.decode(loaded.content)
    was_held = files[0].get("type").lower() in REVIEWED_TYPES and files[0].get("status") == "proposed"
    ignored = (*_STAMPS, "status") if was_held else _STAMPS
    ours, theirs = (
        ({key: value for key, value in file.fields.items() if key not in ignored}, file.edges, file.body)
        for file in files
    )
    return ours == theirs
