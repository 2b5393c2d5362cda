"""Assumptions across processes: hooks, a restart, a home with no server, and two replicas."""

import signal

import pytest

from tests.support import read
from tests.support.assumptions import Decision
from tests.support.hooks import Agent, repository
from tests.support.replicas import replica, until
from tests.support.servers import ForkedServer
from tests.support.terminal import Terminal

pytestmark = pytest.mark.slow

PROMPT = "Should we roll out the kiosk firmware?"


def test_a_hook_tells_a_breach_once_however_its_figure_moves(server, tmp_path):
    terminal = Terminal(tmp_path, server)
    repository(terminal.cwd)
    decision, agent = Decision(server, project="shop"), Agent(terminal)
    assert decision.id in agent.prompt(PROMPT)
    decision.trip()
    assert 'which is now FALSE: "Failed, %" is 3.5' in agent.prompt(PROMPT)
    assert '"Failed, %" is 3.5' in terminal.run("get", decision.id).stderr
    decision.board.patch("pay", failed=90)
    until(lambda: "is 9 " in decision.line())
    assert decision.id not in agent.prompt(PROMPT)
    decision.recover()
    told = agent.prompt(PROMPT)
    assert (decision.id in told, "⚠" in told) == (True, False)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_it_is_unknown_while_no_server_runs_and_is_read_again_after_a_restart(tmp_path, how):
    terminal = Terminal(tmp_path)
    with ForkedServer(terminal.home) as server:
        holding, broken = Decision(server), Decision(server)
        broken.trip()
        revision = read(server, broken.finding_id)["revision"]
        assert terminal.json("get", holding.id)["assumption"]["state"] == "holds"
        server.stop(how)
    until(lambda: "which is unknown: no server is running the boards" in terminal.run("get", holding.id).stderr)
    with ForkedServer(terminal.home, server.token) as again:
        holding.server = broken.server = again
        holding.wait_for("holds")
        broken.wait_for("broken")
        assert read(again, broken.finding_id)["revision"] == revision


def test_two_replicas_agree_and_file_one_finding_across_a_failover(postgres, tmp_path):
    url = postgres.migrated_database()
    with replica(tmp_path / "one", url) as leader, replica(tmp_path / "two", url, leader.token) as follower:
        decision = Decision(follower)
        decision.wait_for("holds")
        decision.trip()
        assert read(leader, decision.id)["assumption"]["state"] == "broken"
        assert "now FALSE" in decision.line()
        revision = read(follower, decision.finding_id)["revision"]

        leader.stop(signal.SIGKILL)
        decision.board.patch("pay", failed=90)
        until(lambda: "is 9 " in decision.line())
        assert read(follower, decision.finding_id)["revision"] == revision
        decision.recover()
        assert decision.finding() == "resolved"
