"""The configuration files in the manual, given to the programs that they are for."""

import re
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from benchmarks.board_client import BoardClient
from benchmarks.ports import free_port
from tests.support import ROOT, node
from tests.support.certificates import self_signed
from tests.support.monitoring import eventually, serve

PAGE = ROOT / "docs/operating/deploying.md"


def shown(language):
    [text] = re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return text


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"needs {name}")


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = tmp_path / "loreboard.service"
    unit.write_text(shown("ini").replace("/opt/loreboard/bin", str(Path(sys.executable).parent)), encoding="utf-8")
    done = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True, timeout=60)
    assert (done.returncode, "loreboard" in done.stdout + done.stderr) == (0, False), done.stderr


def test_nginx_passes_writes_tools_streams_and_large_bodies_and_logs_no_secret(home, tmp_path):
    nginx, (certificate, _) = program("nginx"), self_signed(tmp_path)
    port = free_port()
    trusting = ssl.create_default_context(cafile=certificate)
    with serve(home, public_url="https://kb.example.com") as server:
        site = shown("nginx").replace("8377", str(server.port)).replace("listen 443", f"listen 127.0.0.1:{port}")
        site = re.sub("/etc/ssl/loreboard|/var/log/nginx", str(tmp_path), site)
        paths = "".join(f"{one}_temp_path {one};" for one in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        config = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths}\n{site} }}"
        (tmp_path / "nginx.conf").write_text(config, encoding="utf-8")
        headers = {"Host": "kb.example.com", "Authorization": f"Bearer {server.token}"}
        with (
            subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy,
            httpx2.Client(
                base_url=f"https://127.0.0.1:{port}", headers=headers, verify=trusting, trust_env=False
            ) as http,
        ):
            try:
                eventually((tmp_path / "pid").exists)
                request_id = use(http, BoardClient(server))
                server.stop()
                assert http.get(f"/v1/me?token={server.token}").status_code == 502
            finally:
                proxy.terminate()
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
