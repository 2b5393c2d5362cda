"""The gardener's sweeps, and asking a question."""

from benchmarks import corpus
from benchmarks.timing import milliseconds, typical


def measure(server, ids, fresh):
    filed = []
    first = milliseconds(lambda: filed.extend(server.post("/v1/gardener", {})["filed"]))
    return {
        "gardener, first sweep, ms": first,
        "gardener, findings filed": len(filed),
        "gardener, later sweep, ms": typical(lambda _: server.post("/v1/gardener", {}), range(3)),
        "ask a question, ms": typical(lambda text: server.post("/v1/questions", {"text": text}), corpus.prompts(30, 2)),
    }
