from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import event, func, select

from loreboard.errors import LoreError
from loreboard.services.queue import activity
from loreboard.store.activity import activity as table
from tests.support import node, put, read
from tests.support.clocked_home import DAY, Home, by_id, person
from tests.support.servers import ThreadServer


@pytest.fixture
def core(home):
    with Home(home) as opened:
        opened.store(node("task-a"), node("task-b"))
        yield opened


def work(core, viewer="ann"):
    signals = core.items(viewer)["task-a"]["signals"]
    return signals["heat"], signals["front"]


def stored_rows(core):
    with core.database.reading() as connection:
        return connection.execute(select(func.count()).select_from(table)).scalar()


def test_a_read_counts_once_here_at_once_and_elsewhere_after_the_flush(core, home):
    with Home(home) as other:
        for turn in (1, 2):
            core.get_node("task-a")
            assert (work(core), work(other)) == ((turn, 0), (turn - 1, 0))
            activity.flush(core)
            assert work(core) == work(other) == (turn, 0)
        other.get_node("task-a")
        activity.flush(other)
        other.store(node("task-a", title="New"), actor=person("ann"))
        assert work(core) == work(other) == (4, 1)
    assert stored_rows(core) == 1


def test_activity_outlives_a_restart(home):
    with ThreadServer(home) as server:
        put(server, node("task-a"))
        read(server, "task-a")
    with ThreadServer(home, server.token) as server:
        signals = by_id(server.get("/v1/queue"))["task-a"]["signals"]
    assert (signals["heat"], signals["front"]) == (2, 1)


def test_own_work_is_on_the_front_of_that_person_alone(core):
    activity.record(core, person("ann"), "task-a", own_work=True)
    for _ in range(2):
        assert (work(core), work(core, "bo")) == ((1, 1), (1, 0))
        activity.flush(core)


def test_imports_the_gardener_and_commands_do_nobodys_work(core):
    for via in ("gardener", "cli"):
        core.store(node("task-a", title=via), actor=person("ann", via))
        activity.record(core, person("ann", via), "task-a")
    activity.record(core, person("ann"), "task-missing")
    assert work(core) == (0, 0)
    assert activity.active_nodes(core, 14) == set()


def test_work_warms_for_a_week_is_active_for_two_and_is_then_dropped(core):
    core.get_node("task-a")
    core.store(node("task-b", "relates-to task-a"), actor=person("ann"))
    assert activity.active_nodes(core, 14) == {"task-a", "task-b"}
    activity.flush(core)
    core.time += 7 * DAY
    assert work(core) == (2, 0)
    core.time += 3600
    assert work(core) == (0, 0)
    assert activity.active_nodes(core, 14) == {"task-a", "task-b"}
    core.time += 7 * DAY
    assert activity.active_nodes(core, 14) == set()
    core.get_node("task-b")
    activity.flush(core)
    assert stored_rows(core) == 1


def test_reads_go_on_while_a_flush_waits_for_a_writer(core):
    core.get_node("task-a")
    with ThreadPoolExecutor(2) as pool:
        with core.database.writing():
            flushing = pool.submit(activity.flush, core)
            with core.read():
                pool.submit(activity.record, core, person("ann"), "task-a").result(10)
            assert work(core) == (2, 0)
        flushing.result(10)
    assert work(core) == (2, 0)


@pytest.mark.parametrize("fails", [False, True])
def test_a_flush_in_progress_or_failed_neither_loses_nor_doubles_a_read(core, monkeypatch, fails):
    writing = core.database.writing

    @contextmanager
    def watched():
        with writing() as connection:
            yield connection
            assert work(core) == (1, 0)
            if fails:
                raise LoreError("the disk is full")
        assert work(core) == (1, 0)

    core.get_node("task-a")
    with monkeypatch.context() as patch:
        patch.setattr(core.database, "writing", watched)
        if fails:
            with pytest.raises(LoreError):
                activity.flush(core)
        else:
            activity.flush(core)
    core.get_node("task-a")
    assert work(core) == (2, 0)
    activity.flush(core)
    assert work(core) == (2, 0)


def test_a_flush_with_nothing_to_store_leaves_the_database_alone(core):
    core.queue()
    statements = []
    with core.database.reading() as connection:
        event.listen(connection.engine, "before_cursor_execute", lambda *call: statements.append(call))
    activity.flush(core)
    assert statements == []
    core.get_node("task-a")
    activity.flush(core)
    assert statements
