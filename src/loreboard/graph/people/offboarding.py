"""Offboard a person and hand over their work. A refused edit is reported, and the rest go ahead.

An edge that goes to nobody is noted in the node that held it, so that a later try can hand it over.
"""

import re
from collections.abc import Callable
from functools import partial

from loreboard import limits
from loreboard.errors import Forbidden, Invalid, LoreError, NotFound
from loreboard.graph.lifecycle import is_live, resolutions
from loreboard.graph.people import actors, roster
from loreboard.graph.people.questions import route
from loreboard.graph.workflows.record import LIVE
from loreboard.graph.workflows.runs import release_steps
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.staging import stage, stamp_for
from loreboard.model.api.people import Handover, Moved, NotHandedOver, ReleasedStep
from loreboard.model.header import Edge
from loreboard.model.node import SLUG, Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted

_VERDICTS = ("reviewed-by", "changes-requested-by")
# Anyone can write the field, and other text in it might not be writable again, which would block the offboarding.
_DROPPED_EDGE = re.compile(rf"[a-z-]+ {SLUG.pattern}")


def offboard(draft: Draft, person: str, successor: str | None, *, has_tokens: bool) -> Handover:
    """Stage a person's offboarding. One who `has_tokens` needs no person node, since access must still end."""
    node = actors.person_node(draft, person)
    if node is None and not has_tokens:
        raise NotFound(f"there is no person {person}")
    _check(draft, person, successor)
    offboarding = _Offboarding(draft, person, successor)
    if node:
        offboarding.hand_over_stewardships(node)
    if node or person not in draft.nodes:
        offboarding.mark(node)
    offboarding.hand_over_work()
    offboarding.release_steps()
    return offboarding.report


def _check(draft: Draft, person: str, successor: str | None) -> None:
    # Asked again here, or two admins could offboard each other at the same moment.
    if not actors.is_admin(draft, draft.actor, draft.root_id):
        raise Forbidden("only an admin may offboard a person")
    if successor is None:
        return
    successor_node = actors.person_node(draft, successor)
    if successor_node is None:
        raise Invalid(f"reassign: there is no person {quoted(successor)}")
    if successor == person or not actors.is_present(draft, successor_node):
        raise Invalid(f"reassign: {successor} is leaving or has left; name someone who stays")


