"""A large graph in use, with people, questions, runs, leases, a hub and history, for operations to work on."""

import json
import time
from itertools import count, cycle, islice

from benchmarks import corpus, workflows
from benchmarks.history import AUTHOR, YEAR
from loreboard.model.header import Edge
from loreboard.model.nodefile import NodeFile, revision_of
from loreboard.runtime.core import Core
from loreboard.services.oauth.protocol import DEVICE_GRANT
from loreboard.settings import Settings
from loreboard.store import log

HUB = "dec-bench-hub"
# One node in this many is constrained by the hub.
HUB_SHARE = 5
PEOPLE = 50
VERSIONS = 20
BATCH = 500
SHA = "0123456789abcdef0123456789abcdef01234567"
BOARD_LENS = {
    "query": {"select": {"type": "task"}, "limit": 50},
    "render": {"as": "list"},
    "actions": [{"id": "urgent", "label": "Urgent", "set": {"priority": "p1"}}],
}
LAYOUT = {"layout": {"slots": [{"lens": "lens-open-work"}, {"lens": "lens-recent-decisions"}]}}


def compose(node_id, kind, *edges, body="", **fields):
    header = {"id": node_id, "type": kind, "title": "Bench", "summary": "To be timed.", "date": "2026-03-02"}
    return NodeFile.compose(header | fields, body).with_edges(Edge(*edge) for edge in edges).text


def sections(blocks):
    return "\n".join(f"## {name}\n\n```json\n{json.dumps(block)}\n```\n" for name, block in blocks.items())


def prepare(home, nodes=()):
    """Add the nodes that a home lacks and tie some to the hub, straight in the log. Leave the caches saved."""
    with Core(Settings(home=home)) as core, core.read() as graph:
        files = [(node_id, text) for node_id, text in nodes if node_id not in graph.nodes]
        _append(core, files if HUB in graph.nodes else [(HUB, compose(HUB, "decision")), *files])
        spokes = [node for node in islice(graph.nodes.values(), 0, None, HUB_SHARE) if node.id != HUB]
        due = (node for node in spokes if HUB not in node.targets("constrained-by"))
        edge = Edge("constrained-by", HUB)
        _append(core, [(node.id, core.archive.file(node).with_edge(edge).text) for node in due])
        while core.mirroring.state.seq < core.cache.position.seq:
            core.mirroring.mirror.step(core.cache.position.seq, 60)
        core.cache.index()


def _append(core, files):
    with core.database.writing() as connection:
        for done in range(0, len(files), BATCH):
            batch = [(node_id, text.encode()) for node_id, text in files[done : done + BATCH]]
            changes = [log.Change(node_id, revision_of(data), data) for node_id, data in batch]
            at = int(time.time() - YEAR * (1 - done / len(files)))
            log.append(connection, log.ends(connection), AUTHOR, at, "Edit", changes, None)
    core.cache.catch_up()


class Scene:
    """Most methods make something new for one call to use up."""

    def __init__(self, server, seed):
        self.server, self._numbers = server, count()
        titles = server.get("/v1/status?titles=1")["titles"]
        self.size = len(titles)
        self.ids = cycle(sorted(one["id"] for one in titles if one["type"] in ("decision", "artifact"))[::37])
        self.prompts = cycle(corpus.prompts(300, seed))
        self._prose = cycle([NodeFile(text) for _, text in corpus.nodes(300, seed)])
        self.long_prompt = "\n".join(file.body for file in islice(self._prose, 70))[:55_000]
        self.author = workflows.new_author(server)
        self.edited = self.node()
        for number in range(VERSIONS):
            server.post(f"/v1/nodes/{self.edited}/commits", {"repo": "ledger", "sha": f"{number:02}{SHA[2:]}"})
        self.level_mirror()
        self.version = server.get(f"/v1/nodes/{self.edited}/history")["history"][-1]["sha"]

    def level_mirror(self):
        while self.server.get("/v1/status")["mirror"]["lag"]:
            self.server.request("GET", "/v1/export")

    def furnish(self):
        server = self.server
        workflows.activate(server, self.author, "wf-bench")
        workflows.activate(server, self.author, "wf-held", "\n```js\nexport function route() { throw 1 }\n```\n")
        server.post(f"/v1/nodes/{self.proposal('wf-approved')['id']}/status", {"status": "active"})
        self.write(compose("lens-bench", "lens", body=sections(BOARD_LENS)))
        composed = [("composes", slot["lens"]) for slot in LAYOUT["layout"]["slots"]]
        self.write(compose("workspace-bench", "workspace", *composed, body=sections(LAYOUT)))
        for _ in range(PEOPLE):
            self.person()
            self.connector()
            self.leased()
            self.run()
            server.post("/v1/questions", {"text": next(self.prompts)})

    def name(self, prefix):
        return f"{prefix}-bench-{next(self._numbers)}"

    def text(self, *edges, kind="task", prefix="task"):
        file = next(self._prose)
        fields = {name: file.get(name) for name in ("title", "summary", "project")}
        return compose(self.name(prefix), kind, *edges, body=file.body, **fields)

    def write(self, text, token=None):
        [result] = self.server.post("/v1/nodes", {"nodes": [text]}, token=token)["results"]
        if result["status"] != "created":
            raise RuntimeError(result)
        return result

    def node(self, *edges, **options):
        return self.write(self.text(*edges, **options))["id"]

    def after(self, step, **fields):
        node_id = self.node()
        self.server.post(f"/v1/nodes/{node_id}/{step}", fields)
        return node_id

    def leased(self):
        return self.after("claim")

    def disturb(self):
        """Resolving a task changes the search index, the queue and the lenses alike."""
        self.after("resolve", reason=next(self.prompts))

    def newcomer(self):
        name = self.name("person")
        return {"id": name, "name": name, "email": f"{name}@example.test"}

    def person(self):
        person = self.server.post("/v1/admin/people", self.newcomer())["id"]
        self.node(("assigned", person))
        return person

    def token(self):
        return self.server.post("/v1/me/tokens", {})["hash_prefix"]

    def connector(self):
        """Sign a terminal in with the device grant."""
        server = self.server
        started = server.post("/oauth/device_authorization", {"client_id": "bench"})
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        server.request("POST", "/oauth/device", f"user_code={started['user_code']}&token={server.token}", headers=form)
        server.post("/oauth/token", {"grant_type": DEVICE_GRANT, "device_code": started["device_code"]})
        return server.get("/v1/connectors")["connectors"][0]["id"]

    def proposal(self, workflow_id):
        body = f"```json\n{json.dumps({'steps': [{'id': 'signoff', 'kind': 'approval'}]})}\n```\n"
        return self.write(compose(workflow_id, "workflow", body=body), self.author)

    def run(self, workflow_id="wf-bench"):
        return self.server.post(f"/v1/workflows/{workflow_id}/run", {})["run_id"]

    def verdict(self, workflow_id="wf-bench"):
        run = self.run(workflow_id)
        lease = self.server.post(f"/v1/runs/{run}/steps/build/claim", {})["lease"]["generation"]
        return {"id": run, "sid": "build", "lease": lease, "status": "succeeded", "result": {"image": "shop:7"}}

    def built(self, workflow_id="wf-bench"):
        verdict = self.verdict(workflow_id)
        self.server.post(f"/v1/runs/{verdict['id']}/steps/build/complete", verdict)
        return verdict["id"]

    def secret(self):
        secret = self.name("Zqxwalrus") + "-jumping"
        self.write(compose(self.name("dec"), "decision", body=secret))
        return secret
