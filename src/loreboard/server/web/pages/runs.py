"""Workflows, their runs, and the steps of one run."""

import json
from functools import partial
from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from loreboard.graph.workflows.definition import STEPS, Step
from loreboard.graph.workflows.record import LIVE
from loreboard.model.api.runs import GET_RUN, READ_JOURNAL, RunReply
from loreboard.server.web.diagram import Box, Link, draw_diagram
from loreboard.server.web.routing import Pages, Visit, paged
from loreboard.services.workflows import views

ROWS = 20
# How much of one result or log is shown. The journal's route has the rest.
SHOWN_CHARS = 4000

_TONES = {"succeeded": "positive", "failed": "danger", "claimed": "active", "ready": "queued"}
_APPROVAL_WORDS = {"ready": "needs approval", "succeeded": "approved", "failed": "rejected"}

page = Pages()


@page("/runs")
def runs(visit: Visit) -> Response:
    found = views.listing(visit.core, visit["workflow"])
    workflows = paged(visit, "workflows", found.workflows, ROWS)
    return visit.show(
        "runs/runs",
        section="Runs",
        only=visit["workflow"],
        workflows=workflows,
        described=[views.workflow(visit.core, node) for node in workflows.rows],
        live=paged(visit, "live", found.live, ROWS),
        finished=paged(visit, "finished", found.finished, ROWS),
        name=partial(views.name, visit.core),
    )


@page("/runs/{id}")
def run(visit: Visit) -> Response:
    reply = visit.call(GET_RUN, id=visit["id"])
    plan = {step.id: step for step in views.planned_steps(visit.core, reply)}
    steps = _steps(reply)
    return visit.show(
        "runs/run",
        section="Runs",
        run=reply,
        is_live=reply.status in LIVE,
        steps=steps,
        plan=plan,
        diagram=_diagram(steps, plan) if plan else None,
        journal=visit.call(READ_JOURNAL, id=reply.run_id, after=visit["after"] or 0),
        is_later_page=bool(visit["after"]),
        name=partial(views.name, visit.core),
        as_text=_as_text,
        shown_chars=SHOWN_CHARS,
    )


def _steps(reply: RunReply) -> dict[str, dict[str, Any]]:
    stored = reply.state["steps"]
    if reply.timestamps is None:
        # Another engine's record may have any shape, so only the statuses are read.
        pairs = list(stored.items())[:STEPS] if isinstance(stored, dict) else []
        stored = {key: {"status": str(one.get("status", "") if isinstance(one, dict) else one)} for key, one in pairs}
    return {key: step | _look(step) for key, step in stored.items()}


def _look(step: dict[str, Any]) -> dict[str, str]:
    status = step["status"]
    if step.get("kind") != "approval":
        return {"words": "running" if status == "claimed" else status, "tone": _TONES.get(status, "")}
    return {"words": _APPROVAL_WORDS.get(status, status), "tone": (_TONES | {"ready": "warning"}).get(status, "")}


def _diagram(steps: dict[str, dict[str, Any]], plan: dict[str, Step]) -> Markup:
    boxes = [Box(key, key, step["words"], tone=step["tone"]) for key, step in steps.items()]
    links = [Link(need, step.id, dashed=bool(step.when)) for step in plan.values() for need in step.needs]
    return draw_diagram(boxes, links, label="The steps, each after those it needs")


def _as_text(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    # Indenting is slow, and would spend the room on white space.
    if len(text) > SHOWN_CHARS:
        return f"{text[:SHOWN_CHARS]}…"
    return json.dumps(value, ensure_ascii=False, indent=2) if len(text) > 80 else text
