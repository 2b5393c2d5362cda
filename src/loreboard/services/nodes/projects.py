"""Reads what the project pages show beside their lists."""

from itertools import islice
from typing import NamedTuple

from loreboard.errors import NotFound
from loreboard.graph.importing.provenance import is_part_id
from loreboard.graph.listing import work_types
from loreboard.model.api.agent_writes import Write
from loreboard.model.api.listing import ListNodes
from loreboard.model.node import Actor, project_name
from loreboard.model.problems import quoted
from loreboard.runtime.core import Core
from loreboard.services.history.agent_writes import writes_of
from loreboard.services.nodes import listing
from loreboard.services.queue.ranking import current_listing


class Project(NamedTuple):
    name: str
    rules: int
    decisions: int
    work: int


def overview(core: Core) -> list[Project]:
    """Return each project by name, with how much of it is current."""
    with core.read() as graph:
        names = graph.project_names()
        kinds = [["norm"], ["decision"], work_types(graph)]
    with current_listing(core) as columns:
        counts = [columns.current_by_project(types) for types in kinds]
    return [Project(name, *(count[name] for count in counts)) for name in names]


def known_name(core: Core, given: str) -> str:
    """Return a project's name as nodes have it. Raises `NotFound` if no node or repository has it."""
    name = project_name(given)
    with core.read() as graph:
        has_nodes = any(graph.project_counts[one] for one in graph.projects.named(name))
        if not name or not (has_nodes or graph.projects.repo(name) or graph.projects.group(name)):
            raise NotFound(f"there is no project {quoted(given)}")
    return name


def changes(core: Core, actor: Actor, name: str, limit: int) -> list[Write]:
    """Return the newest change of the project's nodes that changed last."""
    nodes = listing.selected(core, actor, ListNodes(project=name, status="any,retracted", sort="updated"))
    # A long imported record counts once.
    whole = (node for node in nodes if not is_part_id(node.id))
    return writes_of(core, [(node.id, node.change) for node in islice(whole, limit)])
