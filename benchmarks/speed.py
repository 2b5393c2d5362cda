"""Times the real server through HTTP, with a token and durable writes, beside its floors and peers.

    python -m benchmarks.speed [--sizes 1000 10000 50000] [--seed N] [--no-peers]

Times are medians. Memory is read from /proc, so it needs Linux.
"""

import argparse
import os
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from benchmarks import capture, code_links, corpus, gardener, lenses, peers, queue, workflows
from benchmarks.harness import Server, loreboard, mint
from benchmarks.timing import call_tool, in_turns, milliseconds, report_targets, typical

RUNS = 300
SLOW_RUNS = 15
FEATURES = [code_links, queue, lenses, capture, workflows, gardener]
DIGEST_TARGETS = {10_000: 1.7, 50_000: 4.0}
QUEUE_TARGETS = {10_000: 3.0, 50_000: 15.0}


def megabytes(server, field):
    status = Path(f"/proc/{server.process.pid}/status").read_text(encoding="utf-8")
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


def measure_server(server, folder, stored, fresh, prompts):
    def digest(prompt):
        return server.post("/v1/digest", {"query": prompt})

    def write(text):
        server.post("/v1/nodes", {"nodes": [text]})

    def batch():
        return [text for _, text in islice(unwritten, RUNS)]

    unwritten = iter(fresh)
    ids = [node_id for node_id, _ in stored[:: max(1, len(stored) // RUNS)]]
    rows = {
        "no-op route, ms": typical(lambda _: server.request("GET", "/no-op"), range(RUNS)),
        "digest, ms": typical(digest, prompts[:RUNS]),
    }
    # Taking turns gives the write and its floor the same disk and the same moment.
    with peers.raw_commit(folder) as commit:
        texts = batch()
        rows["raw durable commit, ms"], rows["write, ms"] = in_turns(commit, texts, write, texts)
    after = in_turns(write, batch(), digest, prompts[RUNS : 2 * RUNS])
    rows["write after a digest, ms"], rows["digest after a write, ms"] = after
    rows |= {
        "prompts that found something, %": 100 * sum(digest(one)["found"] for one in prompts[:RUNS]) / RUNS,
        "digest around a root, ms": typical(lambda root: server.post("/v1/digest", {"root": root}), ids),
        "get a node, ms": typical(lambda node_id: server.get(f"/v1/nodes/{node_id}"), ids),
        "MCP query_graph, ms": typical(lambda one: call_tool(server, "query_graph", query=one), prompts[2 * RUNS :]),
        "MCP put_node, ms": typical(lambda text: call_tool(server, "put_node", node=text), batch()),
    }
    # An export has the mirror commit the backlog at once.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(server.request, "GET", "/v1/export")
        rows["write while the mirror works, ms"] = typical(write, batch())
    while server.get("/v1/status")["mirror"]["lag"]:
        server.request("GET", "/v1/export")
    rows["export, s"] = milliseconds(server.request, "GET", "/v1/export") / 1000
    rows["memory before other features, MB"] = megabytes(server, "VmRSS")
    for feature in FEATURES:
        rows |= feature.measure(server, [node_id for node_id, _ in stored], (text for _, text in unwritten))
    return rows | {
        "memory, MB": megabytes(server, "VmRSS"),
        "peak memory, MB": megabytes(server, "VmHWM"),
    }


def measure(size, seed, folder, memory_program):
    nodes = list(corpus.nodes(size + 4 * RUNS + 100 * len(FEATURES), seed))
    stored, fresh, prompts = nodes[:size], nodes[size:], corpus.prompts(3 * RUNS, seed)
    (folder / "nodes").mkdir()
    for node_id, text in stored:
        (folder / "nodes" / f"{node_id}.md").write_text(text, encoding="utf-8")
    home = folder / "home"
    rows = {"CLI import, s": milliseconds(loreboard, home, "import", folder) / 1000}
    token = mint(home, "person-bench", "--admin", "--name", "Bench")
    rows["CLI token mint, s"] = milliseconds(mint, home, "person-bench") / 1000
    # Or the disk would still be writing out the corpus under the first durable commits.
    os.sync()
    started = time.perf_counter()
    with Server(home, token) as server:
        server.post("/v1/digest", {"query": prompts[-1]})
        rows["start to first digest, s"] = time.perf_counter() - started
        rows |= measure_server(server, folder, stored, fresh, prompts)
    with peers.fts5(stored) as search:
        rows["peer: FTS5 search, ms"] = typical(search, prompts[: 4 * SLOW_RUNS])
    if memory_program:
        with peers.memory_server(memory_program, folder, stored) as (search, write):
            rows["peer: server-memory search, ms"] = typical(search, prompts[:SLOW_RUNS])
            rows["peer: server-memory write, ms"] = typical(write, fresh[:SLOW_RUNS])
    return rows


def ratios(rows):
    found = {
        "digest / no-op": rows["digest, ms"] / rows["no-op route, ms"],
        "FTS5 search / digest": rows["peer: FTS5 search, ms"] / rows["digest, ms"],
    }
    if "peer: server-memory write, ms" in rows:
        found["server-memory search / digest"] = rows["peer: server-memory search, ms"] / rows["digest, ms"]
        found["server-memory write / write"] = rows["peer: server-memory write, ms"] / rows["write, ms"]
    return found


def targets(results):
    """Yield each target that applies to these sizes: its name, the figure and the limit."""
    for size, rows in results.items():
        floor = rows["no-op route, ms"] + rows["raw durable commit, ms"]
        yield f"write at {size}, ms", rows["write, ms"], floor + 1.5
        for name in (
            ("digest, ms", "digest after a write, ms", "digest with a file, ms") if size in DIGEST_TARGETS else ()
        ):
            yield name.replace(",", f" at {size},"), rows[name], DIGEST_TARGETS[size]
        if size in QUEUE_TARGETS:
            yield f"queue after a write at {size}, ms", rows["queue after a write, ms"], QUEUE_TARGETS[size]
    if large := results.get(50_000):
        yield "start to first digest at 50000, s", large["start to first digest, s"], 3
        yield "peak memory at 50000, MB", large["peak memory, MB"], 400
        if small := results.get(1000):
            yield "write at 50000 / write at 1000", large["write, ms"] / small["write, ms"], 1.5


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 50_000])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-peers", action="store_true", help="leave out the peer that npm installs")
    options = parser.parse_args()
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        program = None if options.no_peers else peers.install(peers.MEMORY_SERVER, Path(scratch) / "npm")
        for size in options.sizes:
            print(f"Measuring {size} nodes…", flush=True)
            rows = measure(size, options.seed, Path(tempfile.mkdtemp(dir=scratch)), program)
            results[size] = rows | ratios(rows)
    print(f"\n{'nodes':48}" + "".join(f"{size:>10}" for size in results))
    for name in results[options.sizes[0]]:
        print(f"{name:48}" + "".join(f"{rows[name]:10.2f}" for rows in results.values()))
    report_targets(targets(results))


if __name__ == "__main__":
    main()
