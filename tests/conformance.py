"""Runs the MCP conformance suite against a scratch server. It needs Node 22 and npm, so `make test` leaves it out.

python -m tests.conformance [SCENARIO ...]
"""

import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks import peers
from benchmarks.harness import Server

# The others need the suite's own example tools, sessions, or capabilities that we do not declare.
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "dns-rebinding-protection",
]


def relay_to(server):
    """The suite sends no token. This adds one, and passes on everything else, Host and Origin included."""

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name.title(): value for name, value in self.headers.items()}
            reply = server.request(self.command, self.path, body, headers=headers)
            self.send_response_only(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_DELETE = do_POST

    return ThreadingHTTPServer(("127.0.0.1", 0), Relay)


def main():
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch) / "home") as server, relay_to(server) as relay:
        suite = peers.install("@modelcontextprotocol/conformance", Path(scratch) / "npm")
        if suite is None:
            sys.exit("npm could not install the suite")
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        command = ["node", suite / "dist" / "index.js", "server", "--url", f"http://127.0.0.1:{relay.server_port}/mcp"]
        scenarios = sys.argv[1:] or SCENARIOS
        failed = [one for one in scenarios if subprocess.run([*command, "--scenario", one], cwd=scratch).returncode]
        relay.shutdown()
    print(f"{len(scenarios) - len(failed)} passed, {len(failed)} failed", *failed)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
