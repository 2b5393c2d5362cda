"""A board as its clients see it. Tests and benchmarks share this."""

import http.client
import itertools
import json
import time

_numbers = itertools.count()


class BoardClient:
    """Creates a new board, unless it is given the id of one."""

    def __init__(self, server, board_id=None):
        self.server = server
        self.id = board_id or server.post("/api/boards", {"id": f"board-{next(_numbers)}"})["board"]["id"]
        self.path = f"/api/boards/{self.id}"

    def request(self, method, path, body=None, **options):
        return self.server.request(method, self.path + path, body, **options)

    def try_tool(self, tool, **args):
        return self.request("POST", "/mcp", {"tool": tool, "args": args})

    def tool(self, tool, **args):
        return self.server.post(f"{self.path}/mcp", {"tool": tool, "args": args})["data"]

    def upsert(self, *cards):
        for card in cards:
            self.tool("manage.upsert-card", card_id=card["id"], candidate_card_content=card)

    def patch(self, card_id, **card_data):
        reply = self.request("PATCH", f"/cards/{card_id}", {"card_data": card_data})
        if reply.status != 200:
            raise RuntimeError(reply.content)

    def snapshot(self):
        return self.server.get(f"{self.path}/board-status")

    def until(self, holds, seconds=20):
        """Return the first snapshot of which something holds."""
        deadline = time.monotonic() + seconds
        while not holds(snapshot := self.snapshot()):
            if time.monotonic() > deadline:
                raise TimeoutError(json.dumps(snapshot)[:3000])
            time.sleep(0.02)
        return snapshot

    def settled(self):
        """Return a snapshot once no card is running or about to."""
        counts = ("in_progress", "eligible")
        return self.until(lambda snapshot: not any(snapshot["statusSnapshot"]["summary"][name] for name in counts))

    def events(self, client_id="watcher", token=None):
        return Events(self.server, f"{self.path}/sse?clientId={client_id}", token)


class Events:
    """An open event stream. `snapshot` is its first frame."""

    def __init__(self, server, path, token=None):
        # Shorter than the heartbeat, so that waiting for a frame that never comes fails.
        self._connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=14)
        self._connection.request("GET", path, headers={"Authorization": f"Bearer {token or server.token}"})
        self.response = self._connection.getresponse()
        self.ids = []
        self.snapshot = self.frame()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.response.close()
        self._connection.close()

    def frame(self):
        """Return the next frame's data, or None once the stream has ended."""
        while line := self.response.readline():
            if line.startswith(b"id: "):
                self.ids.append(int(line[4:]))
            elif line.startswith(b"data: "):
                return json.loads(line[6:])
        return None

    def until(self, **fields):
        """Return the next notification that has these fields."""
        while True:
            for notification in self.frame()["notifications"]:
                if fields.items() <= notification.items():
                    return notification
