"""A node's page, its history, and the editor."""

from urllib.parse import quote

from starlette.responses import Response

from loreboard.errors import Invalid, NotFound
from loreboard.model.api.browsing import LIST_EDITIONS, PREVIEW_NODE, STARTERS, VIEW_NODE, Lineage
from loreboard.model.api.drift import LIST_DRIFT
from loreboard.model.api.redactions import REDACT
from loreboard.model.api.search import NodeSummary
from loreboard.model.api.tokens import ME
from loreboard.model.problems import quoted
from loreboard.server.web.diagram import Box, Link, draw_diagram
from loreboard.server.web.diffs import diff
from loreboard.server.web.routing import Pages, Visit
from loreboard.services.code.drift import assumed_by

_TONES = {"task": "active", "decision": "queued", "norm": "positive", "question": "warning", "issue": "danger"}

page = Pages()


@page("/nodes/{id}")
def node(visit: Visit) -> Response:
    view = visit.call(VIEW_NODE, id=visit["id"], edges=visit["edges"], skip=visit["skip"] or None)
    drawing = _drawn(view.lineage, view.node.id) if view.lineage.edges else None
    drift = visit.call(LIST_DRIFT, id=view.node.id).nodes
    assumed = assumed_by(visit.core, view.node.id)
    return visit.show(
        "nodes/node", view=view, drift=drift, assumed=assumed, node=view.node, drawing=drawing, listed=visit["edges"]
    )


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
    return visit.show("nodes/history", node=past.node, past=past, diffs=diffs, is_admin=visit.call(ME).is_admin)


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
    starters, kind = visit.call(STARTERS).by_type, visit["type"] or "decision"
    if kind not in starters:
        raise NotFound(f"there is no node type {quoted(kind)} to write; the types are {', '.join(starters)}")
    preview = visit.call(PREVIEW_NODE, text=starters[kind].text)
    return visit.show("nodes/new", starters=starters, kind=kind, preview=preview, project=visit["project"])


@page("/editor/preview", "POST")
def preview(visit: Visit) -> Response:
    return visit.show("nodes/preview", preview=visit.call(PREVIEW_NODE, **visit.body))


@page("/nodes/{id}/conflict", "POST")
def conflict(visit: Visit) -> Response:
    """Show what has changed since `base`, the text that an edit started from."""
    base = visit.body.get("base")
    if not isinstance(base, str):
        raise Invalid("base: send the text that the edit started from")
    current = visit.call(LIST_EDITIONS, id=visit["id"], limit=1).editions[0]
    return visit.show("nodes/conflict", current=current, lines=diff(base, current.text))
