"""Run the real command and the real server on a scratch home. Tests and benchmarks share this."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

COMMAND = [sys.executable, "-m", "loreboard"]

# Or each process that we start would compile the package again, which no installed one does.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


class Databases:
    """While `cluster` is set, each home gets a PostgreSQL database of its own in place of its SQLite file."""

    def __init__(self):
        self.cluster, self._urls, self._lock = None, {}, threading.Lock()

    def url(self, home):
        if self.cluster is None:
            return None
        with self._lock:
            if (home := Path(home).resolve()) not in self._urls:
                self._urls[home] = self.cluster.migrated_database()
            return self._urls[home]

    def env(self, home):
        return {"LOREBOARD_DATABASE_URL": url} if (url := self.url(home)) else {}

    @contextmanager
    def on(self, cluster):
        self.cluster = cluster
        try:
            yield
        finally:
            self.cluster = None
            while self._urls:
                cluster.drop(self._urls.popitem()[1])


DATABASES = Databases()


def loreboard(home, *arguments, check=True, env=None):
    command = [*COMMAND, *map(str, arguments), "--home", str(home)]
    env = {**DATABASES.env(home), **(os.environ if env is None else env)}
    done = subprocess.run(command, capture_output=True, text=True, encoding="utf-8", env=env)
    if check and done.returncode:
        raise RuntimeError(f"{arguments} exited {done.returncode}: {done.stdout}{done.stderr}")
    return done


def mint(home, person, *options):
    return loreboard(home, "token", "mint", "--person", person, *options).stdout.strip()


@contextmanager
def agent_session(folder, env):
    """Yield a `loreboard mcp` process that has listed its tools, as an agent's host would have it."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "host", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "mcp"], env=env, cwd=folder, **pipes) as process:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            assert "id" not in message or "result" in json.loads(process.stdout.readline())
        yield process


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    def json(self):
        return json.loads(self.content)


class Endpoint:
    """Requests to a running server. A subclass starts one, and sets `url` and `port`."""

    def __init__(self, home, token):
        self.home, self.token = Path(home), token
        self._local = threading.local()
        self._connections = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        for connection in self._connections:
            connection.close()

    def request(self, method, path, body=None, *, token=None, headers=None):
        """Send one request on this thread's kept-alive connection. A dict or list is sent as JSON."""
        if not hasattr(self._local, "connection"):
            self._local.connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
            self._connections.append(self._local.connection)
        connection, used = self._local.connection, getattr(self._local, "used", 0)
        self._local.used = time.monotonic()
        # The server closes a connection that has been idle for 75 seconds.
        if self._local.used - used > 60:
            connection.close()
        sent = {
            "Authorization": f"Bearer {self.token if token is None else token}",
            "Content-Type": "application/json",
            **(headers or {}),
        }
        connection.request(method, path, json.dumps(body).encode() if isinstance(body, dict | list) else body, sent)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())

    def get(self, path, **options):
        return self._succeeded(self.request("GET", path, **options))

    def post(self, path, body, **options):
        return self._succeeded(self.request("POST", path, body, **options))

    @staticmethod
    def _succeeded(reply):
        if reply.status not in (200, 201):
            raise RuntimeError(f"HTTP {reply.status}: {reply.content.decode()}")
        return reply.json()


class Server(Endpoint):
    """A `loreboard serve` process. Without a token it uses the one that a first start prints."""

    def __init__(self, home, token=None, env=None, options=()):
        super().__init__(home, token)
        # Tests and benchmarks outrun any agent.
        env = {"LOREBOARD_RATE_LIMIT": "0", **DATABASES.env(home), **(env or os.environ)}
        self.process = self._start(["serve", "--home", str(home), "--port", "0", *options], env)
        self.greeting = ""
        for line in self.process.stdout:
            self.greeting += line
            if found := re.search(r"https?://127\.0\.0\.1:(\d+)", line):
                self.url, self.port = found[0], int(found[1])
                break
        else:
            raise RuntimeError(f"the server exited with {self.process.wait()}")
        if shown := re.search(r"spor_pat_\w+", self.greeting):
            self.token = token or shown[0]

    def _start(self, arguments, env):
        return subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, text=True, encoding="utf-8", env=env)

    @classmethod
    @contextmanager
    def on_graph(cls, path):
        with tempfile.TemporaryDirectory() as home:
            loreboard(home, "import", path)
            with cls(home) as server:
                yield server

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(120)
        self.process.stdout.close()
        super().stop()
