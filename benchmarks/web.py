"""Time every page of the web interface, with a session cookie: python -m benchmarks.web [--sizes N ...]."""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import corpus, workflows
from benchmarks.board_client import BoardClient
from benchmarks.harness import Server, loreboard, mint
from benchmarks.timing import milliseconds, report_targets
from loreboard.model.header import Edge
from loreboard.model.nodefile import NodeFile

TARGET_MS = 50
CARDS = 12
REMOVED_CARDS = 60
ROWS = [{"name": f"item {number}", "count": number % 17} for number in range(50)]
LAYOUT = '## layout\n\n```json\n{"slots": [{"lens": "lens-open-work"}, {"lens": "lens-recent-decisions"}]}\n```\n'


def build(folder, nodes):
    """Return a home that holds the nodes, and an admin's token."""
    (folder / "nodes").mkdir()
    for node_id, text in nodes.items():
        (folder / "nodes" / f"{node_id}.md").write_text(text, encoding="utf-8")
    loreboard(folder / "home", "import", folder)
    return folder / "home", mint(folder / "home", "person-bench", "--admin", "--name", "Bench")


def write(server, node_id, kind, *edges, body=""):
    file = NodeFile.compose({"id": node_id, "type": kind, "title": "Bench", "summary": "To be timed."}, body)
    text = file.with_edges(Edge(*edge) for edge in edges).text
    [result] = server.post("/v1/nodes", {"nodes": [text]})["results"]
    if result["status"] != "created":
        raise RuntimeError(result)


def card(number):
    elements = [{"kind": kind, "data": {"bind": "card_data.rows"}} for kind in ("table", "chart")]
    return {"id": f"card-{number}", "card_data": {"rows": ROWS}, "view": {"elements": elements}}


def furnish(server, node_id):
    """Add a workspace, runs and a board. Return the address of each page."""
    composed = [("composes", "lens-open-work"), ("composes", "lens-recent-decisions")]
    write(server, "workspace-bench", "workspace", *composed, body=LAYOUT)
    workflows.activate(server, workflows.new_author(server), "wf-bench")
    runs = [server.post("/v1/workflows/wf-bench/run", {})["run_id"] for _ in range(workflows.RUNS)]
    workflows.work_through(server, runs[:30])
    board = BoardClient(server)
    board.upsert(*map(card, range(CARDS + REMOVED_CARDS)))
    for number in range(CARDS, CARDS + REMOVED_CARDS):
        board.tool("manage.deprecate", card_id=f"card-{number}")
    query = "+".join(word for word in corpus.prompts(1, seed=1)[0].split() if word.isascii() and word.isalnum())
    return {
        "home": "/",
        "search": f"/search?q={query}",
        "search, page 50": f"/search?q={query}&page=50",
        "search, filtered": f"/search?q={query}&status=current",
        "browse": "/search",
        "browse, filtered": "/search?status=current&page=50",
        "projects": "/projects",
        "project": f"/projects/{server.get(f'/v1/nodes/{node_id}')['frontmatter']['project']}",
        "node": f"/nodes/{node_id}",
        "edge targets": f"/nodes/{node_id}/targets?q={query}",
        "node history": f"/nodes/{node_id}/history",
        "choosing an assumption": f"/nodes/{node_id}/assume",
        "node editor": f"/nodes/{node_id}/edit",
        "new node": "/new",
        "lenses": "/lenses",
        "lens: open work": "/lenses/lens-open-work",
        "lens: my work": "/lenses/lens-my-work",
        "lens: decisions": "/lenses/lens-recent-decisions",
        "lens: lineage": f"/lenses/lens-lineage?focus={node_id}",
        "workspace of two": "/lenses/workspace-bench",
        "runs": "/runs",
        "live run": f"/runs/{runs[-1]}",
        "finished run": f"/runs/{runs[0]}",
        "people": "/people",
        "connect": "/connect",
        "boards": "/boards",
        f"board of {CARDS} cards": f"/boards/{board.id}",
        "removed cards": f"/boards/{board.id}/removed",
        "wiring": f"/boards/{board.id}/wiring",
        "card": f"/boards/{board.id}/cards/card-0",
        "card editor": f"/boards/{board.id}/cards/card-0/edit",
        "new card": f"/boards/{board.id}/new",
    }


def measure(server, ids):
    """Return each page's time at first, typically, and right after a write."""
    # The earliest nodes have the most edges to them.
    pages = {"no-op": "/v1/me", **furnish(server, ids[0])}
    cookie = server.request("POST", "/sign-in", f"token={server.token}").headers["set-cookie"].partition(";")[0]
    link = server.post("/v1/lens/lens-open-work/ticket", {})["url"].removeprefix(server.url)
    opened = server.request("GET", link, token="", headers={"Accept": "text/html"}).headers
    pages["shared link"], cookie = opened["location"], f"{cookie}; {opened['set-cookie'].partition(';')[0]}"
    tasks = (node_id for node_id in ids if node_id.startswith("task-"))

    def visit(path):
        reply = server.request(
            "GET",
            path,
            token="",
            headers={"Cookie": cookie, "Sec-Fetch-Site": "same-origin", "Sec-Fetch-Dest": "document"},
        )
        if reply.status != 200:
            raise RuntimeError(f"{path} answered {reply.status}")

    def after_write(call):
        # Resolving a task changes the search index, the queue and the lenses alike.
        task = next(tasks)
        write(server, f"dec-on-{task}", "decision", ("resolves", task))
        return milliseconds(call)

    visits = {name: partial(visit, path) for name, path in pages.items()}
    first = {name: milliseconds(call) for name, call in visits.items()}
    warm = {name: median(milliseconds(call) for _ in range(15)) for name, call in visits.items()}
    fresh = {name: median(after_write(call) for _ in range(5)) for name, call in visits.items()}
    return {name: (first[name], warm[name], fresh[name]) for name in visits}


def report(size, times):
    print(f"\n{f'{size:,} nodes, ms':28}{'first':>9}{'typical':>9}{'after a write':>15}")
    for name, (first, warm, fresh) in times.items():
        print(f"{name:28}{first:9.1f}{warm:9.1f}{fresh:15.1f}{'  MISSED' * (max(warm, fresh) > TARGET_MS)}")
    _, warm, fresh = map(max, zip(*times.values(), strict=True))
    report_targets([("slowest typical page, ms", warm, TARGET_MS), ("slowest after a write, ms", fresh, TARGET_MS)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 50_000], help="each at least 1,000")
    for size in parser.parse_args().sizes:
        nodes = dict(corpus.nodes(size, seed=1))
        with tempfile.TemporaryDirectory() as folder, Server(*build(Path(folder), nodes)) as server:
            report(size, measure(server, list(nodes)))


if __name__ == "__main__":
    main()
