"""Time the daily tools through a real `loreboard mcp`, on a local home: each one's first call, and its median.

python -m benchmarks.agent_tools [--sizes 1000 50000] [--home HOME]
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.harness import agent_session
from benchmarks.operations import homes

ROUNDS = 9
# Before an agent's first call, its user types a prompt and its model answers.
THINKING_SECONDS = 8


def measure(process):
    times = defaultdict(list)

    def ask(name, method, params):
        started = time.perf_counter()
        print(
            json.dumps({"jsonrpc": "2.0", "id": 3, "method": method, "params": params}), file=process.stdin, flush=True
        )
        result = json.loads(process.stdout.readline())["result"]
        times[name].append((time.perf_counter() - started) * 1000)
        assert not result.get("isError"), result
        return result.get("structuredContent")

    def call(name, **arguments):
        return ask(name, "tools/call", {"name": name, "arguments": arguments})

    time.sleep(THINKING_SECONDS)
    for _ in range(ROUNDS):
        ask("ping (no-op)", "ping", {})
        call("search", q="cache timeout retry", scope="all")
        task = call("claim_next", scope="all")["item"]["id"]
        call("comment", id=task, text="Started.")
        call("done", id=task, reason="Finished.")
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 50_000])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--home", type=Path, help="time a copy of this SQLite home, in place of generated ones")
    for source in homes(parser.parse_args()):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            home = shutil.copytree(source, Path(folder, "home"))
            env = {"PATH": os.environ["PATH"], "HOME": folder, "LOREBOARD_HOME": str(home)}
            with agent_session(folder, env) as process:
                times = measure(process)
                # A clean stop would wait for the mirror of a home that is thrown away.
                process.kill()
        print("\n| ms | First call | Median |\n|---|---|---|")
        for name, taken in times.items():
            print(f"| {name} | {taken[0]:.1f} | {median(taken):.1f} |")


if __name__ == "__main__":
    main()
