"""The release template, against a stand-in for GitHub, and the demo's board."""

import re
import threading
from itertools import takewhile
from types import SimpleNamespace

import httpx2
import pytest

from benchmarks.board_client import BoardClient
from tests.support import node, put, set_status
from tests.support.commands import loreboard
from tests.support.forked import Forked
from tests.support.servers import ThreadServer
from tests.support.sources import MockSource


@pytest.fixture(scope="module")
def github():
    with MockSource() as source:
        yield source


@pytest.fixture(scope="module")
def server(tmp_path_factory, github):
    with ThreadServer(tmp_path_factory.mktemp("home"), options=["--allow-host", github.host]) as running:
        yield running


def pull(number, **fields):
    return {
        "number": number,
        "title": f"Change {number}",
        "user": {"login": "kim"},
        "head": {"sha": f"sha{number}"},
    } | fields


def run(number, workflow, conclusion, sha="tip", event="push"):
    status = "completed" if conclusion else "in_progress"
    named = {"id": number, "workflow_id": workflow, "name": f"flow {workflow}", "head_sha": sha, "event": event}
    return named | {"status": status, "conclusion": conclusion}


def stand_in(github, repository, pulls, runs):
    def answer(request):
        found = [one for one in runs if "branch=main" not in request.path or one["head_sha"] == "tip"]
        found = [one for one in found if "event=push" not in request.path or one["event"] == "push"]
        return {"total_count": len(found), "workflow_runs": found[:100]}

    github.serve(f"/repos/{repository}/pulls", pulls)
    github.serve(f"/repos/{repository}/actions/runs", answer)


def load(server, github, name, *options):
    loreboard(server.home, "board", "load", name, "--template", "release", "--set", f"api={github.url}/", *options)
    return BoardClient(server, name)


def values(board, holds=lambda _: True):
    def of(snapshot):
        return {name: card["computed_values"] for name, card in snapshot["cardRuntimeById"].items()}

    return of(board.until(lambda one: one["statusSnapshot"]["summary"]["stale"] == 0 and holds(of(one))))


def test_it_asks_for_a_repository_and_then_works_with_nothing_or_one_of_each(server, github):
    board = load(server, github, "empty")
    assert "set the repository in Settings" in str(board.until(lambda one: "CI unknown" in str(one["cardRuntimeById"])))
    assert github.received == []

    def choose(repository):
        assert (
            board.request(
                "PATCH", "/cards/settings", {"fieldValues": {"repository": repository, "api": github.url}}
            ).status
            == 200
        )

    stand_in(github, "o/none", [], [])
    choose("o/none")
    found = values(board)
    assert (found["pulls"], found["ci"]) == ({"rows": []}, {"rows": [], "state": "no runs"})
    assert found["blockers"] == {"rows": [], "count": 0}
    assert [week["open"] for week in found["burndown"]["weeks"]] == [0] * 8
    stand_in(github, "o/one", [pull(1, user=None)], [run(1, 1, "success")])
    choose("o/one")
    found = values(board, lambda found: found["pulls"]["rows"])
    assert found["pulls"]["rows"] == [{"number": 1, "title": "Change 1", "author": "", "ci": "no recent run"}]
    assert (found["ci"]["rows"], found["verdict"]) == (
        [{"workflow": "flow 1", "result": "success"}],
        {"verdict": "ready", "subject": "o/one, branch main"},
    )
    assert "authorization" not in github.received[-1].headers


def test_it_joins_pull_requests_ci_and_blockers_and_sends_the_secret(server, github):
    runs = [run(9, 1, "failure", event="pull_request"), run(8, 1, "success"), run(7, 1, "failure")]
    runs += [run(6, 1, "success", "sha1"), run(5, 1, "failure", "sha1"), run(4, 2, "skipped", "sha1")]
    runs += [run(3, 1, "success", "sha2"), run(2, 2, "timed_out", "sha2"), run(1, 1, None, "sha3")]
    stand_in(github, "o/shop", [pull(1), pull(2), pull(3, draft=True)], runs)
    loreboard(server.home, "secret", "set", "GITHUB", "--host", github.host, stdin="made-up-value")
    put(server, node("task-ship", project="shop", title="Ship"), node("issue-far", project="mill", priority="p1"))
    load(server, github, "shop", "--set", "repository=o/shop", "--set", "project=shop", "--secret", "GITHUB")
    board = load(server, github, "shop", "--secret", "GITHUB")
    found = values(board)
    assert [row["ci"] for row in found["pulls"]["rows"]] == ["passing", "failing", "running"]
    assert found["verdict"]["verdict"] == "ready"
    sent = github.requests("/repos/o/shop/pulls")[-1].headers
    assert (sent["authorization"], sent["accept"]) == ("Bearer made-up-value", "application/vnd.github+json")
    assert sent["user-agent"]
    asked = len(github.received)
    put(server, node("task-fix", "blocks task-ship", project="shop", title="Fix", status="open"))
    found = values(
        board, lambda found: found["verdict"]["verdict"] == "blocked" and found["burndown"]["weeks"][-1]["open"] == 2
    )
    assert found["blockers"]["rows"] == [{"blocker": "Fix", "priority": "", "holds up": "Ship", "id": "task-fix"}]
    set_status(server, "task-ship", "abandoned")
    values(board, lambda found: found["verdict"]["verdict"] == "ready")
    assert len(github.received) == asked


