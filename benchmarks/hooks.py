"""Times `loreboard hook` as a whole process: every event, in each mode. Run: python -m benchmarks.hooks [NODES]"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import corpus
from benchmarks.harness import Server, agent_session, loreboard
from benchmarks.timing import process_times, report_processes

RUNS = 9
TARGET_MS, QUIET_FILE_MS, ALONE_MS = 60, 30, 1000
RULE = """\
---
id: norm-fares
type: norm
title: Keep fares in whole cents
summary: Fares are integers, because floats lost money.
paths: [billing/fares.py]
---
Fares are integers, because floats lost money.
"""
TRANSCRIPT_CALLS = 20_000


def read(path):
    return {"tool_name": "Read", "tool_input": {"file_path": path}}


def events(folder):
    edit = {"message": {"content": [{"type": "tool_use", "name": "Edit", "input": {"new_string": "x = 1\n" * 400}}]}}
    (folder / "transcript").write_text(f"{json.dumps(edit)}\n" * TRANSCRIPT_CALLS)
    prompts = corpus.prompts(100, 1)
    patched = "".join(f"*** Update File: {path}\n" for path in ("a.py", "b.py", "billing/fares.py"))
    patch = {"tool_name": "apply_patch", "tool_input": {"command": patched}}
    going_on = {"session_id": "PostToolUse, a file with a rule, looking for claims 0"}
    return {
        "SessionStart": {"source": "startup"},
        "UserPromptSubmit": {"prompt": prompts[0]},
        "UserPromptSubmit, 1 MB": {"prompt": (" ".join(prompts) * 1000)[:1_000_000]},
        "PostToolUse, a file with a rule, looking for claims": read("billing/fares.py"),
        "PostToolUse, a new file with nothing to say": read("notes/{number}.txt") | going_on,
        "PostToolUse, the same file with nothing to say": read("notes/0.txt") | going_on,
        "PostToolUse, a command": {"tool_name": "Bash", "tool_input": {"command": "ls"}} | going_on,
        "SubagentStart": {"agent_id": "helper"},
        "PostToolUse, Codex, a patch of three files, one with a rule": {"--host": "codex"} | patch,
        "PostToolUse, Cursor, a new file with nothing to say": {"--host": "cursor", "hook_event_name": "postToolUse"}
        | read("cursor/{number}.txt")
        | going_on,
        "Stop, asking after 60 MB": {"transcript_path": str(folder / "transcript")},
    }


def measure(checkout, env):
    """Each run is a new conversation, which has the most to do, unless the event names one."""
    run = partial(subprocess.run, env=env, cwd=checkout, check=True, capture_output=True)
    command = [Path(sys.executable).with_name("loreboard"), "hook"]

    # Modes that share a graph also share what conversations remember.
    mode = os.urandom(4).hex()

    def hook(label, fields, number):
        event = {"hook_event_name": label.partition(",")[0], "session_id": f"{label} {number}", **fields}
        event["session_id"] += mode
        host = ["--host", event.pop("--host", "claude")]
        answer = run(command + host, input=json.dumps(event).replace("{number}", str(number)).encode()).stdout
        assert answer or not (label.startswith(("Session", "Stop")) or "rule" in label), f"{label} gave nothing"
        assert not (answer and "nothing to say" in label), f"{label} gave {answer}"

    rows = {"python -c pass": process_times(lambda _: run([sys.executable, "-c", "pass"]), RUNS)}
    for label, fields in events(checkout.parent).items():
        rows[label] = process_times(partial(hook, label, fields), RUNS)
    return rows


def main(size):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        home, graph, checkout = folder / "home", folder / "graph" / "nodes", folder / corpus.PROJECTS[0]
        graph.mkdir(parents=True)
        for node_id, text in corpus.nodes(size, 1):
            (graph / f"{node_id}.md").write_text(text, encoding="utf-8")
        (graph / "norm-fares.md").write_text(RULE, encoding="utf-8")
        env = {"PATH": os.environ["PATH"], "HOME": scratch, "LOREBOARD_HOME": str(home)}
        # A sync in the background would take a core from the events after it.
        env |= {"LOREBOARD_HOOK_SECONDS": "60", "LOREBOARD_AUTO_SYNC": "off"}
        loreboard(home, "import", graph, env=env)
        subprocess.run(["git", "init", "-q", checkout], env=env, check=True)
        modes = {"local, alone": measure(checkout, env)}
        with agent_session(checkout, env):
            modes["local, with mcp"] = measure(checkout, env)
        with Server(home, env=env) as server:
            env |= {"LOREBOARD_SERVER": server.url, "LOREBOARD_TOKEN": server.token}
            modes["remote, alone"] = measure(checkout, env)
            with agent_session(checkout, env):
                modes["remote, with mcp"] = measure(checkout, env)
        assert not (home / "journal").exists(), (home / "journal" / "remote.log").read_text()
    report_processes(modes, target_of)


def target_of(mode, label):
    if mode == "local, alone":
        return ALONE_MS
    return QUIET_FILE_MS if "nothing to say" in label else TARGET_MS


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
