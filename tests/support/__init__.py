"""What many tests need: node text, small graphs on disk, and ways to look at a home from outside."""

import asyncio
import io
import os
import subprocess
import tarfile
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

ROOT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("LOREBOARD_TEST_DATA", ROOT.parent / "shared" / "data"))
TYPES = {
    "dec": "decision",
    "art": "artifact",
    "spec": "artifact",
    "brief": "briefing",
    "corr": "correction",
    "find": "finding",
    "proj": "project",
    "wf": "workflow",
    "run": "workflow-run",
    "cap": "capture-pending",
    "inc": "incident",
}


def outside_data(name):
    if not (SHARED / name).exists():
        pytest.skip(f"needs the outside data set {name}; set LOREBOARD_TEST_DATA to the folder that holds it")
    return SHARED / name


def node(node_id, *edges, body="", **fields):
    """Return a node file. Each edge is "type target"; a field set to None is left out."""
    prefix = node_id.partition("-")[0]
    header = {"id": node_id, "type": TYPES.get(prefix, prefix), "title": "Untitled", "summary": "Nothing."}
    header |= {"date": "2026-03-02", **fields}
    lines = [f"{key}: {value}" for key, value in header.items() if value is not None]
    if edges:
        lines += ["edges:", *("  - {{type: {}, to: {}}}".format(*edge.split()) for edge in edges)]
    return "---\n" + "\n".join(lines) + f"\n---\n{body}\n"


def schema(node_id, payload, *, code="", version="2026.03.02.1", **fields):
    kind = "edge-schema" if "edge_type" in payload else "node-schema" if "node_type" in payload else "queue-policy"
    body = f"```json\n{payload}\n```" + (f"\n\n```js\n{code}\n```" if code else "")
    return node(node_id, body=body, kind=kind, schema_version=version, **fields)


def write_graph(folder, *texts):
    (folder / "nodes").mkdir(parents=True, exist_ok=True)
    for text in texts:
        node_id = text.split("id: ", 1)[1].split()[0]
        (folder / "nodes" / f"{node_id}.md").write_bytes(text.encode())
    return folder


def try_put(server, text, token=None, **options):
    return server.request("POST", "/v1/nodes", {"nodes": [{"node": text, **options}]}, token=token).json()["results"][0]


def put(server, *texts, token=None):
    return server.post("/v1/nodes", {"nodes": list(texts)}, token=token)["results"]


def read(server, node_id):
    return server.get(f"/v1/nodes/{node_id}")


def edit(server, node_id, old, new, token=None):
    current = read(server, node_id)
    assert old in current["raw"]
    return try_put(server, current["raw"].replace(old, new), token, if_exists="update", revision=current["revision"])


def set_status(server, node_id, status, token=None):
    return server.request("POST", f"/v1/nodes/{node_id}/status", {"status": status}, token=token)


def add_edge(server, node_id, kind, to, token=None):
    return server.request("POST", f"/v1/nodes/{node_id}/edges", {"type": kind, "to": to}, token=token)


def edges_of(server, node_id):
    return [f"{edge['type']} {edge['to']}" for edge in read(server, node_id)["frontmatter"]["edges"]]


def new_member(server, name):
    """Create a person who is no admin, and return their token."""
    put(server, node(f"person-{name}", title=name.title(), email=f"{name}@example.test"))
    return server.post("/v1/admin/tokens", {"person": f"person-{name}"})["token"]


def activate(server, author, text):
    """Write a schema or workflow with one token, and activate it with the admin's."""
    [written] = put(server, text, token=author)
    assert set_status(server, written["id"], "active").status == 200


def failure(reply):
    """Return the status and code of a failed request, having checked its envelope."""
    error = reply.json()["error"]
    assert error["message"]
    assert all(isinstance(detail, str) for detail in error["details"])
    return reply.status, error["code"]


def database_bytes(home):
    """Return a home's SQLite files. Another process reads them, since closing one here would drop our locks on it."""
    return subprocess.check_output(["cat", *home.glob("loreboard.db*")], stdin=subprocess.DEVNULL)


def untar(content):
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}


def git(repository, *arguments, stdin=None):
    done = subprocess.run(["git", "-C", repository, *arguments], capture_output=True, input=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout


def exported_and_mirrored(server):
    """Return the export's files, having checked that the mirror is sound and holds exactly them."""
    reply = server.request("GET", "/v1/export")
    mirror = server.home / "graph.git"
    git(mirror, "fsck", "--strict")
    assert git(mirror, "rev-parse", "main").decode().strip() == reply.headers["x-substrate-head"]
    files = untar(reply.content)
    assert files == untar(git(mirror, "archive", "main"))
    assert int(reply.headers["x-substrate-node-count"]) == len(files)
    return files


@asynccontextmanager
async def mcp_client(server, token=None, path="/mcp", mode="auto"):
    headers = {"Authorization": f"Bearer {token or server.token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(server.url + path, http_client=http), mode=mode) as client,
    ):
        yield client


def with_mcp(server, use, **options):
    async def session():
        async with mcp_client(server, **options) as client:
            return await use(client)

    return asyncio.run(session())


def call_tool(server, name, arguments, **options):
    return with_mcp(server, lambda client: client.call_tool(name, arguments), **options)
