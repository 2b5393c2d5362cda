"""Other programs doing the same jobs on the same text, for scale. Each returns named calls to time."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager

from loreboard.model.nodefile import NodeFile

MEMORY_SERVER = "@modelcontextprotocol/server-memory"


def _parts(text):
    file = NodeFile(text)
    return file.get("title"), file.get("summary"), file.body


@contextmanager
def raw_commit(folder):
    """One durable SQLite commit of a node's size: the floor under any write."""
    with closing(sqlite3.connect(folder / "raw.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (text)")
        yield lambda text: database.execute("INSERT INTO t VALUES (?)", [text])


@contextmanager
def fts5(nodes):
    """SQLite's full-text search, in process and in memory: any word, ranked by BM25."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE t USING fts5(title, summary, body, tokenize=porter)")
        database.executemany("INSERT INTO t VALUES (?, ?, ?)", (_parts(text) for _, text in nodes))

        def search(prompt):
            words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", prompt))
            ranked = "SELECT title, summary FROM t WHERE t MATCH ? ORDER BY bm25(t, 3, 2, 1) LIMIT 20"
            return database.execute(ranked, [words]).fetchall()

        yield search


def install(package, folder):
    """Return the folder of an npm package, or None without npm."""
    if not shutil.which("npm"):
        return None
    command = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, package]
    if subprocess.run(command).returncode:
        return None
    return folder / "node_modules" / package


@contextmanager
def memory_server(package, folder, nodes):
    """Its search and its write, over stdio."""

    def entity(node_id, text):
        return {"name": node_id, "entityType": "node", "observations": list(_parts(text))}

    store = folder / "memory.jsonl"
    store.write_text("\n".join(json.dumps({"type": "entity", **entity(*one)}) for one in nodes), encoding="utf-8")
    program = package / "dist" / "index.js"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["node", program], env={**os.environ, "MEMORY_FILE_PATH": str(store)}, **pipes) as process:

        def call(method, **params):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            process.stdin.write(json.dumps(message).encode() + b"\n")
            process.stdin.flush()
            if json.loads(process.stdout.readline())["result"].get("isError"):
                raise RuntimeError(f"the memory server failed {params['name']}")

        client = {"name": "benchmark", "version": "1"}
        call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        yield (
            lambda prompt: call("tools/call", name="search_nodes", arguments={"query": prompt}),
            lambda node: call("tools/call", name="create_entities", arguments={"entities": [entity(*node)]}),
        )
