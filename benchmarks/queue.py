"""Times the queue, each read right after a write, with and without recorded activity and mutes."""

from itertools import cycle, islice

from benchmarks import corpus
from benchmarks.timing import call_tool, in_turns, milliseconds

RUNS = 25
READS = 2000


def measure(server, ids, fresh):
    def after_writes(read):
        return list(in_turns(write, islice(fresh, RUNS), lambda _: read(), range(RUNS)))[1]

    def write(text):
        server.post("/v1/nodes", {"nodes": [text]})

    def queue(query="", token=None):
        # Not parsed: that would time the client.
        assert server.request("GET", f"/v1/queue{query}", token=token).status == 200

    rows = {"queue, first read, ms": milliseconds(queue)}
    for node_id in islice(cycle(ids), READS):
        server.request("GET", f"/v1/nodes/{node_id}")
    token = _viewer_with_mutes(server, ids)
    claimed = _claim_some(server, token)
    rows |= {
        "queue after a write, ms": after_writes(queue),
        "queue of a project after a write, ms": after_writes(lambda: queue(f"?project={corpus.PROJECTS[0]}")),
        "queue with mutes after a write, ms": after_writes(lambda: queue(token=token)),
        "own queue after a write, ms": after_writes(lambda: queue("?assignee=me", token)),
        "renew a lease, ms": after_writes(lambda: server.post(f"/v1/nodes/{claimed[0]}/renew", {}, token=token)),
        "MCP my_queue after a write, ms": after_writes(lambda: call_tool(server, "my_queue")),
    }
    _add_backlog(server, len(ids) // 20)
    return rows | {"claim next in a backlog of epics, ms": after_writes(lambda: server.post("/v1/queue/claim", {}))}


def _add_backlog(server, size):
    """Add epics of 20 tasks, each task blocking the next, so that the top of the queue is mostly not ready."""

    def task(name, *edges):
        header = f"id: task-bench-{name}\ntype: task\ntitle: Bench\nsummary: Part of a backlog.\ndate: 2026-01-01"
        lines = "".join(f"  - {{type: {kind}, to: task-bench-{to}}}\n" for kind, to in edges)
        return f"---\n{header}\nedges:\n{lines}---\n"

    for epic in range(size // 20):
        steps = [task(f"{epic}-{n}", ("child-of", epic), ("blocks", f"{epic}-{n + 1}")) for n in range(19)]
        server.post("/v1/nodes", {"nodes": [task(epic), *steps, task(f"{epic}-19", ("child-of", epic))]})


def _claim_some(server, token):
    claimed = [item["id"] for item in server.get("/v1/queue?type=task&limit=12", token=token)["items"]]
    for node_id in claimed:
        server.post(f"/v1/nodes/{node_id}/claim", {}, token=token)
    return claimed


def _viewer_with_mutes(server, ids):
    mutes = [corpus.PROJECTS[-1], *(f"{node_id}@2099-01-01" for node_id in ids[:30])]
    header = "id: person-queue-bench\ntype: person\ntitle: Bench\nsummary: Mutes some work.\ndate: 2026-01-01"
    server.post("/v1/nodes", {"nodes": [f"---\n{header}\nqueue_mute: [{', '.join(mutes)}]\n---\n"]})
    return server.post("/v1/admin/tokens", {"person": "person-queue-bench"})["token"]
