"""Read a set of node files by the load-time rules, as an import or a validation does."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.graph.graph import Graph
from loreboard.graph.writes import validation
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.model.node import SLUG, Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted

# Wider than the ids a write accepts, but safe as a file name in git and as one word in a digest.
_STORABLE_ID = re.compile(r"\w[\w.@+-]*")
_STORABLE_CHARS = 200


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
        if (holder := holders.get(file.claimed_id, file)) is not file:
            file.node = None
            file.errors.append(f"duplicate id: {holder.name} has it")


def check_together(files: list[LoadedFile], stored: Iterable[Node], root_id: str) -> None:
    """Add the errors and warnings that show only among the other files and the nodes already stored."""
    refuse_duplicates(files)
    graph = Graph([*stored, *(file.node for file in files if file.node)])
    for file in files:
        if file.node:
            file.warnings += validation.graph_warnings(file.node, graph, lambda to: to in graph.nodes or to == root_id)
