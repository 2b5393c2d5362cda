"""Build the queue's items, each with a suggestion and a reason, and the view tree that shows them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from loreboard.errors import some
from loreboard.graph import lifecycle
from loreboard.graph.graph import GraphView
from loreboard.graph.lenses.display import Items
from loreboard.graph.lenses.fields import Fields
from loreboard.graph.people.actors import actor_for
from loreboard.graph.queue import dependencies
from loreboard.graph.queue.facts import day_of
from loreboard.graph.queue.ranking import BUILT_IN, SUGGESTIONS, Ranking, plain
from loreboard.model.header import clip
from loreboard.model.lease import Lease, iso_time
from loreboard.model.node import Node
from loreboard.model.viewtree import Component

SIGNALS_ERROR = "queue_signals_error"

Item = dict[str, Any]

_NAMED = 3
_WOKE_DAYS = 7
_AS_IN_A_LENS = ("kind", "id", "type", "title", "label", "summary", "status", "tone", "project")
_RANKED = ("score", "suggest", "why")


def items_at(graph: GraphView, ranking: Ranking, places: list[int]) -> list[Item]:
    blockers = ranking.blockers_at(places)
    columns = places, ranking.nodes[places], ranking.scores[places].tolist(), ranking.signals_at(places)
    items = []
    for place, node, score, signals in zip(*columns, strict=True):
        suggest = SUGGESTIONS[ranking.suggestions[place]]
        item = _item(graph, node, score, signals, sorted(blockers.get(place, ())), suggest, ranking.today)
        waits = _waits(graph, ranking, node, ranking.rows[place]) if ranking.unready[place] else ()
        item["why"] = "; ".join(filter(None, [*waits, item["why"]])) or f"open {node.type} with nothing pressing"
        items.append(item)
    return items


def note_leases(graph: GraphView, items: list[Item], leases: Mapping[str, Lease]) -> None:
    for item in items:
        if lease := leases.get(item["id"]):
            name = actor_for(graph, lease.person, "").name
            item.update(lease_state=lease.state, lease_by=lease.person, lease_by_name=name)
            item.update(lease_session=lease.session or None, lease_expires_at=iso_time(lease.expires))


def _item(
    graph: GraphView, node: Node, score: float, signals: Item, blockers: list[str], suggest: str, today: float
) -> Item:
    findings = [finding.id for finding in lifecycle.open_findings(graph, node.id)]
    clauses = [
        *([_approval(node)] if suggest == "approve" else _priority(node)),
        *_dependencies(graph, node, signals, blockers),
        *_timing(node, signals),
        *_notes(node, signals, findings, today),
    ]
    item: Item = {
        "id": node.id,
        "title": node.title,
        "type": node.type,
        "status": node.status or None,
        "project": node.project or None,
        "priority": node.text("priority") or None,
        "score": plain(score),
        "signals": signals,
        "suggest": suggest,
        "why": "; ".join(clauses),
    }
    if blockers:
        item["blocked_by"] = blockers
    if findings:
        item["findings"] = findings
    return item


def _waits(graph: GraphView, ranking: Ranking, node: Node, row: int) -> list[str]:
    readiness = ranking.readiness
    stopped, children = readiness.stopped_parents(row), readiness.open_children(row)
    return dependencies.waits(graph, node, is_elsewhere=readiness.elsewhere[row], stopped=stopped, children=children)


def _approval(node: Node) -> str:
    if node.type == "workflow-run":
        return "a step waits for a person's approval"
    return f"proposed {node.type}, inert until someone other than its author activates it"


def _priority(node: Node) -> Iterator[str]:
    if priority := node.text("priority"):
        source = f"set by {clip(node.text('priority_by'), 100)}" if node.text("priority_by") else "source unknown"
        yield f"priority {clip(priority, 40)} ({source})"


def _dependencies(graph: GraphView, node: Node, signals: Mapping[str, Any], blockers: list[str]) -> Iterator[str]:
    if blockers:
        yield f"blocked by {some(blockers, _NAMED)}"
    if signals["front"]:
        yield f"you worked on it {_many(signals['front'], 'time')} this week"
    if signals["blocking"]:
        waiting = (graph.nodes[to] for to in node.targets("blocks") if to in graph.nodes)
        resolve = graph.projects.resolve
        stamps = {one.project for one in waiting if one.project and lifecycle.is_live(graph, one)}
        others = sorted(stamp for stamp in stamps if resolve(stamp) != resolve(node.project))
        elsewhere = f", with work in {some(others, _NAMED)}" if others else ""
        yield f"blocks {_many(signals['blocking'], 'live node')}{elsewhere}"


def _timing(node: Node, signals: Mapping[str, Any]) -> Iterator[str]:
    if (days := signals.get("needed_by_days")) is not None:
        # A deadline falls at 00:00 UTC, so all through its own day the count is already -1.
        late = f"{_many(-days - 1, 'day')} overdue" if days < -1 else "today"
        yield f"needed by {clip(node.text('needed_by'), 40)}" + (f" ({late})" if days < 0 else "")
    if signals["heat"]:
        yield f"recent activity on or near it (heat {signals['heat']})"
    if signals["age_days"]:
        yield f"{_many(signals['age_days'], 'day')} old"


def _notes(node: Node, signals: Mapping[str, Any], findings: list[str], today: float) -> Iterator[str]:
    if signals["staleness"]:
        yield f"{signals['staleness']:.0%} of its edges lead to missing or superseded nodes"
    if node.type == "capture-pending":
        yield "captured text that waits to be sorted"
    if 0 <= today - day_of(node.text("wake")) < _WOKE_DAYS:
        yield f"woke on {node.text('wake')}"
    if findings:
        yield f"see {some(findings, _NAMED)}"
    for name, value in signals.items():
        if name == SIGNALS_ERROR:
            yield "its type's queueSignals failed"
        elif name not in BUILT_IN and value:
            yield f"{clip(name.replace('_', ' '), 64)} {value:+g}"


def _many(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)


def view_tree(fields: Fields, nodes: Sequence[Node], items: Sequence[Item], count: int, project: str) -> Component:
    children = [
        {key: shown[key] for key in _AS_IN_A_LENS} | {key: item[key] for key in _RANKED}
        for shown, item in zip(map(Items(fields, "").of, nodes), items, strict=True)
    ]
    return {
        "kind": "view",
        "as": "list",
        "title": f"Queue for {project}" if project else "Queue",
        "lens_id": None,
        "params": {"project": project} if project else {},
        "count": count,
        "children": [{"kind": "list", "children": children}],
    }
