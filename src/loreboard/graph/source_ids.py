"""Lets a request name imported nodes by the ids that they had in their tracker."""

from typing import Any

from loreboard.graph.graph import Graph
from loreboard.model.api.base import In, Request

# A capture has its links in `context`.
_FIELDS = frozenset(("id", "to", "parent", "blocks", "blocked_by", "during", "supersedes", "context"))


def with_node_ids(graph: Graph, request: In, project: str) -> In:
    """Return the request with each id that is no node's, but one record's in the project, replaced by its node's."""
    names = graph.projects.names(project)

    def replaced(value: Any) -> Any:
        if isinstance(value, Request):
            return value.model_copy(update={key: replaced(one) for key, one in value if one and key in _FIELDS})
        if isinstance(value, list):
            return list(map(replaced, value))
        if not isinstance(value, str) or graph.is_taken(value):
            return value
        found = [one for one in graph.imported_as(value) if graph.nodes[one].project in names]
        return found[0] if len(found) == 1 else value

    changed: In = replaced(request)
    return changed
