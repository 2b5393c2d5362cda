"""A loopback server that misbehaves to order."""

import json
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace


def reply(status, body, **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n{lines}\r\n".encode() + body


def passed_on(server, request):
    """Return the real server's answer to a request."""
    headers = {name: request.headers[name] for name in ("Idempotency-Key",) if name in request.headers}
    token = request.headers["Authorization"].removeprefix("Bearer ")
    answer = server.request(request.command, request.path, request.json, token=token, headers=headers)
    return reply(answer.status, answer.content)


@contextmanager
def stand_in(answer, tls=None):
    """`answer(request)` returns the bytes to send. The connection is kept only after those of `reply`."""
    state = SimpleNamespace(answer=answer, seen=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.json = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
            state.seen.append(SimpleNamespace(path=self.path, headers=self.headers, port=self.client_address[1]))
            with suppress(OSError):
                sent = state.answer(self) or b""
                self.wfile.write(sent)
                self.close_connection = b" X\r\n" not in sent

        do_POST = do_CONNECT = do_GET

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True

    with Server(("127.0.0.1", 0), Handler) as listening:
        state.url = f"http://127.0.0.1:{listening.server_address[1]}"
        if tls:
            listening.socket = tls.wrap_socket(listening.socket, server_side=True)
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield state
        finally:
            listening.shutdown()
