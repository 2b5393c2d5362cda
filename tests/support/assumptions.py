"""A decision that assumes a card's value, on a board of its own."""

from benchmarks.board_client import BoardClient
from tests.support import read
from tests.support.replicas import until

WORDS = "failed payments stay under 2%"
CARD = {
    "id": "pay",
    "card_data": {"failed": 10},
    "compute": [
        {"bindTo": "rate", "expr": "card_data.failed / 10"},
        {"bindTo": "ok", "expr": "computed_values.rate < 2"},
    ],
    "view": {"elements": [{"kind": "metric", "label": "Failed, %", "data": {"bind": "computed_values.rate"}}]},
}


class Decision:
    def __init__(self, server, cards=(CARD,), token=None, text=WORDS, **fields):
        self.server, self.board = server, BoardClient(server)
        self.board.upsert(*cards)
        self.board.settled()
        # Each has a project of its own, so that a digest finds it among its like.
        self.project = fields.pop("project", f"p-{self.board.id}".lower().replace("_", "-"))
        body = {"note": "We roll out the kiosk firmware.", "project": self.project, **fields}
        body["assumes"] = {"value": "ok", "text": text}
        reply = self.board.request("POST", "/cards/pay/record", body, token=token)
        assert reply.status == 200, reply.json()
        self.id, self.warnings = reply.json()["id"], reply.json()["warnings"]
        self.finding_id = f"find-assumption-{self.id}"

    def state(self):
        return read(self.server, self.id)["assumption"]["state"]

    def wait_for(self, state):
        until(lambda: self.state() == state)

    def trip(self):
        self.board.patch("pay", failed=35)
        self.wait_for("broken")

    def recover(self):
        self.board.patch("pay", failed=10)
        self.wait_for("holds")

    def line(self, **options):
        asked = {"query": "roll out the kiosk firmware", "project": self.project, "scope": "project", **options}
        lines = self.server.post("/v1/digest", {"min_sim": 0, **asked})["text"].splitlines()
        return next(line for line in lines if line.lstrip("-*# ").startswith(f"{self.id} — "))

    def listed(self):
        nodes = self.server.get("/v1/drift")["nodes"]
        return [mark["reason"] for one in nodes if one["id"] == self.id for mark in one["marks"]]

    def finding(self):
        reply = self.server.request("GET", f"/v1/nodes/{self.finding_id}")
        return reply.json()["frontmatter"]["status"] if reply.status == 200 else None
