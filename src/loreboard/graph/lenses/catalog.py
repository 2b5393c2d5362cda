"""List and look up lenses: the built-in ones, and the graph's own, which override them."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files

from loreboard.errors import NotFound
from loreboard.graph.graph import Graph
from loreboard.graph.lenses.definition import params_of
from loreboard.graph.lenses.display import short
from loreboard.model.api.lenses import CatalogEntry, catalog_lines
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted

_TYPES = ("lens", "workspace")


@cache
def built_in() -> dict[str, NodeFile]:
    found = (NodeFile.decode(path.read_bytes()) for path in files(__package__).joinpath("builtin").iterdir())
    return {file.get("id"): file for file in found}


class Catalog:
    def __init__(self, graph: Graph, stored_file: Callable[[Node], NodeFile]) -> None:
        self._graph = graph
        self._stored_file = stored_file

    def file(self, lens_id: str) -> NodeFile | None:
        node = self._graph.nodes.get(lens_id)
        if node and node.type in _TYPES and not node.retracted:
            return self._stored_file(node)
        return built_in().get(lens_id)

    def entries(self) -> list[CatalogEntry]:
        stored = (node.id for kind in _TYPES for node in self._graph.of_type(kind) if not node.retracted)
        return [self.entry(lens_id) for lens_id in sorted({*built_in(), *stored})]

    def entry(self, lens_id: str) -> CatalogEntry:
        """Return a lens's catalog entry. Raises `NotFound`."""
        file = self.file(lens_id)
        if file is None:
            raise NotFound(self._absence(lens_id))
        return CatalogEntry(
            id=lens_id,
            type=file.get("type").lower(),
            title=short(file.get("title")),
            summary=short(file.get("summary")),
            params=params_of(file),
            built_in=file is built_in().get(lens_id),
        )

    def unknown(self, lens_id: str) -> NotFound:
        """Return the error for an unknown lens id, which lists the known ones."""
        entries = self.entries()
        error = NotFound("\n".join([self._absence(lens_id), "Choose one of these:", *catalog_lines(entries)]))
        ids = [entry.id for entry in entries]
        error.beside = {"catalog": [entry.model_dump() for entry in entries], "lenses": ids, "available": ids}
        return error

    def _absence(self, lens_id: str) -> str:
        return f"{lens_id} is retracted" if lens_id in self._graph.retracted else f"there is no lens {quoted(lens_id)}"
