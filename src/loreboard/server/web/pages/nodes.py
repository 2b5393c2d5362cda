"""A node's page, its history, and the editor."""

from dataclasses import replace
from typing import Any
from urllib.parse import quote

from starlette.responses import Response

from loreboard.errors import NotFound
from loreboard.model.api.browsing import (
    FIND_TARGETS,
    LIST_EDITIONS,
    PREVIEW_NODE,
    STARTERS,
    VIEW_NODE,
    Lineage,
    NodeView,
)
from loreboard.model.api.comments import LIST_COMMENTS, Comment
from loreboard.model.api.drift import LIST_DRIFT
from loreboard.model.api.merges import MERGE_NODE
from loreboard.model.api.redactions import REDACT
from loreboard.model.api.search import SEARCH_FILTERS, NodeSummary
from loreboard.model.api.tokens import ME
from loreboard.model.problems import quoted
from loreboard.server.web.diagram import Box, Link, draw_diagram
from loreboard.server.web.diffs import diff
from loreboard.server.web.merges import merge_reply
from loreboard.server.web.routing import Paged, Pages, Visit, paged
from loreboard.services.code.drift import assumed_by
from loreboard.services.queue import inbox

COMMENT_ROWS = 10

_TONES = {"task": "active", "decision": "queued", "norm": "positive", "question": "warning", "issue": "danger"}

page = Pages()


@page("/nodes/{id}")
def node(visit: Visit) -> Response:
    view = visit.call(VIEW_NODE, id=visit["id"], edges=visit["edges"], skip=visit["skip"] or None)
    drawing = _drawn(view.lineage, view.node.id) if view.lineage.edges else None
    drift = visit.call(LIST_DRIFT, id=view.node.id).nodes
    return visit.show(
        "nodes/node",
        view=view,
        drift=drift,
        assumed=assumed_by(visit.core, view.node.id),
        node=view.node,
        drawing=drawing,
        listed=visit["edges"],
        comments=_comments(visit, view),
        **_for_offers(visit, view),
    )


def _comments(visit: Visit, view: NodeView) -> Paged[Comment]:
    """Return a page of the node's comments, newest first."""
    shown: Paged[Any] = paged(visit, "comments", range(view.comment_count)[::-1], COMMENT_ROWS)
    if not shown.rows:
        return shown
    found = visit.call(LIST_COMMENTS, id=view.node.id, offset=shown.rows[-1], limit=len(shown.rows))
    return replace(shown, rows=found.comments[::-1])


def _for_offers(visit: Visit, view: NodeView) -> dict[str, Any]:
    """Return what Home's forms need, for the acts that this node offers."""
    values: dict[str, Any] = {}
    if "triage" in view.offers:
        values["capturable_types"] = inbox.outline(visit.core).capturable_types
    if "review" in view.offers:
        values["reading"] = inbox.read(visit.core, view.node.id)
    if "approve" in view.offers:
        values |= inbox.proposal(visit.core, visit.actor, view.node.id)._asdict()
    return values


@page("/nodes/{id}/targets")
def targets(visit: Visit) -> Response:
    return visit.show("nodes/targets", targets=visit.call(FIND_TARGETS, id=visit["id"], q=visit["q"]))


def _drawn(lineage: Lineage, focus: str) -> str:
    boxes = [_box(one, is_focus=one.id == focus) for one in lineage.nodes]
    links = [Link(source, to, kind, dashed=kind in ("relates-to", "mentions")) for source, kind, to in lineage.edges]
    return draw_diagram(boxes, links, label="Lineage graph")


def _box(one: NodeSummary, *, is_focus: bool) -> Box:
    note = " · ".join(filter(None, [one.type, "superseded" if one.superseded_by else one.status]))
    tone = "" if one.superseded_by or one.retracted else _TONES.get(one.type, "")
    return Box(one.id, one.title, note, f"/nodes/{quote(one.id, safe='')}", tone, is_focus)


@page("/nodes/{id}/history")
def history(visit: Visit) -> Response:
    past = visit.call(LIST_EDITIONS, id=visit["id"], skip=visit["skip"] or None)
    diffs = [diff(edition.before or "", edition.text) for edition in past.editions]
    newest = visit.call(LIST_EDITIONS, id=visit["id"], limit=1) if past.skipped else past
    current, is_admin = newest.editions[0].revision, visit.call(ME).is_admin
    return visit.show("nodes/history", node=past.node, past=past, diffs=diffs, current=current, is_admin=is_admin)


@page("/nodes/{id}/redact", "POST", like=REDACT)
def redact(visit: Visit) -> Response:
    return visit.show("nodes/redacted", done=visit.call(REDACT, **{**visit.body, "id": visit["id"]}))


@page("/nodes/{id}/edit")
def edit(visit: Visit) -> Response:
    past = visit.call(LIST_EDITIONS, id=visit["id"], limit=1)
    current = past.editions[0]
    return visit.show(
        "nodes/edit", node=past.node, current=current, preview=visit.call(PREVIEW_NODE, text=current.text)
    )


@page("/new")
def new(visit: Visit) -> Response:
    starters, kind = visit.call(STARTERS, project=visit["project"]).by_type, visit["type"] or "decision"
    if kind not in starters:
        raise NotFound(f"there is no node type {quoted(kind)} to write; the types are {', '.join(starters)}")
    preview = visit.call(PREVIEW_NODE, text=starters[kind].text)
    projects = visit.call(SEARCH_FILTERS).projects
    return visit.show(
        "nodes/new", starters=starters, kind=kind, preview=preview, project=visit["project"], projects=projects
    )


@page("/editor/preview", "POST")
def preview(visit: Visit) -> Response:
    return visit.show("nodes/preview", preview=visit.call(PREVIEW_NODE, **visit.body))


@page("/nodes/{id}/merge", "POST")
def merge(visit: Visit) -> Response:
    return merge_reply(visit, visit.call(MERGE_NODE, **{**visit.body, "id": visit["id"]}))