BOTS = [run(200 - number, 9, "skipped", event="issue_comment") for number in range(100)]
# Each repository's runs, newest first; then its verdict, and the CI of a pull request whose head is the same commit.
HISTORIES = {
    "bots": (BOTS, "no CI", "no recent run"),
    "buried": ([*BOTS, run(1, 1, "failure")], "CI failing", "no recent run"),
    "skipped": ([run(2, 1, "skipped"), run(1, 2, "skipped")], "no CI", "no recent run"),
    "failed": ([run(3, 2, "success"), run(2, 1, "skipped"), run(1, 1, "failure")], "CI failing", "failing"),
    "dependabot": ([run(2, 7, "failure", event="dynamic"), run(1, 1, "success")], "ready", "passing"),
    "greeter": (
        [run(2, 7, "success", event="dynamic"), run(1, 8, "success", event="issues")],
        "no CI",
        "no recent run",
    ),
    "running": ([run(2, 1, None), run(1, 1, "success")], "waiting for CI", "running"),
    "cancelled": ([run(2, 1, "cancelled"), run(1, 2, "success")], "check CI", "needs a look"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HISTORIES)
def test_only_runs_that_tested_the_code_decide_the_verdict(server, github, name):
    runs, verdict, of_pull = HISTORIES[name]
    stand_in(github, f"o/{name}", [pull(1, head={"sha": "tip"})], runs)
    put(server, node(f"task-{name}", project="calm"))
    found = values(load(server, github, name, "--set", f"repository=o/{name}", "--set", "project=calm"))
    assert (found["verdict"]["verdict"], found["pulls"]["rows"][0]["ci"]) == (verdict, of_pull)


@pytest.mark.slow
def test_a_verdict_is_never_ready_for_a_project_or_repository_that_is_not_there(server, github):
    stand_in(github, "o/good", [], [run(1, 1, "success")])
    github.serve("/repos/o/gone/actions/runs", {"message": "Not Found"}, status=404)
    board = load(server, github, "moved", "--set", "repository=o/good", "--set", "project=typo")
    assert values(board)["verdict"]["verdict"] == "unknown project"
    put(server, node("task-typo", project="typo"))
    values(board, lambda found: found["verdict"]["verdict"] == "ready")

    def verdict_after(repository, subject):
        edit = {"path": "card_data.settings", "merge": {"repository": repository}}
        assert board.request("PATCH", "/cards/settings", {"edit": edit}).status == 200
        found = board.until(lambda one: one["cardRuntimeById"]["verdict"]["computed_values"].get("subject") == subject)
        return found["cardRuntimeById"]["verdict"]["computed_values"]["verdict"]

    assert verdict_after("o/gone", "o/gone, branch main") == "CI unknown"
    assert verdict_after("o/good", "o/good, branch main") == "ready"
    assert verdict_after("not a name", "No repository") == "CI unknown"


@pytest.mark.slow
def test_while_a_new_repository_is_fetched_the_verdict_is_stale_and_names_the_old_one(server, github):
    stand_in(github, "o/before", [], [run(1, 1, "success")])
    held = threading.Event()
    github.serve("/repos/o/after/actions/runs", {"workflow_runs": [run(1, 1, "failure")]}, held=held)
    put(server, node("task-held", project="held"))
    board = load(server, github, "held", "--set", "repository=o/before", "--set", "project=held")
    assert values(board)["verdict"]["verdict"] == "ready"
    edit = {"path": "card_data.settings", "merge": {"repository": "o/after"}}
    assert board.request("PATCH", "/cards/settings", {"edit": edit}).status == 200
    github.wait_for("/repos/o/after/actions/runs")
    [shown] = [one for one in server.get(f"{board.path}/views")["cards"] if one["id"] == "verdict"]
    assert (shown["stale"], shown["elements"][1]["value"]) == (True, "o/before, branch main")
    held.set()
    failing = {"verdict": "CI failing", "subject": "o/after, branch main"}
    board.until(lambda one: one["cardRuntimeById"]["verdict"]["computed_values"] == failing)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "either DIR or --template"),
        (["--template", "release", "--set", "repo=x"], "it has repository, branch"),
        (["--template", "release", "--secret", "NONE"], "no secret named"),
    ],
)
def test_wrong_options_load_nothing(server, options, cause):
    assert cause in loreboard(server.home, "board", "load", "wrong", *options, check=False).stderr
    assert server.request("GET", "/api/boards/wrong/board-status").status == 404


def test_the_demo_signs_you_in_to_a_team_with_work_waiting_and_a_live_board():
    with Forked(["demo"]) as demo:
        try:
            greeting = "".join(takewhile(lambda line: "curl" not in line, demo.stdout))
            url, token = re.search(r"URL +(\S+)", greeting)[1], re.search(r"spor_pat_\w+", greeting)[0]
            assert f"{url}/sign-in?code=" in greeting
            with httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
                found = values(BoardClient(SimpleNamespace(get=lambda path: http.get(path).json()), "harbor"))
                queue = http.get("/v1/queue").json()
        finally:
            demo.terminate()
    assert [len(queue["questions"]), len(queue["pending"]), queue["counts_by_suggest"]["approve"]] == [2, 1, 2]
    assert (found["pulse"]["open"]["value"], len(found["queue"]["rows"])) == (6, 6)
