"""`loreboard worker`, as a real process against the real server."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from benchmarks.harness import COMMAND
from benchmarks.ports import free_port
from tests.support import new_member
from tests.support.forked import Forked
from tests.support.servers import ForkedServer, ThreadServer
from tests.support.workflows import Run, task

# Each step brings its own Python, so that one worker serves every test.
PROGRAM = "import json, os, socket, subprocess, sys; inputs = json.load(sys.stdin); exec(inputs['code'])"
PYTHON = [sys.executable, "-S", "-c", PROGRAM]


def python(step_id, code, *needs, inputs=None, **fields):
    return task(step_id, *needs, inputs={"code": code, **(inputs or {})}, **fields)


class Worker:
    def __init__(self, folder, server, poll_ms=20, **capabilities):
        config = {
            "server": f"{server.url}/ignored",
            "token": server.token,
            "poll_ms": poll_ms,
            "capabilities": capabilities,
        }
        (folder / "worker.json").write_text(json.dumps(config), encoding="utf-8-sig")
        environment = {**os.environ, "SPOR_TOKEN": server.token, "KEPT": "yes"}
        self.process = Forked(["worker", folder / "worker.json"], env=environment, pipes=["stderr"])
        self.token, self.log = server.token, ""

    def until(self, text):
        for line in self.process.stderr:
            self.log += line
            if text in line:
                return line
        pytest.fail(f"the worker exited without logging {text!r}:\n{self.log}")

    def __enter__(self):
        # A worker that waits for ever must fail its test, not hang it.
        signal.signal(signal.SIGALRM, lambda *_: self.process.kill())
        signal.alarm(120)
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.log += self.process.communicate()[1]
        signal.alarm(0)
        assert self.process.returncode == 0, self.log
        assert self.token not in self.log
        assert "Traceback" not in self.log


@pytest.fixture(scope="module")
def worker(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("worker")
    (folder / "not-a-program").write_bytes(b"\0")
    (folder / "not-a-program").chmod(0o700)
    with Worker(
        folder,
        server,
        ci={"argv": PYTHON},
        hasty={"argv": PYTHON, "timeout_ms": 1000},
        echo={"argv": ["echo", "$HOME; ${inputs.x}"]},
        broken={"argv": [str(folder / "not-a-program")]},
    ) as running:
        yield running


@contextmanager
def rendezvous():
    """Yield code that connects to the test and waits for it, and a function that accepts that connection."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)

        def accept():
            connection = listener.accept()[0]
            connection.settimeout(60)
            return connection

        yield f"link = socket.create_connection({listener.getsockname()})\n", accept


def finished(worker, run, step):
    worker.until(f"{run.id} {step}: started")
    worker.until(f"{run.id} {step}: ")
    return {entry["step"]: entry for entry in run.journal()["entries"]}


def test_a_command_gets_its_step_and_its_output_becomes_the_result(server, bo, worker):
    run = Run.of(
        server,
        bo,
        "wf-chain",
        python("env", "print(json.dumps([os.environ.get(n) for n in ('SPOR_STEP', 'SPOR_TOKEN', 'KEPT')]))"),
        python("null", "print('null')", "env"),
        python("bytes", "os.write(1, b'caf\\xe9')", "null"),
        task("text", "bytes", capability="echo", inputs={"unread": "${inputs.x}" * 3}),
        python("long", "print('x' * 30_000_000)", "text"),
        python("last", "print(json.dumps(inputs['got']))", "long", inputs={"got": "${steps.env.result.2}"}),
        given={"x": "é" * 15_000},
    )
    results = {step: entry["result"] for step, entry in finished(worker, run, "last").items()}
    item, token, _ = results.pop("env")
    assert json.loads(item).items() >= {"run_id": run.id, "step": "env", "kind": "task", "iteration": 0}.items()
    assert token is None
    assert results == {
        "null": None,
        "bytes": {"output": "caf\ufffd"},
        "text": {"output": "$HOME; ${inputs.x}"},
        "long": {"truncated": True},
        "last": "yes",
    }
    assert run.read()["status"] == "succeeded"


def test_a_failure_carries_its_code_and_the_last_40_lines(server, bo, worker):
    run = Run.of(server, bo, "wf-exit", python("a", "print(*range(100), sep='\\n', file=sys.stderr); sys.exit(3)"))
    entry = finished(worker, run, "a")["a"]
    assert (entry["status"], entry["result"]) == ("failed", {"error": "nonzero_exit", "code": 3})
    assert entry["log"].split() == [str(number) for number in range(60, 100)]

    run = Run.of(server, bo, "wf-broken", task("a", capability="broken"))
    assert finished(worker, run, "a")["a"]["result"]["error"] == "spawn_failed"


