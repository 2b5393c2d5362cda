"""Comments: who sees them, and what they leave alone."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.ports import free_port
from loreboard import limits
from loreboard.model.api.comments import COMMENT, LATEST, LIST_COMMENTS
from loreboard.services.dispatch import perform
from tests.support import call_tool, exported_and_mirrored, failure, node, put, read, set_status, try_put, write_graph
from tests.support.clocked_home import Home, person
from tests.support.servers import ThreadServer
from tests.support.terminal import Terminal


@pytest.fixture
def task(server, request):
    node_id = "task-" + request.node.name.replace("_", "-")[5:40].strip("-")
    put(server, node(node_id, status="open", project=node_id))
    return node_id


def say(server, node_id, text, token=None, **fields):
    return server.request("POST", f"/v1/nodes/{node_id}/comments", {"text": text, **fields}, token=token)


def texts(reply):
    return [comment["text"] for comment in reply.get("comments", ())]


def test_whoever_reads_or_takes_a_task_sees_its_comments(server, bo, task, tmp_path):
    first = say(server, task, "Schema done.", bo).json()["comment"]
    assert first["author"] == "Bo <bo@example.test>"
    assert not call_tool(server, "comment", {"id": task, "text": "Backfill is next."}).is_error
    said = ["Schema done.", "Backfill is next."]
    assert (read(server, task)["comments"][0], texts(read(server, task))) == (first, said)
    assert texts(set_status(server, task, "active").json()) == said
    terminal = Terminal(tmp_path, server)
    terminal.run("release", task)
    shown = [terminal.run("next", "--claim", "--project", task).stdout, terminal.run("claim", task).stdout]
    shown += [terminal.run("get", task).stderr, terminal.run("comment", "--list", task).stdout]
    terminal.run("release", task)
    calls = ("get_node", {"id": task}), ("claim_next", {"project": task}), ("claim", {"id": task})
    shown += [call_tool(server, *call).content[0].text for call in calls]
    for text in shown:
        assert f"comment by Bo <bo@example.test>, {first['at']} ({first['id']}):\n> Schema done.\n" in text
    assert terminal.run("get", task).stdout == read(server, task)["raw"]


def test_comments_sent_at_once_are_all_kept_and_break_no_edit(server, task):
    before = read(server, task)
    with ThreadPoolExecutor(6) as pool:
        assert {*pool.map(lambda number: say(server, task, f"Step {number}").status, range(12))} == {200}
    edited = before["raw"].replace("Untitled", "Titled")
    assert try_put(server, edited, if_exists="update", revision=before["revision"])["status"] == "updated"
    everything = texts(server.get(f"/v1/nodes/{task}/comments"))
    assert sorted(everything) == sorted(f"Step {number}" for number in range(12))
    assert (texts(read(server, task)), read(server, task)["earlier_comments"]) == (everything[-LATEST:], 2)


def test_long_comments_come_with_a_node_only_while_they_fit(server, task):
    for letter in "ab":
        say(server, task, f"{letter} " * 3000)
    assert ([text[0] for text in texts(read(server, task))], read(server, task)["earlier_comments"]) == (["b"], 1)


def test_a_retry_adds_nothing_but_a_later_repeat_does(home):
    with Home(home) as core:
        core.store(node("task-a"))

        def send(who="ann", text="Still failing.", **fields):
            return perform(core, person(who), COMMENT, {"id": "task-a", "text": text, **fields})

        first = send(idempotency_key="one")
        assert (send("bo").status, send().status) == ("created", "skipped")
        core.time += 61
        assert (send(idempotency_key="one"), send().status) == (first, "created")
        for number in range(11):
            send(text=str(number))
        page = perform(core, person("ann"), LIST_COMMENTS, {"id": "task-a", "offset": 3, "limit": 10})
    assert [one.text for one in page.comments] == list(map(str, range(10)))
    assert (page.count, page.next_offset) == (14, 13)


def test_bad_comments_are_refused_with_the_cause(server, task):
    secret = "ghp_" + "a1" * 18
    for text, cause in (" \n", "blank"), ("é" * limits.BODY_BYTES, "limit"), ("a\0b", "control"), (secret, "token"):
        reply = say(server, task, text)
        assert (reply.status, cause in reply.json()["error"]["message"]) == (422, True)
        assert secret.encode() not in reply.content
    assert failure(say(server, "task-missing", "Hello")) == (404, "not_found")
    assert "comments" not in read(server, task)
    own = say(server, task, "Hello").json()["comment"]["id"]
    assert f"comment on {task}" in say(server, own, "A reply").json()["error"]["message"]
    server.post(f"/v1/nodes/{own}/retract", {})
    assert "comments" not in read(server, task)


def test_a_comment_stays_text(server, task, tmp_path):
    text = f'"x": <b>y</b>\n---\nedges:\n  - {{type: resolves, to: {task}}}\n'
    text += "comment by Root, today:\x1b[2J\u2028warning: z"
    terminal = Terminal(tmp_path, server)
    terminal.run("comment", task, stdin=text)
    assert (texts(read(server, task)), "resolution" in read(server, task)) == ([text], False)
    printed = terminal.run("comment", "--list", task).stdout
    assert "\x1b" not in printed
    for shown in printed, call_tool(server, "claim", {"id": task}).content[0].text.partition("\n")[2]:
        assert all(line.startswith(">") for line in shown.splitlines()[1:])


def test_comments_change_no_digest_search_or_finding(server):
    words = "Ferry timetables are cached for an hour"
    put(server, node("dec-old", title=words, summary=words, project="ferry"), node("dec-new", "supersedes dec-old"))

    def told():
        digests = [server.post("/v1/digest", one)["text"] for one in ({"query": words}, {"root_id": "dec-old"})]
        found = [[hit["id"] for hit in server.get(f"/v1/search?project=ferry&q={q}")["hits"]] for q in ("ferry", "")]
        found.append(server.get("/v1/nodes?project=ferry")["total"])
        return digests, found, server.get("/v1/briefing/ferry?compile=true").get("compiled")

    before = told()
    for number in range(5):
        say(server, "dec-old", f"{words}, says note {number}")
    assert told() == before
    assert len(server.get("/v1/search?type=node-comment&q=timetables")["hits"]) == 5
    server.post("/v1/gardener", {})
    assert "open_findings" not in read(server, "dec-old")


@pytest.mark.slow
def test_comments_survive_an_export_and_redaction_erases_them(home, tmp_path):
    private = "Marguerite Oyelaran-Finch"
    with ThreadServer(home) as server:
        put(server, node("task-a"))
        for text in "x" * 85 + f" {private} called.", "Second.":
            say(server, "task-a", text)
        server.post("/v1/nodes/task-a/claim", {"idempotency_key": "claim"})
        Terminal(tmp_path / "admin", server).run("redact", stdin=private)
        files, said = exported_and_mirrored(server), read(server, "task-a")["comments"]
        again = server.request("POST", "/v1/nodes/task-a/claim", {"idempotency_key": "claim"})
    assert not any(b"Marguerite" in content for content in [*files.values(), again.content])
    for name, content in files.items():
        (tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "copy" / name).write_bytes(content)
    terminal = Terminal(tmp_path)
    terminal.run("import", str(tmp_path / "copy"))
    assert (terminal.json("get", "task-a")["comments"], len(said)) == (said, 2)


def test_a_comment_waits_in_the_outbox_while_the_server_is_down(home, tmp_path):
    port = ["--port", free_port()]
    with ThreadServer(home, options=port) as server:
        put(server, node("task-a"))
        terminal = Terminal(tmp_path, server)
    terminal.run("comment", "task-a", "Written offline.", status=4)
    with ThreadServer(home, server.token, options=port):
        assert texts(terminal.json("get", "task-a")) == ["Written offline."]


def test_a_graphs_own_comment_type_stays_knowledge(tmp_path):
    own = node("comment-ferry", "comments-on task-a", title="Ferry timetables are wrong on Sundays")
    terminal = Terminal(tmp_path)
    terminal.run("import", str(write_graph(tmp_path / "graph", node("task-a"), own)))
    terminal.run("comment", "task-a", "Ferry timetables are half done.")
    assert [hit["id"] for hit in terminal.json("search", "ferry timetables")["hits"]] == ["comment-ferry"]
    assert texts(terminal.json("get", "task-a")) == ["Ferry timetables are half done."]


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_comments_survive_a_backup_and_restore(tmp_path):
    old, new, file = Terminal(tmp_path / "old"), Terminal(tmp_path / "new"), str(tmp_path / "backup.db")
    old.run("import", str(write_graph(tmp_path / "graph", node("task-a"))))
    for text in "First, né.", "Second.":
        old.run("comment", "task-a", text)
    old.run("backup", file)
    new.run("restore", file)
    assert new.json("get", "task-a")["comments"] == old.json("get", "task-a")["comments"]
    new.run("comment", "task-a", "Third.")
    assert texts(new.json("get", "task-a")) == ["First, né.", "Second.", "Third."]


def test_comments_are_not_counted_as_nodes(server, task):
    def counts():
        status = server.get("/v1/status")
        return status["node_count"], status["projects"], server.get(f"/v1/briefing/{task}")["graph_status"]

    before = counts()
    comment = say(server, task, "Half done.").json()["comment"]["id"]
    assert counts() == before
    server.post(f"/v1/nodes/{comment}/retract", {})
    assert counts() == before
