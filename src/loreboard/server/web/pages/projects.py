"""The projects, and a page for each: its rules, current decisions, open work and recent changes."""

from functools import partial
from typing import Any

from starlette.responses import Response

from loreboard.model.api.listing import LIST_NODES, Listed
from loreboard.server.web.routing import Paged, Pages, Visit, fetched, paged
from loreboard.services.nodes import projects

PROJECT_ROWS = 50
ROWS = 10
CHANGE_ROWS = 8

page = Pages()


@page("/projects")
def index(visit: Visit) -> Response:
    rows = paged(visit, "page", projects.overview(visit.core), PROJECT_ROWS)
    return visit.show("projects/index", section="Projects", projects=rows)


@page("/projects/{name:path}", like=LIST_NODES)
def project(visit: Visit) -> Response:
    name = projects.known_name(visit.core, visit["name"])
    return visit.show(
        "projects/project",
        section="Projects",
        name=name,
        # Agents here are told the rules of the whole team too.
        rules=_listed(visit, "rules", project=name, type="norm", scope="project"),
        decisions=_listed(visit, "decisions", project=name, type="decision"),
        work=_listed(visit, "work", project=name, work=True, sort="priority"),
        changes=projects.changes(visit.core, visit.actor, name, CHANGE_ROWS),
    )


def _listed(visit: Visit, key: str, **filters: Any) -> Paged[Listed]:
    reply, shown = fetched(visit, key, ROWS, partial(visit.call, LIST_NODES, **filters), lambda found: found.total)
    return Paged(reply.nodes, shown.total, shown.start, shown.previous, shown.next)
