"""A server as its operator sees it: its log, its metrics and its child processes."""

import json
import os
import time
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.servers import ForkedServer


def serve(home, token=None, options=(), kind=ForkedServer, **settings):
    named = {f"LOREBOARD_{name.upper()}": str(value) for name, value in settings.items()}
    return kind(home, token, os.environ | named, options)


def entries(log):
    return [json.loads(line) for line in log.splitlines()]


def samples(server, token=None):
    reply = server.request("GET", "/metrics", token=token)
    assert reply.status == 200
    return [one for family in text_string_to_metric_families(reply.content.decode()) for one in family.samples]


def total(found, name, **labels):
    return sum(one.value for one in found if one.name == name and labels.items() <= one.labels.items())


def eventually(holds, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def children(server, word):
    """Return the server's child processes that have this in their command line."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        if _stat(process.name)[1:2] == [str(server.process.pid)] and word in _read(process / "cmdline"):
            found.append(int(process.name))
    return found


def has_ended(pid):
    return _stat(pid)[:1] in ([], ["Z"])


def _stat(pid):
    return _read(Path(f"/proc/{pid}/stat")).rpartition(")")[2].split()


def _read(path):
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
