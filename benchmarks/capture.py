"""Capture with the built-in drafter, through both interfaces."""

from itertools import islice

from benchmarks.timing import call_tool, typical
from loreboard.model.nodefile import NodeFile


def measure(server, ids, fresh):
    files = [NodeFile(text) for text in islice(fresh, 100)]
    texts = [f"We decided that {file.get('summary')}" for file in files]
    longest = [" ".join(file.body for file in files[start::10])[:4000] for start in range(10)]

    def capture(text, **fields):
        server.post("/v1/capture", {"text": text, **fields})

    return {
        "capture, ms": typical(capture, texts[:50]),
        "capture, retried, ms": typical(capture, texts[:50]),
        "capture of a duplicate, ms": typical(lambda text: capture(text, context={"during": ids[0]}), texts[:50]),
        "capture over MCP, ms": typical(lambda text: call_tool(server, "capture", text=text), texts[50:]),
        "capture of 4,000 characters, ms": typical(capture, longest),
    }
