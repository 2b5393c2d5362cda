"""Each built-in lens as a page, and the largest of them in every other way."""

from benchmarks.timing import call_tool, in_turns, typical

RUNS = 15
ASSIGNED = 20


def measure(server, ids, fresh):
    def render(lens, query=""):
        reply = server.request("GET", f"/v1/lens/lens-{lens}/render?{query}")
        if reply.status != 200:
            raise RuntimeError(reply.content)

    def write(_):
        server.post("/v1/nodes", {"nodes": [next(fresh)]})

    runs = range(RUNS)
    rows = {"first lens, ms": typical(render, ["open-work"])}
    viewer = server.get("/v1/lens/lens-my-work/render?format=json")["params"]["viewer"]
    for task in [node_id for node_id in ids if node_id.startswith("task-")][:ASSIGNED]:
        server.post(f"/v1/nodes/{task}/edges", {"type": "assigned", "to": viewer})
    for lens in ("my-work", "open-work", "recent-decisions"):
        rows[f"lens {lens}, ms"] = typical(render, [lens] * RUNS)
    _, rows["lens open-work after a write, ms"] = in_turns(write, runs, render, ["open-work"] * RUNS)
    spread = ids[:: max(1, len(ids) // RUNS)]
    return rows | {
        "lens lineage, ms": typical(lambda focus: render("lineage", f"focus={focus}"), spread),
        # The oldest node is the corpus's largest hub.
        "lens lineage of a hub, ms": typical(lambda _: render("lineage", f"focus={ids[0]}"), runs),
        "MCP lens open-work, ms": typical(lambda _: call_tool(server, "render_lens", lens_id="lens-open-work"), runs),
    }
