"""What the workflow tests share: writing a workflow, and working its steps over REST."""

import json

from tests.support import activate, node


def task(step_id, *needs, **fields):
    return {"id": step_id, "capability": "ci", "needs": list(needs), **fields}


def approval(step_id, *needs, **fields):
    return {"id": step_id, "kind": "approval", "needs": list(needs), **fields}


def workflow(workflow_id, *steps, route="", header=None, **fields):
    body = f"```json\n{json.dumps({'steps': steps, **fields})}\n```"
    if route:
        body += f"\n\n```js\nexport function route(run, view) {{ {route} }}\n```"
    return node(workflow_id, body=body, **header or {})


class Run:
    """A run that a test has started."""

    def __init__(self, server, workflow_id, inputs=None):
        self.server = server
        self.started = server.post(f"/v1/workflows/{workflow_id}/run", {"inputs": inputs})
        self.id = self.started["run_id"]
        self.path = f"/v1/runs/{self.id}"

    @classmethod
    def of(cls, server, author, workflow_id, *steps, given=None, **fields):
        activate(server, author, workflow(workflow_id, *steps, **fields))
        return cls(server, workflow_id, given)

    def read(self):
        return self.server.get(self.path)

    def state(self):
        return self.read()["state"]

    def statuses(self):
        return {name: step["status"] for name, step in self.state()["steps"].items()}

    def work(self):
        return {item["step"]: item for item in self.server.get("/v1/work")["work"] if item["run_id"] == self.id}

    def journal(self, query=""):
        return self.server.get(f"{self.path}/journal{query}")

    def send(self, action, token=None, **body):
        return self.server.request("POST", f"{self.path}/{action}", body, token=token)

    def claim(self, step):
        return self.server.post(f"{self.path}/steps/{step}/claim", {})["lease"]["generation"]

    def complete(self, step, lease, status="succeeded", **body):
        return self.send(f"steps/{step}/complete", lease=lease, status=status, **body)

    def do(self, step, status="succeeded", **body):
        reply = self.complete(step, self.claim(step), status, **body)
        assert reply.status == 200, reply.content
        return reply.json()
