"""Time changes, history and analytics on a long log: python -m benchmarks.history [--nodes N] [--changes N]."""

import argparse
import tempfile
import time
import tracemalloc
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median

from benchmarks import corpus
from benchmarks.harness import Server
from benchmarks.timing import call_tool, milliseconds, report_targets, typical
from loreboard.model.api.history import ANALYTICS
from loreboard.model.node import Actor
from loreboard.model.nodefile import NodeFile, revision_of
from loreboard.runtime.core import Core
from loreboard.services.dispatch import perform
from loreboard.settings import Settings
from loreboard.store import log

AUTHOR = Actor("person-bench", "Bench", "bench@example.test", "rest")
YEAR = 365 * 86_400


def versions(nodes, changes):
    """Yield each node, then edits of random ones. Some edits finish a task, and some reopen it."""
    texts, random = dict(corpus.nodes(nodes, seed=1)), Random(1)
    yield from texts.items()
    ids = list(texts)
    for number in range(changes - nodes):
        node_id = random.choice(ids)
        fields = {"edit": str(number)}
        if node_id.startswith("task-") and random.random() < 0.3:
            fields["status"] = random.choice(["done", "done", "done", "active"])
        texts[node_id] = NodeFile(texts[node_id]).with_fields(fields).text
        yield node_id, texts[node_id]


def build(home, nodes, changes, batch):
    """Append a year of changes straight to the log, then mirror them. Return a task's id."""
    start = time.time() - YEAR
    files = ((node_id, text.encode()) for node_id, text in versions(nodes, changes))
    with Core(Settings(home=home)) as core:
        with core.database.writing() as connection:
            for done in range(0, changes, batch):
                new = [log.Change(node_id, revision_of(data), data) for node_id, data in islice(files, batch)]
                at = int(start + YEAR * done / changes)
                log.append(connection, log.ends(connection), AUTHOR, at, "Edit", new, None)
        core.cache.catch_up()
        while core.mirroring.state.seq < core.cache.position.seq:
            core.mirroring.mirror.step(core.cache.position.seq, 60)
        core.cache.index()
        with core.read() as graph:
            return next(iter(graph.of_type("task"))).id


def memory(home):
    """Return the megabytes that analytics keeps."""
    with Core(Settings(home=home)) as core:
        tracemalloc.start()
        perform(core, AUTHOR, ANALYTICS, {})
        kept, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    return kept / 1e6


def measure(server, task):
    """Return each read's time at first, typically, and right after a write."""
    path, statuses = f"/v1/nodes/{task}", iter(["open", "abandoned"] * 500)

    def write(_=None):
        server.post(f"{path}/status", {"status": next(statuses)})

    def after_write(call):
        write()
        return milliseconds(call)

    def versions():
        return server.get(f"{path}/history")["history"]

    oldest = []
    reads = {
        "history": lambda: oldest.append(versions()[-1]["short"]),
        "changes": partial(server.get, "/v1/changes"),
        "changes, 500 of a project": partial(server.get, "/v1/changes?since=1+year+ago&project=ledger&limit=500"),
        "changes since a commit": lambda: server.get(f"/v1/changes?since={oldest[0]}"),
        "one version": lambda: server.get(f"{path}/history/{oldest[0]}"),
        "history, then its newest": lambda: server.get(f"{path}/history/{versions()[0]['sha']}"),
        "analytics": partial(server.get, "/v1/analytics?weeks=52"),
        "MCP recent_changes": partial(call_tool, server, "recent_changes", since="yesterday"),
        "MCP node_history": partial(call_tool, server, "node_history", id=task),
    }
    print(f"no-op {typical(server.get, ['/v1/me'] * 50):.2f} ms")
    first = {name: milliseconds(call) for name, call in reads.items()}
    warm = {name: median(milliseconds(call) for _ in range(15)) for name, call in reads.items()}
    fresh = {name: median(after_write(call) for _ in range(5)) for name, call in reads.items()}
    for burst in (10, 100):
        for _ in range(burst):
            write()
        print(f"history after {burst} writes with no pause {milliseconds(versions):.1f} ms")
    print(f"a write, with analytics following it {typical(write, range(100)):.2f} ms")
    return {name: (first[name], warm[name], fresh[name]) for name in reads}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--changes", type=int, default=100_000)
    parser.add_argument("--batch", type=int, default=100, help="changes in each commit")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home, started = Path(folder), time.monotonic()
        task = build(home, options.nodes, options.changes, options.batch)
        print(f"{options.changes} changes to {options.nodes} nodes, built in {time.monotonic() - started:.0f} s")
        with Server(home) as server:
            times = measure(server, task)
        kept = memory(home)
    print(f"\n{'ms':28}{'first':>9}{'typical':>9}{'after a write':>15}")
    for name, (first, warm, fresh) in times.items():
        print(f"{name:28}{first:9.1f}{warm:9.1f}{fresh:15.1f}")
    first, warm, fresh = map(max, zip(*times.values(), strict=True))
    report_targets(
        [
            ("slowest first call, ms", first, 1000),
            ("slowest typical call, ms", warm, 100),
            ("slowest call after a write, ms", fresh, 50),
            ("memory kept, MB", kept, 10),
        ]
    )


if __name__ == "__main__":
    main()
