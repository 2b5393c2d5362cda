"""Changes, node history and the history export, through the real server and the real mirror."""

import gzip
import shutil
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from loreboard.model.dates import read_moment
from loreboard.store.git import pending
from tests.support import call_tool, edit, failure, git, node, put, read, set_status, write_graph
from tests.support.commands import loreboard
from tests.support.servers import ThreadServer

NOW = datetime(2026, 3, 31, 15, 30, tzinfo=UTC)


def changed(server, query):
    return [one["id"] for one in server.get(f"/v1/changes?{query}")["changes"]]


def shas(server, node_id):
    return [one["sha"] for one in server.get(f"/v1/nodes/{node_id}/history")["history"]]


def mirrored(server, node_id):
    server.request("GET", "/v1/export")
    return git(server.home / "graph.git", "log", "--format=%H", "--", f"nodes/{node_id}.md").decode().split()


def test_a_nodes_history_names_the_mirrors_commits_and_who_made_them(server, bo):
    put(server, node("task-past", status="open"), node("task-beside"))
    set_status(server, "task-past", "abandoned", bo)
    reply = server.get("/v1/nodes/task-past/history")
    new, old = reply["history"]
    assert [new["sha"], old["sha"]] == mirrored(server, "task-past")
    assert (reply["id"], reply["count"], reply["head"]) == ("task-past", 2, new["sha"])
    assert datetime.fromisoformat(new.pop("date")) <= datetime.now(UTC)
    assert new == {
        "sha": reply["head"],
        "short": reply["head"][:7],
        "actor": "Bo <bo@example.test>",
        "actor_name": "Bo",
        "actor_email": "bo@example.test",
        "message": "Set the status of task-past to abandoned",
        "internal": False,
        "person": "person-bo",
        "via": "rest",
        "revision": read(server, "task-past")["revision"],
    }
    assert old["message"] == "Create task-past"
    cut = server.get("/v1/nodes/task-past/history?limit=1")
    assert (cut["count"], cut["truncated"]) == (1, True)


def test_a_version_has_its_file_and_a_patch_of_that_node_alone(server):
    put(server, node("dec-versions", body="First."), node("dec-other"))
    first = read(server, "dec-versions")["raw"]
    edit(server, "dec-versions", "First.", "Second, café.")
    new, old = shas(server, "dec-versions")
    added = server.get(f"/v1/nodes/dec-versions/history/{old[:7].upper()}")
    assert (added["sha"], added["change"], added["content"]) == (old, "A", first)
    assert "+First." in added["patch"]
    assert "dec-other" not in added["patch"]
    edited = server.get(f"/v1/nodes/dec-versions/history/{new}")
    assert (edited["change"], edited["content"]) == ("M", read(server, "dec-versions")["raw"])
    assert "-First.\n+Second, café.\n" in edited["patch"]
    assert new[:7] in call_tool(server, "node_history", {"id": "dec-versions"}).content[0].text
    assert "-First." in call_tool(server, "node_history", {"id": "dec-versions", "sha": new}).content[0].text
    for path, status in [
        (f"dec-other/history/{new}", 404),
        ("dec-other/history/0000000", 404),
        ("dec-absent/history", 404),
        ("dec-other/history/--all", 422),
        ("dec-other/history?limit=0", 422),
    ]:
        assert failure(server.request("GET", f"/v1/nodes/{path}"))[0] == status


def test_changes_list_each_nodes_newest_change_after_a_commit(server, bo):
    put(server, node("task-early", project="dock"), node("repo-quay", slugs="[dock, quay]"))
    [start] = shas(server, "task-early")
    put(server, node("task-late", project="elsewhere"))
    set_status(server, "task-early", "open")
    set_status(server, "task-early", "active", bo)
    reply = server.get(f"/v1/changes?since={start[:9]}&project=&limit=")
    assert [(one["id"], one["change"]) for one in reply["changes"]] == [("task-early", "M"), ("task-late", "A")]
    top = reply["changes"][0]
    assert top["commit"] == reply["head"] == mirrored(server, "task-early")[0]
    assert (top["committed_by"], top["author"]) == ("Bo <bo@example.test>", "Admin")
    assert (top["type"], top["title"], top["authored_via"]) == ("task", "Untitled", "rest")
    assert (reply["count"], reply["since"], reply["truncated"]) == (2, start[:9], False)
    assert changed(server, f"since={reply['head']}") == []
    assert changed(server, "project=quay&since=2+days+ago&limit=9999") == changed(server, "limit=1") == ["task-early"]
    assert changed(server, "since=2999-01-01T00:00:00+02:00") == []
    assert "nowhere" in server.get("/v1/changes?project=nowhere")["project_warning"]
    assert "changed task-early" in call_tool(server, "recent_changes", {"since": "yesterday"}).content[0].text


