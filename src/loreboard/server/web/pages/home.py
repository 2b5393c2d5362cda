"""Home: what waits for the viewer, the queue, and what has changed."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

from starlette.responses import Response

from loreboard.model.api.agent_writes import AGENT_WRITES
from loreboard.model.api.drift import LIST_DRIFT
from loreboard.model.api.queue import QUEUE
from loreboard.server.web.routing import Paged, Pages, Visit, fetched, paged
from loreboard.services.history import agent_writes
from loreboard.services.queue import inbox

QUEUE_ROWS = 15
WAITING_ROWS = 3
WRITE_ROWS = 5
CHANGE_ROWS = 8

# These node types have panels of their own.
_APART = "question,finding,capture-pending,schema,workflow"
_COUNT = attrgetter("count")

page = Pages()


@page("/", like=QUEUE)
def home(visit: Visit) -> Response:
    core, project, mine = visit.core, visit["project"], visit["whose"] == "mine"
    filters = {"project": project, "assignee": "me" if mine else "", "exclude_type": _APART}
    queue, work = fetched(visit, "page", QUEUE_ROWS, partial(visit.call, QUEUE, **filters), _COUNT)
    by_agents, written = fetched(visit, "writes", WRITE_ROWS, partial(visit.call, AGENT_WRITES), _COUNT)
    routed = {
        name: paged(visit, name, getattr(queue, name), WAITING_ROWS)
        for name in ("questions", "reviews", "pending", "findings")
    }
    proposed = paged(visit, "proposals", inbox.proposed(core), WAITING_ROWS)
    ready = paged(visit, "steps", inbox.approvals(core), WAITING_ROWS)
    asked = paged(visit, "asked", inbox.asked(core, visit.actor), WAITING_ROWS)
    ending = paged(visit, "ending", inbox.ending_claims(core, visit.actor, project), WAITING_ROWS)
    # Reviewing, retracting or restoring these is refused once they have changed.
    guarded = [entry.id for entry in routed["reviews"].rows] + [one.id for one in by_agents.writes]
    outline = inbox.outline(core)
    return visit.show(
        "home/page",
        section="Home",
        outline=outline,
        project=project,
        projects=sorted({*outline.projects, project} - {""}),
        mine=mine,
        queue=queue,
        work=work,
        assigned=inbox.assigned(core, visit.actor, (item.id for item in queue.items)),
        asked=_filled(asked, partial(inbox.own_question, core)),
        ending=ending,
        by_agents=by_agents,
        written=written,
        changes=agent_writes.latest(core, CHANGE_ROWS),
        readings={node_id: inbox.read(core, node_id) for node_id in guarded},
        proposals=_filled(proposed, partial(inbox.proposal, core, visit.actor)),
        steps=_filled(ready, partial(inbox.step, core)),
        drift=paged(visit, "drift", visit.call(LIST_DRIFT, project=project).nodes, WAITING_ROWS),
        **routed,
    )


def _filled(shown: Paged[Any], read: Callable[[Any], object]) -> Paged[object]:
    return Paged([read(row) for row in shown.rows], shown.total, shown.start, shown.previous, shown.next)
