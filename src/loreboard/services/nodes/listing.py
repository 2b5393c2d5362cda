"""Lists nodes by their header fields."""

from loreboard import limits
from loreboard.graph.listing import filters_of, listed
from loreboard.graph.queue.table import Array
from loreboard.model.api.listing import LIST_NODES, ListNodes, NodeList
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers
from loreboard.services.queue.ranking import current_listing

handles = Handlers()


def warm_up(core: Core) -> None:
    with current_listing(core) as listing:
        listing.refresh()


def selected(core: Core, actor: Actor, request: ListNodes) -> Array:
    """Return the nodes of all pages, in order."""
    with core.read() as graph:
        filters = filters_of(graph, actor, request)
    with current_listing(core) as listing:
        return listing.select(filters, request.sort)


@handles(LIST_NODES)
def list_nodes(core: Core, actor: Actor, request: ListNodes) -> NodeList:
    found = selected(core, actor, request)
    end = request.offset + min(request.limit, limits.LISTED_NODES)
    with core.read() as graph:
        nodes = [listed(graph, node) for node in found[request.offset : end]]
    next_offset = end if nodes and end < len(found) else None
    return NodeList(nodes=nodes, total=len(found), offset=request.offset, next_offset=next_offset)
