"""Set what a decision assumes, follow what its card says of that, and keep its one finding in step."""

from collections.abc import Mapping
from typing import Any

from loreboard import limits
from loreboard.errors import Conflict, Invalid
from loreboard.graph.graph import GraphView
from loreboard.graph.lifecycle import is_live
from loreboard.graph.people.actors import author_of
from loreboard.graph.upkeep import findings
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.edits import unchanged
from loreboard.graph.writes.staging import stage
from loreboard.model.api.nodes import Assumed, Written
from loreboard.model.assumption import CHECK, CONFIRMED_AT, FIELDS, Assumption, Reading
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted

# A value that has turned false this often is flapping. Its finding then stays open until it has held for a while,
# so that the history does not gain two commits for each flap.
FLAPS = 3
CALM_SECONDS = 3600

Record = Mapping[str, Any]

# `breach` is None unless the value was false when last known. Then it is the node's confirmation as of the turn,
# so that a later one shows without comparing two machines' clocks.
_UNREAD: Record = {"breach": None, "breaches": 0, "recovered": 0, "has_finding": False}


def with_assumption(file: NodeFile, assumed: Assumption) -> NodeFile:
    refuse_credentials(" ".join(assumed))
    if file.get("type").lower() != "decision":
        raise Invalid(f"only a decision can assume a card's value; this node's type is {quoted(file.get('type'))}")
    changed = file.with_fields(assumed.header() | {CONFIRMED_AT: None})
    if Assumption.of(Node.of(changed)) != assumed:
        raise Invalid(f"a header cannot hold the names {quoted(assumed.card)} and {quoted(assumed.value)}; rename them")
    if len(changed.header.encode()) > max(limits.HEADER_BYTES, len(file.header.encode())):
        raise Invalid(f"with this assumption the header of {file.get('id')} would pass {limits.HEADER_BYTES} bytes")
    return changed


def assume(draft: Draft, node_id: str, assumed: Assumption) -> Written:
    file = with_assumption(draft.file(node_id), assumed)
    if not is_live(draft, draft.nodes[node_id]):
        raise Conflict(f"{node_id} is no longer in force, so it would not notice; name the decision that is")
    return stage(draft, file, summary=f"Set what {node_id} assumes")


def drop(draft: Draft, node_id: str) -> Written:
    stored = draft.file(node_id)
    if Assumption.of(draft.nodes[node_id]) is None:
        return unchanged(stored)
    close_finding(draft, node_id)
    return stage(
        draft, stored.with_fields(dict.fromkeys([*FIELDS, CONFIRMED_AT])), summary=f"Drop what {node_id} assumes"
    )


def noticing(graph: GraphView, node: Node) -> Assumption | None:
    """Return what a node assumes, while it is in force."""
    assumed = Assumption.of(node)
    return assumed if assumed and is_live(graph, node) else None


def followed(node: Node, assumed: Assumption, old: Record | None, reading: Reading, now: float) -> dict[str, Any]:
    """Return a decision's record after a reading. An unknown one neither starts a breach nor ends it."""
    try:
        refuse_credentials(reading.detail)
    except Invalid:
        # A card may hold what no node or digest may.
        reading = reading._replace(detail="")
    record = {**(old if old and _is_of(old, assumed) else _UNREAD), **reading._asdict()}
    if record["breach"] is None and now - record["recovered"] >= CALM_SECONDS:
        record["breaches"] = 0
    if reading.holds is False and record["breach"] is None:
        record |= {"breach": node.text(CONFIRMED_AT), "breaches": record["breaches"] + 1}
    elif reading.holds and record["breach"] is not None:
        record |= {"breach": None, "recovered": now}
    if record["breach"] is not None:
        record["has_finding"] = not _is_accepted(node, record)
    else:
        record["has_finding"] &= record["breaches"] >= FLAPS
    return record | {"id": node.id, "of": list(assumed[:3])}


def judged(node: Node, assumed: Assumption, record: Record | None, generation: int) -> Assumed:
    """Return an assumption's state. `generation` is that of the process which runs the boards, or 0 if none does."""
    if not generation:
        state, detail = "unknown", "no server is running the boards"
    elif not (record and record["generation"] == generation and _is_of(record, assumed)):
        state, detail = "unknown", "its card has not been read yet"
    elif record["holds"] is False:
        state, detail = "accepted" if _is_accepted(node, record) else "broken", record["detail"]
    else:
        state, detail = "holds" if record["holds"] else "unknown", record["detail"]
    return Assumed(**assumed._replace(text=assumed.words)._asdict(), state=state, detail=detail)


def _is_of(record: Record, assumed: Assumption) -> bool:
    return bool(record["of"] == list(assumed[:3]))


def _is_accepted(node: Node, record: Record) -> bool:
    return bool(node.text(CONFIRMED_AT) > record["breach"])


def open_finding(draft: Draft, node_id: str, figure: str) -> None:
    """File or reopen a decision's finding, for its author."""
    node = draft.nodes[node_id]
    assumed = noticing(draft, node)
    if assumed is None:
        return
    evidence = f" ({figure})" if figure else ""
    advice = (
        f"{node_id} rests on this, and its card said otherwise at {draft.now:%H:%M UTC on %Y-%m-%d}{evidence}. "
        "Confirm the decision if it still holds; else supersede or retract it."
    )
    title = f"An assumption turned false: {assumed.words}"
    findings.file_finding(draft, _fault(node_id, title, advice), to=author_of(draft.base, node))


def close_finding(draft: Draft, node_id: str) -> None:
    finding_id = _fault(node_id).finding_id
    if finding_id in draft.nodes:
        findings.resolve_finding(draft, finding_id)


def _fault(node_id: str, title: str = "", advice: str = "") -> findings.Fault:
    return findings.Fault(CHECK, node_id, [node_id], title, advice)
