"""Scores digests against labelled prompts, through a real server.

    python -m benchmarks.retrieval DATA_FOLDER [--split NAME]

The folder holds `nodes/` or `nodes.tar.gz`, and `queries.jsonl` with one `{query, relevant, source}` a line.
A query whose `relevant` is empty should find nothing.
"""

import argparse
import json
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from benchmarks.harness import Server

Query = dict[str, Any]

SAMPLE = 100
LOG_BYTES = 50_000


def score(server: Server, queries: list[Query]) -> dict[str, float]:
    """Return ranking figures for the labelled queries, and how often the others fire, also by source."""
    replies = [(query, server.post("/v1/digest", {"query": query["query"]})) for query in queries]
    figures = {}
    if positives := [(query, reply) for query, reply in replies if query["relevant"]]:
        reciprocals = [_reciprocal_rank(query, reply) for query, reply in positives]
        figures |= {
            "hit@1": fmean(value == 1 for value in reciprocals),
            "hit@5": fmean(value >= 1 / 5 for value in reciprocals),
            "mrr": fmean(reciprocals),
            "in_digest": fmean(value > 0 for value in reciprocals),
            "miss": fmean(not reply["found"] for _, reply in positives),
        }
    if fired := [(query["source"], reply["found"]) for query, reply in replies if not query["relevant"]]:
        figures["false_fire"] = fmean(found for _, found in fired)
        for source in sorted({source for source, _ in fired}):
            figures[f"false_fire/{source}"] = fmean(found for other, found in fired if other == source)
    return figures


def long_prompts(queries: list[Query], seed: int = 0) -> dict[str, list[Query]]:
    """Build harder sets from the same labels: many irrelevant sentences, or a pasted log."""
    random = Random(seed)
    positives = [query for query in queries if query["relevant"]]
    positives = random.sample(positives, min(SAMPLE, len(positives)))
    negatives = [query for query in queries if not query["relevant"]]

    def noise(count: int) -> list[str]:
        return [query["query"] for query in random.choices(negatives, k=count)]

    def buried(query: Query, count: int, position: int) -> Query:
        sentences = noise(count)
        sentences.insert(position, query["query"])
        return query | {"query": "\n".join(sentences)}

    return {
        "40 irrelevant sentences": [
            {"query": "\n".join(noise(40)), "relevant": [], "source": "joined"} for _ in range(SAMPLE)
        ],
        "among 5 irrelevant sentences": [buried(query, 5, random.randrange(6)) for query in positives],
        "among 39 irrelevant sentences": [buried(query, 39, random.randrange(40)) for query in positives],
        "after 39 irrelevant sentences": [buried(query, 39, 39) for query in positives],
        "before a 50 KB log": [
            query | {"query": f"{query['query']}\n{_log(random)}"}
            for query in positives + random.sample(negatives, min(SAMPLE, len(negatives)))
        ],
    }


def read_queries(folder: Path) -> list[Query]:
    return [json.loads(line) for line in (folder / "queries.jsonl").read_bytes().splitlines()]


@contextmanager
def serving(folder: Path) -> Iterator[Server]:
    """Serve the data folder's graph, unpacking it first if need be."""
    with tempfile.TemporaryDirectory() as scratch:
        if not (folder / "nodes").is_dir():
            with tarfile.open(folder / "nodes.tar.gz") as archive:
                archive.extractall(scratch, filter="data")
            folder = Path(scratch)
        with Server.on_graph(folder) as server:
            yield server


def main() -> None:
    parser = argparse.ArgumentParser(description="Score digests against labelled prompts.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", help="score only the queries whose `split` is this")
    arguments = parser.parse_args()
    queries = [query for query in read_queries(arguments.folder) if arguments.split in (None, query.get("split"))]
    with serving(arguments.folder) as server:
        for name, chosen in {"as written": queries, **long_prompts(queries)}.items():
            print(f"{name} ({len(chosen)} prompts)")
            for figure, value in score(server, chosen).items():
                print(f"  {figure:36}{value:.3f}")


def _reciprocal_rank(query: Query, reply: dict[str, Any]) -> float:
    ranked = enumerate(reply["node_ids"] if reply["found"] else [], start=1)
    return next((1 / rank for rank, node_id in ranked if node_id in query["relevant"]), 0.0)


def _log(random: Random) -> str:
    text = ""
    while len(text) < LOG_BYTES:
        text += (
            f"2026-03-02T10:{random.randrange(60):02}:{random.randrange(60):02}Z "
            f"{random.choice(['INFO', 'WARN', 'ERROR'])} worker-{random.randrange(8)} "
            f"request {random.choice(['finished', 'timed out', 'was refused'])} "
            f"id={random.getrandbits(32):08x} path=/v1/items/{random.randrange(9_999)}\n"
        )
    return text


if __name__ == "__main__":
    main()
