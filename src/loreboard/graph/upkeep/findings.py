"""File and resolve the server's own findings. An id is derived from the fault, so each is filed once."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from loreboard import limits
from loreboard.graph.lifecycle import is_live
from loreboard.graph.people.questions import Route, route, routed_edges
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.edits import put_node, set_status
from loreboard.graph.writes.staging import revision
from loreboard.graph.writes.validation import edges_that_fit
from loreboard.model.api.nodes import PutNode, SetStatus
from loreboard.model.header import clip
from loreboard.model.node import SLUG, Actor, Node, kebab
from loreboard.model.nodefile import NodeFile

GARDENER = Actor(None, "Loreboard gardener", "", "gardener")

_CHECK = re.compile(r"find-(stale-anchors|cold-work|inert-gate|unedged-gate|resolved-open|alias|assumption)-")
_MAX_LINKS = 12


class Fault(NamedTuple):
    check: str
    # What makes it this fault and no other of its check.
    key: str
    # The nodes it is about, its subject first.
    about: Sequence[str]
    title: str
    advice: str

    @property
    def finding_id(self) -> str:
        exact = f"find-{self.check}-{self.key}"
        plain = kebab(exact).rstrip("-")
        if plain == exact and len(exact) <= limits.ID_CHARS:
            return exact
        return f"{plain[: limits.ID_CHARS - 9].rstrip('-')}-{hashlib.sha256(exact.encode()).hexdigest()[:8]}"


def check_of(node: Node) -> str | None:
    """Return the check that filed a finding, or None if the server did not file it."""
    named = _CHECK.match(node.id) if node.type == "finding" else None
    return named[1] if named and (node.text("check") or node.text("authored_via") == "gardener") else None


def is_due(stored: Node | None) -> bool:
    """Return whether a fault needs filing. A finding closed with any status but resolved stays closed."""
    return stored is None or (stored.status == "resolved" and check_of(stored) is not None)


def file_finding(draft: Draft, fault: Fault, *, to: str | None = None, **extra: str) -> bool:
    """File or reopen the fault's finding, for the person `to` or else a steward. Return False if it is there."""
    finding_id = fault.finding_id
    stored = draft.nodes.get(finding_id)
    if not is_due(stored):
        return False
    about = [node_id for node_id in dict.fromkeys(fault.about) if SLUG.fullmatch(node_id)][:_MAX_LINKS]
    fields = {
        "id": finding_id,
        "type": "finding",
        "project": draft.nodes[fault.about[0]].project,
        "title": clip(fault.title, 200),
        "summary": clip(fault.advice, limits.SUMMARY_CHARS),
        "status": "open",
        "check": fault.check,
        "date": draft.today.isoformat(),
        **extra,
    }
    edges = routed_edges("relates-to", about, Route(to, fault.about[0]) if to else route(draft, about))
    # People may have added notes, fields and edges to the earlier finding.
    earlier = draft.file(finding_id) if stored else NodeFile.compose({})
    added = [edge for edge in earlier.edges if edge.type not in ("relates-to", "routed-to")]
    file = NodeFile.compose_given(earlier.fields | fields, earlier.body)
    text = file.with_edges(edges_that_fit([*edges, *added])).text
    request = PutNode(node=text, if_exists="update", revision=revision(earlier) if stored else "")
    put_node(draft, request, edited=earlier.text)
    return True


def resolve_finding(draft: Draft, finding_id: str) -> bool:
    """Resolve a finding. Return False if someone has just closed it."""
    if not is_live(draft, draft.nodes[finding_id]):
        return False
    set_status(draft, SetStatus(id=finding_id, status="resolved"))
    return True
