"""Who a digest is for, and so which nodes it may hold."""

from dataclasses import dataclass
from functools import cached_property

from loreboard.graph import lifecycle
from loreboard.graph.graph import ONLY_FOR, Graph, is_sorted_capture
from loreboard.model import assumption
from loreboard.model.node import LOADED_BY, Node


@dataclass
class Audience:
    """An agent that works in `project` for the person `viewer`. Either may be unknown."""

    graph: Graph
    project: str | None
    viewer: str | None
    # Other projects' nodes come only by an edge or by their id.
    own_project_only: bool = False
    # The agent did not ask, as with a hook.
    is_pushed: bool = False
    # The program that the agent runs in, such as "claude", if that is known.
    host: str = ""

    @cached_property
    def projects(self) -> frozenset[str]:
        """The `project` values of the audience's repository and its group."""
        return self.graph.projects.scope(self.project) if self.project else frozenset()

    def is_foreign(self, node: Node) -> bool:
        return bool(self.project and node.project and node.project not in self.projects)

    def may_be_told(self, node: Node) -> bool:
        """Return whether a node may appear at all, however it was reached."""
        if node.retracted or is_sorted_capture(node) or (self.is_pushed and node.type == "person"):
            return False
        # The decision's own line has the current figure, and this finding an old one.
        if node.type == "finding" and node.text("check") == assumption.CHECK:
            return False
        return node.text(ONLY_FOR) in ("", self.viewer) and not self._has_loaded(node)

    def _has_loaded(self, node: Node) -> bool:
        """Return whether a rule comes from a file that the agent's host reads by itself, in the agent's repository."""
        if LOADED_BY not in node.extra or self.host not in node.items(LOADED_BY):
            return False
        return bool(self.project and node.project in self.graph.projects.names(self.project))

    def conflicts(self, node: Node) -> list[tuple[Node, Node]]:
        """Return the clashes of a node that concern this audience. Another project's exception to a rule does not."""
        if not self.graph.targets_of(lifecycle.CONTRADICTS):
            return []
        pairs = lifecycle.conflicts(self.graph, node)
        return [(new, old) for new, old in pairs if all(one is node or self._concerns(one) for one in (new, old))]

    def _concerns(self, node: Node) -> bool:
        return self.may_be_told(node) and not self.is_foreign(node)

    def hidden(self) -> list[str]:
        """Return the searchable nodes that it may not be told."""
        people = self.graph.of_type("person") if self.is_pushed else ()
        rules = [node for node in self.graph.of_type("norm") if LOADED_BY in node.extra] if self.host else ()
        return [node.id for node in (*self.graph.preferences.values(), *people, *rules) if not self.may_be_told(node)]
