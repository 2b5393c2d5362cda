"""The configuration files in the manual, given to the programs that they are for."""

import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from benchmarks.board_client import BoardClient
from benchmarks.ports import free_port
from tests.support import node
from tests.support.certificates import self_signed
from tests.support.monitoring import serve
from tests.support.proxy import nginx, shown


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"needs {name}")


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = tmp_path / "loreboard.service"
    unit.write_text(shown("ini").replace("/opt/loreboard/bin", str(Path(sys.executable).parent)), encoding="utf-8")
    done = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True, timeout=60)
    assert (done.returncode, "loreboard" in done.stdout + done.stderr) == (0, False), done.stderr


def test_nginx_passes_writes_tools_streams_and_large_bodies_and_logs_no_secret(home, tmp_path):
    port, trusting = free_port(), ssl.create_default_context(cafile=self_signed(tmp_path)[0])
    with serve(home, public_url="https://kb.example.com") as server, nginx(tmp_path, port, [server]):
        headers = {"Host": "kb.example.com", "Authorization": f"Bearer {server.token}"}
        address = f"https://127.0.0.1:{port}"
        with httpx2.Client(base_url=address, headers=headers, verify=trusting, trust_env=False) as http:
            request_id = use(http, BoardClient(server))
            server.stop()
            assert http.get(f"/v1/me?token={server.token}").status_code == 502
    logged = "".join(path.read_text() for path in tmp_path.glob("*.log"))
    assert request_id in logged
    assert server.token not in logged


def use(http, board):
    written = http.post("/v1/nodes", json={"nodes": [node("dec-a")]}, headers={"Origin": "https://kb.example.com"})
    assert written.json()["results"][0]["status"] == "created"
    assert http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).json()["result"]["tools"]
    assert http.get("/.well-known/oauth-authorization-server").json()["issuer"].startswith("https://kb.example.com")
    board.upsert({"id": "card"})
    assert http.post(f"{board.path}/cards/card/files", content=b"x" * 3_000_000).is_success
    with http.stream("GET", f"{board.path}/sse?clientId=watcher") as stream:
        frames = (line for line in stream.iter_lines() if line.startswith("data: "))
        next(frames)
        board.patch("card", word="changed")
        assert any("changed" in frame for frame in frames)
    return written.headers["X-Request-Id"]