class _Offboarding:
    def __init__(self, draft: Draft, person: str, successor: str | None) -> None:
        self._draft, self._person, self._successor = draft, person, successor
        self.report = Handover()

    def hand_over_stewardships(self, node: Node) -> None:
        # The root is never handed over, whatever a member has written in their own node.
        noted = _dropped(node, "stewards") if self._successor and actors.is_offboarded(node) else []
        dropped = [target for target in noted if target != self._draft.root_id]
        for target in dict.fromkeys([*node.targets("stewards"), *dropped]):
            if target == self._draft.root_id:
                self.report.admin_removed = True
            else:
                self._attempt(self.report.stewardships, target, self._successor, partial(self._inherit, target))

    def mark(self, node: Node | None) -> None:
        """Mark the person's node offboarded. No schema code runs, so none can keep them an admin."""
        draft, person = self._draft, self._person
        # One that could not be handed over stays on record for the next try, and routes nothing.
        ended = {draft.root_id, *(moved.id for moved in self.report.stewardships)}
        if node and actors.is_offboarded(node) and not (self.report.stewardships or self.report.admin_removed):
            return
        today = draft.today.isoformat()
        dropped = _noted(node, "stewards", self.report.stewardships) if node else None
        file = draft.file(person) if node else roster.person_file(person, "", "", []).with_fields({"date": today})
        file = roster.rewritten(
            file,
            {
                actors.OFFBOARDED: (node and node.text(actors.OFFBOARDED)) or today,
                actors.DROPPED: dropped,
                **stamp_for(draft, file),
            },
            lambda edge: edge.type.lower() == "stewards" and edge.to in ended,
        )
        draft.stage(file, Node.of(file))
        draft.summaries.insert(0, f"Offboard {person}")

    def hand_over_work(self) -> None:
        draft, person = self._draft, self._person
        dropped = [node.id for node in draft.base.nodes.values() if self._successor and actors.DROPPED in node.extra]
        for node in self._open("assigned", dropped):
            self._move(self.report.assignments, node, "assigned", self._successor)
        for node in self._open("routed-to", dropped):
            found = route(draft, node.targets("mentions", "relates-to"), node.text("asker"))
            self._move(self.report.rerouted, node, "routed-to", found.person if found else self._successor)
        for node in self._open("review-requested", dropped):
            if person not in node.targets(*_VERDICTS):
                self._move(self.report.reviews, node, "review-requested", self._successor)

    def release_steps(self) -> None:
        for node in self._draft.base.nodes.values():
            if node.type == "workflow-run" and node.status in LIVE:
                steps = release_steps(self._draft, node, self._person)
                self.report.steps_released += [ReleasedStep(run_id=node.id, step=step) for step in steps]

    def _open(self, edge_type: str, dropped: list[str]) -> list[Node]:
        """Return the unfinished nodes with this edge to the person, and those of `dropped` that still lack an heir."""
        draft, ids = self._draft, set(self._draft.sources(edge_type, self._person))
        for node in (draft.nodes[node_id] for node_id in dropped):
            # Several people may review a node, so another reviewer is no heir.
            is_taken = edge_type != "review-requested" and node.targets(edge_type)
            if self._person in _dropped(node, edge_type) and not is_taken:
                ids.add(node.id)
        nodes = (draft.nodes[node_id] for node_id in sorted(ids))
        return [node for node in nodes if is_live(draft, node) and not any(resolutions(draft, node))]

    def _inherit(self, target: str) -> None:
        if self._successor and ("stewards", target) not in self._draft.nodes[self._successor].edges:
            file = self._draft.file(self._successor)
            if len(file.edges) >= limits.EDGES:
                raise Invalid(f"{self._successor} has {len(file.edges)} edges; the limit is {limits.EDGES}")
            summary = f"Link {self._successor} stewards {target}"
            stage(self._draft, file.with_edge(Edge("stewards", target)), summary=summary)

    def _move(self, done: list[Moved], node: Node, edge_type: str, to: str | None) -> None:
        def edit() -> None:
            file = _redirected(self._draft.file(node.id), node, edge_type, self._person, to)
            stage(self._draft, file, summary=f"Move {node.id} from {self._person} to {to or 'nobody'}")

        self._attempt(done, node.id, to, edit)

    def _attempt(self, done: list[Moved], node_id: str, to: str | None, edit: Callable[[], None]) -> None:
        try:
            edit()
        except LoreError as error:
            self.report.refused.append(NotHandedOver(id=node_id, reason=error.message))
        else:
            done.append(Moved(id=node_id, to=to))


def _redirected(file: NodeFile, node: Node, edge_type: str, old: str, new: str | None) -> NodeFile:
    attrs = next((edge.attrs for edge in file.edges if edge.key == (edge_type, old)), ())
    file = file.without_edges(lambda edge: edge.key == (edge_type, old))
    file = file.with_fields({actors.DROPPED: _noted(node, edge_type, [Moved(id=old, to=new)])})
    held = node.targets(edge_type, *(_VERDICTS if edge_type == "review-requested" else ()))
    return file if new is None or new in held else file.with_edge(Edge(edge_type, new, attrs))


def _dropped(node: Node, edge_type: str) -> list[str]:
    """Return the targets of the edges of one type that an earlier offboarding dropped from a node."""
    entries = (entry.split() for entry in node.items(actors.DROPPED) if _DROPPED_EDGE.fullmatch(entry))
    return [to for kind, to in entries if kind == edge_type]


def _noted(node: Node, edge_type: str, moves: list[Moved]) -> str | None:
    """Return the node's note of dropped edges once its edges to these targets have moved, or None for no note."""
    heirs = dict.fromkeys(node.items(actors.DROPPED)) | {f"{edge_type} {moved.id}": moved.to for moved in moves}
    return ", ".join(entry for entry, heir in heirs.items() if heir is None and _DROPPED_EDGE.fullmatch(entry)) or None
