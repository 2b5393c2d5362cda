"""Storing scans, and which links a digest sees."""

import threading

import pytest

from loreboard import limits
from loreboard.services.code import scans
from tests.support import failure, node, put
from tests.support.scans import Repo
from tests.support.servers import ThreadServer
from tests.support.terminal import Terminal


def send(server, project, cited, **fields):
    citations = [{"kind": "file", "place": place, "nodes": [node_id]} for place, node_id in cited.items()]
    body = {"base": "", "head": "a" * 40, "time": 1, "basis": "", "citations": citations}
    return server.request("POST", f"/v1/code/{project}/scan", body | fields)


def told(server, project, **fields):
    return server.post("/v1/digest", {"project": project, "files": ["fares.py"], **fields})["node_ids"]


def test_a_hook_is_told_by_the_previous_links_until_the_sync_is_answered(server, monkeypatch):
    put(server, node("dec-old", project="dock"), node("dec-new", project="dock"))
    send(server, "dock", {"fares.py": "dec-old"})
    started, finish, build = threading.Event(), threading.Event(), scans.RepositoryLinks

    def slowly(citations):
        started.set()
        finish.wait(60)
        return build(citations)

    monkeypatch.setattr(scans, "RepositoryLinks", slowly)
    syncing = threading.Thread(target=send, args=(server, "dock", {"fares.py": "dec-new"}))
    syncing.start()
    assert started.wait(60)
    assert told(server, "dock", pushed=True) == ["dec-old"]
    finish.set()
    syncing.join()
    assert told(server, "dock", pushed=True) == ["dec-new"]


def test_a_scan_over_the_limit_is_refused_and_the_last_one_stays(server, monkeypatch):
    put(server, node("dec-kept", project="pier"))
    monkeypatch.setattr(limits, "REPOSITORY_CITATIONS", 1)
    send(server, "pier", {"fares.py": "dec-kept"})
    for is_last in (True, False):
        assert failure(send(server, "pier", {"a.py": "dec-a", "b.py": "dec-b"}, is_last=is_last))[0] == 413
    assert told(server, "pier") == ["dec-kept"]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_links_are_backed_up_and_the_next_sync_goes_on_from_them(kind, tmp_path, request):
    env = {"LOREBOARD_DATABASE_URL": request.getfixturevalue("postgres").new_database()} if kind == "postgres" else {}
    repo, restored = Repo(tmp_path), Terminal(tmp_path / "restored")
    cents, utc = repo.start({"fares.py": "# ADR-1\n"})
    repo.terminal.run("backup", tmp_path / "backup.db")
    restored.run("restore", tmp_path / "backup.db", **env)
    with ThreadServer(restored.home, env=env) as server:
        token = server.token or restored.run("token", "mint", "--admin", **env).stdout.strip()
        server.token = token
        assert cents in told(server, repo.project)
        # Another process writes it, so the server must notice.
        repo.commit("Convert", {"fares.py": "# ADR-2\n"})
        assert repo.sync("--home", restored.home, **env)["since"]
        assert told(server, repo.project)[0] == utc
