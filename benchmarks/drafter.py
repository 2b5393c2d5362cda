"""Score the built-in drafter: types, duplicates and links.

python -m benchmarks.drafter [--split held-out] [--misses] [--peps FOLDER] [--comments GIT_DIR]
"""

import argparse
import json
import re
import subprocess
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.harness import Server
from loreboard.graph.capture import classifier, proposals
from loreboard.graph.registry import Registry

DATA = Path(__file__).parent / "data" / "captures"
TYPES = proposals.node_types(Registry())
# What `next --claim` hands out.
WORK = ("task", "issue", "incident")
RELATIONS = ("repeat", "paraphrase", "contradiction", "unrelated")
_TODO = re.compile(r"^[ \t]*# ?(?:TODO|FIXME)(?:\(.*?\))?:? +(.{20,}(?:\n[ \t]*# +\w.*)*)", re.MULTILINE)
_COMMENT = re.compile(r"(?:^[ \t]*// .*\n)+", re.MULTILINE)
_SENTENCES = re.compile(r"[A-Z][a-z]* .{40,400}\.")


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def labelled(name, split):
    return [row for row in lines(DATA / f"{name}.jsonl") if row["split"] == split]


def type_of(text):
    return classifier.classify(text, TYPES).type or "pending"


def score_types(rows):
    """Count the verdicts on work, on notes, on the other types, and on chatter, which should be left pending."""
    counts, misses = Counter(), []
    for row in rows:
        got = type_of(row["text"])
        group = "work" if row["type"] in WORK else row["type"] if row["type"] in ("note", "pending") else "other"
        verdict = "right" if got == row["type"] else f"read as {_outcome(got)}"
        counts[f"{group} {verdict}"] += 1
        if verdict != "right":
            misses.append(f"{row['type']} read as {got}: {row['text']}")
    return counts, misses


def _outcome(kind):
    return "work" if kind in WORK else kind if kind in ("note", "pending") else "another type"


def score_pairs(server, rows):
    """Capture each statement and its variants, and count what the server said of each variant."""
    counts, misses = Counter(), []

    def capture(text):
        return server.post("/v1/capture", {"text": text})

    for row in rows:
        [stored] = capture(row["stored"])["ids"]
        for relation in RELATIONS:
            reply = capture(row[relation])
            verdict = _verdict(reply, stored)
            counts[f"{relation} {verdict}"] += 1
            if verdict != {"repeat": "not stored", "unrelated": "stored"}.get(relation, "stored and reported"):
                misses.append(f"{relation} {verdict}: {row[relation]}")
    return counts, misses


def _verdict(reply, node_id):
    if "duplicate_of" in reply:
        return "not stored"
    return "stored and reported" if node_id in reply.get("resembles", ()) else "stored"


def todo_comments():
    """The standard library's TODO and FIXME comments, without the marker that would give them away."""
    library = Path(sysconfig.get_path("stdlib"))
    files = (path for path in sorted(library.rglob("*.py")) if "site-packages" not in path.parts)
    found = (text for path in files for text in _TODO.findall(path.read_text(encoding="utf-8", errors="replace")))
    return list(dict.fromkeys(re.sub(r"\s*\n\s*#\s*", " ", text) for text in found))


def code_comments(git_dir):
    """A repository's `//` comments in TypeScript that are whole sentences. They explain code, so none is work."""
    command = [
        "git",
        "--git-dir",
        git_dir,
        "grep",
        "-h",
        "-A1",
        r"^\s*// ",
        "HEAD",
        "--",
        "*.ts",
        ":!*test*",
        ":!*spec*",
    ]
    source = subprocess.run(command, capture_output=True, check=True, encoding="utf-8", errors="replace").stdout
    blocks = (re.sub(r"(?:^|\n)\s*// ", " ", block).strip() for block in _COMMENT.findall(source))
    return sorted({text for text in blocks if _SENTENCES.fullmatch(text) and not re.search("TODO|FIXME", text)})


def score_peps(folder):
    queries = [query for query in lines(folder / "queries.jsonl") if "model-written" not in query["source"]]
    report = {"types of everyday sayings": Counter(type_of(q["query"]) for q in queries if q["source"] == "fortunes")}
    report["types of SQLite's release notes"] = Counter(type_of(q["query"]) for q in queries if "sqlite" in q["source"])
    with Server.on_graph(folder / "nodes.tar.gz") as server:
        report["abstracts"] = _score_abstracts(server)
    with Server.on_graph(folder / "nodes.tar.gz") as server:
        report["links"] = Counter(_link_verdict(server, query) for query in queries)
    return report


def _score_abstracts(server):
    """Capture each live PEP's abstract as it is, negated, with a number changed, and with two words swapped."""
    changes = {
        "repeated": lambda text: text,
        "negated": lambda text: re.sub(r"\b(is|are|will|should|can) ", r"\1 not ", text, count=1),
        "renumbered": lambda text: re.sub(r"\d+", lambda found: str(int(found[0]) + 1), text, count=1),
        "swapped": lambda text: re.sub(r"(\w{4,}) (of|to|from|over) (\w{4,})", r"\3 \2 \1", text, count=1),
    }
    counts = Counter()
    for title in server.get("/v1/status?titles=1")["titles"]:
        node = server.get(f"/v1/nodes/{title['id']}")
        header = node["frontmatter"]
        if header.get("status") == "active" and "superseded_by" not in node:
            for name, change in changes.items():
                if (text := change(header["summary"])) != header["summary"] or name == "repeated":
                    reply = server.post("/v1/capture", {"text": text, "context": {"project": "python"}})
                    counts[f"{name} {_verdict(reply, node['id'])}"] += 1
    return counts


def _link_verdict(server, query):
    reply = server.post("/v1/capture", {"text": query["query"][:4000]})
    edges = server.get(f"/v1/nodes/{reply['ids'][0]}")["frontmatter"]["edges"]
    peps = {edge["to"] for edge in edges if edge["to"].startswith("dec-pep-")}
    if not query["relevant"]:
        return f"unrelated text, {'linked' if peps else 'no link'}"
    return f"about a PEP, {'linked to it' if peps & {*query['relevant']} else 'only to others' if peps else 'no link'}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["tuning", "held-out"], default="tuning")
    parser.add_argument("--misses", action="store_true", help="list what it got wrong")
    parser.add_argument("--peps", type=Path, help="also score outside text, with the PEP set in this folder")
    parser.add_argument("--comments", help="also score the code comments of the repository with this git directory")
    options = parser.parse_args()
    types, type_misses = score_types(labelled("sentences", options.split))
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        pairs, pair_misses = score_pairs(server, labelled("pairs", options.split))
    everyday, everyday_misses = score_types(labelled("everyday", options.split))
    report = {"types": types, "everyday captures": everyday, "pairs": pairs}
    if options.comments:
        report["types of code comments"] = Counter(map(type_of, code_comments(options.comments)))
    if options.peps:
        report |= {"types of TODO comments": Counter(map(type_of, todo_comments())), **score_peps(options.peps)}
    for heading, counts in report.items():
        print(heading, *(f"  {count:4}  {name}" for name, count in sorted(counts.items())), sep="\n")
    if options.misses:
        print(*type_misses, *everyday_misses, *pair_misses, sep="\n")


if __name__ == "__main__":
    main()
