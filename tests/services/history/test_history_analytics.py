"""Analytics, on homes whose clock the test sets."""

from datetime import datetime

import pytest

from loreboard.model.api.history import ANALYTICS
from loreboard.model.api.leases import SET_STATUS
from loreboard.model.api.nodes import ADD_EDGE, PUT_NODES, REMOVE_EDGE
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.dispatch import perform
from loreboard.services.imports import node_files
from loreboard.settings import Settings
from loreboard.store.files.node_files import read_source
from tests.support import failure, node, put, write_graph


@pytest.fixture
def core(home):
    with Core(Settings(home=home)) as opened:
        yield opened


def on(core, day, operation, **fields):
    core.clock = datetime.fromisoformat(f"{day}T00:00Z").timestamp
    return perform(core, Actor("person-bo", "Bo", "", "rest"), operation, fields).model_dump()


def weeks(report):
    return [(one["week"], one["created"], one["completed"], one["backlog"]) for one in report["weekly"]]


def test_completion_is_dated_by_the_change_that_last_made_a_node_terminal(core):
    on(core, "2026-12-01", PUT_NODES, nodes=[node("inc-a", body="status: closed"), node("inc-b"), node("task-old")])
    on(core, "2026-12-02", SET_STATUS, id="inc-b", status="closed")
    on(core, "2026-12-21", SET_STATUS, id="inc-b", status="open")
    assert on(core, "2026-12-22", ANALYTICS)["wip"]["open"] == 3
    on(core, "2026-12-27", SET_STATUS, id="inc-a", status="resolved")
    on(core, "2027-01-03", SET_STATUS, id="inc-b", status="closed")
    on(core, "2027-01-04", SET_STATUS, id="inc-a", status="closed")
    on(core, "2027-01-04", PUT_NODES, nodes=[node("task-new", project="dock"), node("dec-no-work")])
    report = on(core, "2027-01-05", ANALYTICS, weeks=3, top=1)
    assert weeks(report) == [("2026-W52", 0, 1, 2), ("2026-W53", 0, 1, 1), ("2027-W01", 1, 0, 2)]
    assert report["window"] == {"weeks": 3, "fromWeek": "2026-W52", "toWeek": "2027-W01", "now": "2027-01-05T00:00:00Z"}
    assert report["totals"] == {"created": 1, "completed": 2, "net": -1}
    assert report["throughput"] == {"perWeek": 0.67}
    assert report["cycleTimeDays"] == {"count": 2, "median": 29.5, "p90": 32.3}
    assert report["wip"] == {"open": 2, "aging": 1, "agingDays": 30, "byType": {"task": 2}}
    assert [(one["id"], one["status"], one["ageDays"]) for one in report["bottlenecks"]] == [("task-old", "open", 35)]
    assert on(core, "2027-01-05", ANALYTICS, project="dock")["coverage"]["nodesConsidered"] == 1
    assert on(core, "2027-01-05", ANALYTICS, type="decision, task")["wip"]["byType"] == {"decision": 1, "task": 2}


def test_an_edge_completes_work_from_when_it_was_made_and_while_it_counts(core):
    on(core, "2026-03-02", PUT_NODES, nodes=[node("task-a"), node("dec-a", "mentions task-a")])
    on(core, "2026-03-09", ADD_EDGE, id="dec-a", type="resolves", to="task-a")
    on(core, "2026-03-16", SET_STATUS, id="dec-a", status="active")
    report = on(core, "2026-03-16", ANALYTICS, weeks=2)
    assert weeks(report) == [("2026-W11", 0, 1, 0), ("2026-W12", 0, 0, 0)]
    assert report["coverage"]["fromResolutionEdge"] == 1
    on(core, "2026-03-17", PUT_NODES, nodes=[node("dec-b", "supersedes dec-a")])
    assert on(core, "2026-03-17", ANALYTICS)["wip"]["open"] == 1
    on(core, "2026-03-18", REMOVE_EDGE, id="dec-b", type="supersedes", to="dec-a")
    assert on(core, "2026-03-18", ANALYTICS)["wip"]["open"] == 0


def test_an_imported_graph_keeps_its_own_dates(core, tmp_path):
    folder = write_graph(
        tmp_path / "graph",
        node("task-resolved", status="done", date="2026-03-02"),
        node("dec-how", "resolves task-resolved", date="2026-03-10"),
        node("task-dropped", status="abandoned", date="2026-03-03"),
        node("task-later", status="open", date="2026-03-04").replace("\n", "\r\n"),
        node("task-undated", date=None),
    )
    core.clock = datetime.fromisoformat("2026-03-17T00:00Z").timestamp
    node_files.import_files(core, folder, node_files.load(read_source(folder)), update=False, force=False)
    on(core, "2026-03-18", SET_STATUS, id="task-later", status="abandoned")
    on(core, "2026-03-18", ADD_EDGE, id="task-dropped", type="mentions", to="dec-how")
    report = on(core, "2026-03-19", ANALYTICS, weeks=3)
    assert weeks(report) == [("2026-W10", 3, 1, 2), ("2026-W11", 0, 1, 1), ("2026-W12", 1, 1, 1)]
    assert report["cycleTimeDays"] == {"count": 2, "median": 11, "p90": 13.4}
    assert report["coverage"] == {
        "nodesConsidered": 4,
        "completedInWindow": 3,
        "fromGitTransition": 1,
        "fromFallback": 1,
        "fromResolutionEdge": 1,
        "hasTimestamps": True,
    }


def test_the_route_gives_every_part_for_no_work_and_refuses_nonsense(server):
    report = server.get("/v1/analytics?project=nowhere&type=&weeks=&top=&aging=")
    assert len(report["weekly"]) == 12
    assert report["cycleTimeDays"] == {"count": 0, "median": None, "p90": None}
    assert "nowhere" in report["project_warning"]
    put(server, node("task-first"))
    assert server.get("/v1/analytics")["bottlenecks"][0]["ageDays"] == 0
    for query in ("weeks=0", "weeks=99999", "top=x", "aging=-1", "type=tsak"):
        assert failure(server.request("GET", f"/v1/analytics?{query}"))[0] == 422
