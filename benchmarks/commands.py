"""Time each daily command as a whole process, in each mode: python -m benchmarks.commands [--nodes N ...]."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks import corpus
from benchmarks.harness import COMMAND, Server, agent_session, loreboard
from benchmarks.timing import process_times, report_processes

SHA = "0123456789abcdef0123456789abcdef01234567"
PENDING = "---\nid: {0}\ntype: capture-pending\ntitle: Sort {0}\nsummary: Sort {0}\n---\n"
# Each `{task}` is another open task, each `{pending}` another capture, and each `{n}` another number. The rest repeat.
COMMANDS = [
    "--help",
    "whoami",
    "search cache",
    "brief -p ledger",
    "brief why is the cache so slow",
    "get {linked}",
    "add TODO: weigh parcel {n}",
    "add Pack parcel {n} --parent {linked} --blocked-by {task} --label bench",
    "list --all",
    "list --all --type any --status any --offset 500",
    "edit {task} --label bench --assignee me",
    "link {task} relates-to {linked}",
    "unlink {task} relates-to {linked}",
    "priority {task} p3",
    "reopen {linked}",
    "triage {pending} task",
    "next --all",
    "next --all --claim",
    "claim {task}",
    "comment {linked} Weighed parcel {n}",
    "comment --list {linked}",
    "release {task}",
    "done {task} Shipped.",
    "ask Who owns parcel {n}?",
    "retract {task}",
    "history",
    "history {linked} --diff",
    f"blame {SHA[:7]}",
    "lens lens-open-work",
    "board show",
    "export graph.tar",
]


def build(folder, nodes):
    (folder / "nodes").mkdir()
    for node_id, text in corpus.nodes(nodes, seed=1):
        (folder / "nodes" / f"{node_id}.md").write_text(text, encoding="utf-8")
    loreboard(folder / "home", "import", folder / "nodes")
    return folder / "home"


def measure(folder, env, names, runs):
    def timed(command, **more):
        run = partial(subprocess.run, cwd=folder, env=env | more, check=True, capture_output=True)
        return process_times(lambda _: run(command()), runs)

    def words(line):
        return line.format_map({name: next(values) for name, values in names.items() if f"{{{name}}}" in line}).split()

    completing = {"_LOREBOARD_COMPLETE": "bash_complete", "COMP_WORDS": "loreboard get task-", "COMP_CWORD": "2"}
    return {
        "python -c pass": timed(lambda: [sys.executable, "-c", "pass"]),
        "completing an id": timed(lambda: COMMAND, **completing),
        **{line: timed(lambda line=line: [*COMMAND, *words(line)]) for line in COMMANDS},
    }


def all_modes(folder, home, runs):
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
    with Server(home) as server:
        # From far down the queue, where `next --claim` does not reach.
        pages = (server.get(f"/v1/queue?type=task&offset={offset}&limit=100") for offset in range(100, 500, 100))
        tasks = [item["id"] for page in pages for item in page["items"]]
        linked = tasks.pop()
        server.post(f"/v1/nodes/{linked}/commits", {"repo": "ledger", "sha": SHA})
        # The history names commits, and would wait for the mirror to make the first.
        server.request("GET", "/v1/export")
        pending = [f"cap-bench-{number}" for number in range(3 * (runs + 2))]
        server.post("/v1/nodes", {"nodes": [PENDING.format(node_id) for node_id in pending]})
        names = {"task": iter(tasks), "pending": iter(pending), "n": count(), "linked": iter(lambda: linked, None)}
        login = {"LOREBOARD_HOME": str(folder / "client"), "LOREBOARD_SERVER": server.url}
        remote = measure(folder, env | login | {"LOREBOARD_TOKEN": server.token}, names, runs)
    env |= {"LOREBOARD_HOME": str(home)}
    with agent_session(folder, env):
        shared = measure(folder, env, names, runs)
    return {"remote": remote, "local, with mcp": shared, "local, alone": measure(folder, env, names, runs)}


def target_of(nodes, mode, label):
    if label.startswith("export"):
        return None
    if label == "completing an id":
        return 200
    return 500 + nodes / 20 if mode == "local, alone" and label != "--help" else 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000, 50_000])
    parser.add_argument("--runs", type=int, default=3, choices=range(1, 11))
    options = parser.parse_args()
    for nodes in options.nodes:
        with tempfile.TemporaryDirectory() as folder:
            modes = all_modes(Path(folder), build(Path(folder), nodes), options.runs)
        print(f"\nAt {nodes:,} nodes")
        report_processes(modes, partial(target_of, nodes))


if __name__ == "__main__":
    main()