@pytest.mark.parametrize(
    ("name", "fields"), [("timeout", {"capability": "hasty"}), ("lease", {"lease_ms": 4000})], ids=["timeout", "lease"]
)
@pytest.mark.slow
def test_a_command_out_of_time_is_killed_with_its_children(server, bo, worker, name, fields):
    with rendezvous() as (connect, accept):
        child = "subprocess.run(['sh', '-c', 'trap \"\" TERM; sleep 100'], pass_fds=[link.fileno()])"
        run = Run.of(server, bo, f"wf-{name}", python("a", connect + child, **fields))
        with accept() as link:
            assert link.recv(1) == b""
    entry = finished(worker, run, "a")["a"]
    assert entry["result"]["error"] == "timeout"
    assert f"{name}_ms" in entry["log"]


def test_a_void_lease_does_not_stop_the_worker(server, bo, worker):
    with rendezvous() as (connect, accept):
        run = Run.of(server, bo, "wf-void", python("a", connect + "link.recv(1)"))
        with accept():
            run.send("cancel")
    assert "lease_expired" in worker.until("the verdict was refused")
    assert finished(worker, Run.of(server, bo, "wf-next", python("a", "print(1)")), "a")["a"]["result"] == 1


def test_a_step_whose_lease_is_too_short_to_report_is_not_redone_at_once(server, bo, tmp_path):
    run = Run.of(server, bo, "wf-blink", task("a", capability="blink", lease_ms=1))
    with Worker(tmp_path, server, poll_ms=60_000, blink={"argv": ["true"]}) as waiting:
        waiting.until("the verdict was refused")
        time.sleep(0.5)
        assert run.claim("a") == 2


@pytest.mark.parametrize(("signals", "status"), [(1, "succeeded"), (2, "claimed")])
def test_one_sigterm_lets_the_step_finish_and_a_second_kills_it(server, bo, tmp_path, signals, status):
    label = f"stop{signals}"
    with Worker(tmp_path, server, **{label: {"argv": PYTHON}}) as stopped, rendezvous() as (connect, accept):
        steps = (python(name, connect + "link.recv(1)", capability=label) for name in "ab")
        run = Run.of(server, bo, f"wf-{label}", *steps)
        with accept() as link:
            stopped.process.terminate()
            stopped.until("Stopping once this step is reported")
            if signals == 2:
                stopped.process.terminate()
                assert link.recv(1) == b""
        stopped.until("Stopped")
        stopped.process.wait()
    assert run.statuses() == {"a": status, "b": "ready"}


@pytest.mark.slow
def test_a_verdict_outlasts_a_server_restart(home, tmp_path):
    port = ["--port", str(free_port())]
    with (
        ForkedServer(home, options=port) as first,
        Worker(tmp_path, first, ci={"argv": PYTHON}) as patient,
        rendezvous() as meeting,
    ):
        connect, accept = meeting
        steps = python("a", connect + "link.recv(1); print(7)"), python("b", "print(8)", "a")
        run = Run.of(first, new_member(first, "bo"), "wf-outage", *steps)
        with accept():
            first.stop(signal.SIGKILL)
        patient.until("No service")
        with ThreadServer(home, options=port):
            entries = finished(patient, run, "b")
    assert [(entry["generation"], entry["result"]) for entry in entries.values()] == [(1, 7), (2, 8)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({}, "refused the token: HTTP 401"),
        ({"token": "spor_pat_wrong\nline"}, "token: String should match"),
        ({"server": "localhost:8377"}, "server: URL scheme"),
        ({"capabilities": {"ci": {"argv": "make test"}}}, "capabilities.ci.argv"),
        ({"capabilities": {"ci": {"argv": ["make test"]}}}, "there is no program 'make test'"),
        ({"poll_ms": float("nan")}, "is not JSON"),
    ],
)
def test_a_bad_config_or_token_is_named(server, tmp_path, change, cause):
    config = {"server": server.url, "token": "spor_pat_wrong", "capabilities": {"ci": {"argv": ["true"]}}, **change}
    (tmp_path / "worker.json").write_text(json.dumps(config), encoding="utf-8")
    done = subprocess.run([*COMMAND, "worker", tmp_path / "worker.json"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert cause in done.stderr
    assert not any(text in done.stderr for text in ("spor_pat_wrong", "Traceback"))
