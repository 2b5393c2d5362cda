"""Resolving work more than once, and reopening it."""

import pytest

from tests.support import edges_of, edit, node, put, read, set_status
from tests.support.terminal import Terminal


def resolve(server, node_id, reason):
    return server.post(f"/v1/nodes/{node_id}/resolve", {"reason": reason})


def is_queued(server, node_id):
    return node_id in [item["id"] for item in server.get(f"/v1/queue?project={node_id}")["items"]]


@pytest.mark.parametrize(("node_id", "edge"), [("question-twice", "answers"), ("task-twice", "resolves")])
def test_a_second_resolution_is_kept_even_if_it_starts_like_the_first(server, node_id, edge):
    put(server, node(node_id))
    reasons = [f"{'It took long. ' * 50}\n\nThe cause was {cause}." for cause in ("the cache", "DNS")]
    first, second, repeated = (resolve(server, node_id, reason) for reason in [*reasons, reasons[1]])
    assert [one["status"] for one in (first, second, repeated)] == ["updated", "updated", "skipped"]
    assert first["note"] != second["note"] == repeated["note"]
    assert read(server, second["note"])["raw"].endswith("The cause was DNS.\n")
    assert edges_of(server, second["note"]) == [f"{edge} {node_id}"]


def test_a_note_on_abandoned_work_is_kept_and_leaves_its_status(server, tmp_path):
    put(server, node("task-given-up", status="abandoned"))
    done = Terminal(tmp_path, server).run("done", "task-given-up", "Bo did it anyway.")
    assert done.stdout == "task-given-up is abandoned; the note is art-resolution-task-given-up-1\n"
    assert "already abandoned" in done.stderr


@pytest.mark.parametrize("node_id", ["task-back", "issue-back", "question-back", "inc-back"])
def test_reopened_work_returns_to_the_queue_and_can_be_resolved_again(server, node_id):
    put(server, node(node_id, project=node_id))
    notes = [resolve(server, node_id, reason)["note"] for reason in ("Fixed.", "Fixed twice.")]
    assert len(set_status(server, node_id, "open").json()["warnings"]) == 2
    assert is_queued(server, node_id)
    assert [edges_of(server, note) for note in notes] == [[f"relates-to {node_id}"]] * 2
    assert resolve(server, node_id, "Fixed.")["status"] == "updated"
    assert not is_queued(server, node_id)


def test_work_is_also_reopened_by_editing_its_status_or_making_it_active(server):
    put(server, node("task-edited", project="task-edited"))
    resolve(server, "task-edited", "Fixed.")
    edit(server, "task-edited", "status: done", "status: open")
    assert is_queued(server, "task-edited")
    resolve(server, "task-edited", "Fixed again.")
    assert set_status(server, "task-edited", "active").json()["lease"]["by"] == "person-admin"


def test_work_that_only_an_edge_closes_is_reopened_by_the_status_open_alone(server):
    put(server, node("task-lags", status="open", project="task-lags"), node("dec-closer", "resolves task-lags"))
    edit(server, "task-lags", "Untitled", "Lags")
    [warning] = set_status(server, "task-lags", "active").json()["warnings"]
    assert warning == "task-lags stays out of the queue, because dec-closer resolves it"
    set_status(server, "task-lags", "open")
    assert is_queued(server, "task-lags")


def test_undoing_a_retraction_does_not_reopen(server):
    put(server, node("task-undone", status="open"), node("dec-stays", "resolves task-undone"))
    for verb in ("retract", "restore"):
        server.post(f"/v1/nodes/task-undone/{verb}", {})
    assert edges_of(server, "dec-stays") == ["resolves task-undone"]
