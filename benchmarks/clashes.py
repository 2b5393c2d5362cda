"""Score how capture marks clashing statements, through a real server.

python -m benchmarks.clashes [--split held-out] [--misses] [--peps FOLDER]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.drafter import DATA, lines
from benchmarks.harness import Server


def contradicted(server, text, project):
    """Capture a text. Return its node, and the ids that it was marked as contradicting."""
    reply = server.post("/v1/capture", {"text": text, "context": {"project": project}})
    return reply["nodes"][0], [other["id"] for other in reply.get("unsettled", ()) if other["contradicts"]]


def score_pairs(server, split):
    """Capture each pair in a project of its own, and count the marked and the unmarked."""
    counts, misses = Counter(), []
    for number, row in enumerate(lines(DATA / f"clashes-{split}.jsonl")):
        old, _ = contradicted(server, row["old"], f"pair-{number}")
        new, marked = contradicted(server, row["new"], f"pair-{number}")
        label, verdict = "clash" if row["clash"] else "look-alike", "marked" if old["id"] in marked else "unmarked"
        counts.update([f"{label}, {verdict}", f"{label} ({row['kind']}), {verdict}"])
        if (old["id"] in marked) != row["clash"]:
            misses.append(f"{label} {verdict}: {row['old']} ({old['type']}) / {row['new']} ({new['type']})")
    return counts, misses


def score_titles(server, folder):
    """Capture every PEP's title as a note in one project. They name different proposals, so a mark counts as wrong."""
    with Server.on_graph(folder / "nodes.tar.gz") as peps:
        titles = [one["title"] for one in peps.get("/v1/status?titles=1")["titles"] if one["id"].startswith("dec-pep")]
    counts, misses = Counter(), []
    for title in titles:
        _, marked = contradicted(server, f"Note: {title.partition(': ')[2] or title}", "python")
        counts[f"PEP title, {'marked' if marked else 'unmarked'}"] += 1
        misses += [f"title marked: {title} / {other}" for other in marked]
    return counts, misses


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["tuning", "held-out"], default="tuning")
    parser.add_argument("--misses", action="store_true", help="list what it got wrong")
    parser.add_argument("--peps", type=Path, help="also score the titles of the PEP set in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        scores = [score_pairs(server, options.split), *([score_titles(server, options.peps)] if options.peps else [])]
    for counts, misses in scores:
        print(*(f"{count:4}  {name}" for name, count in sorted(counts.items())), sep="\n")
        print(*(misses if options.misses else ()), sep="\n")


if __name__ == "__main__":
    main()