@pytest.mark.parametrize("since", ["soon", "abcdef0", "abc", "2026-02-30", "3 fortnights ago", "999999999 years ago"])
def test_a_since_that_means_nothing_is_refused(server, since):
    reply = server.request("GET", f"/v1/changes?since={quote(since)}")
    assert reply.status == 422
    assert since in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2026-03-02", "2026-03-02T00:00Z"),
        ("2026-03-02 10:00", "2026-03-02T10:00Z"),
        ("2026-03-02T10:00:00.5 02:00", "2026-03-02T08:00:00.5Z"),
        ("2026-03-02 10:00:00 +0200", "2026-03-02T08:00Z"),
        ("Yesterday", "2026-03-30T00:00Z"),
        ("2.days.ago", "2026-03-29T15:30Z"),
        ("an hour ago", "2026-03-31T14:30Z"),
        ("last week", "2026-03-24T15:30Z"),
        ("last tuesday", "2026-03-24T00:00Z"),
        ("1 month ago", "2026-02-28T15:30Z"),
        ("36h", "2026-03-30T03:30Z"),
    ],
)
def test_moments_are_read_as_people_mean_them(text, meant):
    assert read_moment(text, NOW) == datetime.fromisoformat(meant)


@given(st.from_regex(r"\d{1,10} ?(day|month|year|w)s?( ago)?", fullmatch=True) | st.text("ago dy.1", max_size=12))
def test_a_phrase_never_means_the_future(text):
    assert (read_moment(text, NOW) or NOW) <= NOW


def test_commits_are_right_across_entries_that_have_none_and_when_their_list_is_lost(home, tmp_path):
    folder = write_graph(tmp_path / "graph", node("task-a"))
    loreboard(home, "import", folder)
    (folder / "nodes" / "task-broken.md").write_text("no header")
    loreboard(home, "import", folder, check=False)
    with ThreadServer(home) as server:
        set_status(server, "task-a", "open")
        known = shas(server, "task-a")
        assert known == mirrored(server, "task-a")
        assert server.get(f"/v1/nodes/task-a/history/{known[1]}")["internal"]
        listed = home / "graph.git" / "log-commits"
        assert b" " * 40 in listed.read_bytes()
        for size in (100, 0):
            listed.write_bytes(listed.read_bytes()[:size])
            assert shas(server, "task-a") == known
        shutil.rmtree(home / "graph.git")
        assert server.get(f"/v1/nodes/task-a/history/{known[0]}")["change"] == "M"


def test_history_is_given_while_the_mirror_lags_or_fails(home, monkeypatch):
    with ThreadServer(home) as server:
        put(server, node("task-a"))
        [first] = shas(server, "task-a")
        with FileLock(home / "graph.lock"):
            set_status(server, "task-a", "open")
            known = shas(server, "task-a")
            assert server.get(f"/v1/nodes/task-a/history/{known[0]}")["change"] == "M"
            assert changed(server, f"since={known[0]}") == []
        assert known == mirrored(server, "task-a")
        with FileLock(home / "graph.lock"):
            shutil.rmtree(home / "graph.git")
            (home / "graph.git").write_text("in the way")
        assert shas(server, "task-a") == known
        assert changed(server, f"since={first}") == ["task-a"]
        assert failure(server.request("GET", "/v1/export?history=1")) == (409, "not_ready")
        monkeypatch.setattr(pending, "MAX_PENDING", 0)
        set_status(server, "task-a", "active")
        reply = server.get("/v1/changes")
        assert (reply["changes"][0]["id"], reply["changes"][0]["commit"]) == ("task-a", "")
        assert "failing" in reply["mirror_warning"]
        assert failure(server.request("GET", "/v1/changes?since=abcdef0")) == (409, "not_ready")


def test_an_admin_can_clone_the_exported_history(server, bo, tmp_path):
    put(server, node("task-bundled"))
    set_status(server, "task-bundled", "open")
    reply = server.request("GET", "/v1/export?history=1")
    (tmp_path / "graph.bundle").write_bytes(reply.content)
    git(tmp_path, "clone", "graph.bundle", "clone")
    assert git(tmp_path / "clone", "rev-parse", "main").decode().strip() == reply.headers["x-substrate-head"]
    assert (tmp_path / "clone/nodes/task-bundled.md").read_text() == read(server, "task-bundled")["raw"]
    assert git(tmp_path / "clone", "log", "--format=%H", "-2").decode().split() == shas(server, "task-bundled")
    assert gzip.decompress(server.request("GET", "/v1/export?history=1&gzip=1").content).startswith(b"# v2 git bundle")
    assert failure(server.request("GET", "/v1/export?history=1", token=bo)) == (403, "forbidden")
    assert failure(server.request("GET", "/v1/export?auth=1")) == (501, "unimplemented")
