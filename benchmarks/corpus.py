"""Seeded graphs and prompts of any size, for the speed benchmark.

The prose is the running Python's own docstrings, so word frequencies are those of technical English. Each
node is about a topic whose words and identifiers are worked into its sentences, so that the vocabulary and
its word pairs keep growing with the graph. A seed gives the same output on the same Python version.
"""

import re
import sysconfig
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

NODE_BYTES = 1_300
TOPICS = 5_000
IDENTIFIERS = 200_000
PROJECTS = ["checkout", "ledger", "mobile", "platform", "search", "warehouse"]


class Kind(NamedTuple):
    type: str
    prefix: str
    status: str


KIND_SHARES = {
    Kind("task", "task", "open"): 33,
    Kind("task", "task", "abandoned"): 5,
    Kind("decision", "dec", "active"): 36,
    Kind("decision", "dec", "rejected"): 4,
    Kind("artifact", "spec", ""): 16,
    Kind("issue", "issue", "open"): 3,
    Kind("question", "question", "open"): 2,
    Kind("norm", "norm", ""): 1,
}
EDGE_SHARES = {"relates-to": 40, "mentions": 25, "derived-from": 20, "constrained-by": 10, "governed-by": 5}
REQUESTS = [
    "Fix the {0} {1} bug in {name} before we touch the {2} code.",
    "Why did we decide on {0} {1} rather than {2} here?",
    "Add a test for {0} {1} and make sure {name} still handles {2}.",
    "Refactor {name} so that {0} {1} no longer depends on {2}.",
    "What should I know about {0} {1} before I change the {2} handling?",
]


def nodes(count: int, seed: int) -> Iterator[tuple[str, str]]:
    """Yield (id, file text). Edges point at earlier nodes, so any prefix is a whole graph."""
    random = Random(seed)
    earlier: list[str] = []
    for number in range(count):
        [kind] = random.choices(list(KIND_SHARES), list(KIND_SHARES.values()))
        topic = _topic(_zipf(random, TOPICS), seed)
        node_id = f"{kind.prefix}-{topic[0]}-{random.choice(topic[1:])}-{number}"
        text = _header(random, node_id, kind, topic, _edges(random, kind, earlier))
        while len(text) < NODE_BYTES - 40:
            text += _sentence(random, topic) + random.choice("   \n")
        yield node_id, text.rstrip() + "\n"
        earlier.append(node_id)


def prompts(count: int, seed: int) -> list[str]:
    """Return prompts of one to three sentences and at most 40 words, on the topics of that seed's graph."""
    random = Random(f"prompts {seed}")
    return [_prompt(random, _topic(_zipf(random, TOPICS // 10), seed)) for _ in range(count)]


def _prompt(random: Random, topic: list[str]) -> str:
    text = random.choice(REQUESTS).format(*topic, name=_identifier(random))
    for _ in range(random.randrange(3)):
        longer = f"{text} {_sentence(random, topic)}"
        if len(longer.split()) <= 40:
            text = longer
    return text


def _header(random: Random, node_id: str, kind: Kind, topic: list[str], edges: dict[str, str]) -> str:
    fields = {
        "id": node_id,
        "type": kind.type,
        "project": PROJECTS[_zipf(random, len(PROJECTS), head=3)],
        "title": " ".join([*topic[:2], *random.choice(_sentences())[:4]]).capitalize().rstrip(","),
        "summary": f"{_sentence(random, topic)} {_sentence(random, topic)}"[:500].rstrip(),
        "status": kind.status,
        "priority": random.choice(["p1", "p2", "p3", "", ""]) if kind.type == "task" else "",
        "date": date(2023, 1, 1) + timedelta(days=random.randrange(1_000)),
    }
    lines = [f"{key}: {value}" for key, value in fields.items() if value]
    if edges:
        lines += ["edges:", *(f"  - {{type: {edge}, to: {target}}}" for target, edge in edges.items())]
    return "\n".join(["---", *lines, "---", "", ""])


def _edges(random: Random, kind: Kind, earlier: list[str]) -> dict[str, str]:
    """Return edge types by target: the oldest nodes become hubs, and the rest link to recent work."""
    edges: dict[str, str] = {}
    for _ in range(random.randint(1, 5) if earlier else 0):
        if random.random() < 0.3:
            target = earlier[_zipf(random, len(earlier))]
        else:
            target = random.choice(earlier[-500:])
        [edges[target]] = random.choices(list(EDGE_SHARES), list(EDGE_SHARES.values()))
        if target.startswith(kind.prefix) and random.random() < 0.08:
            edges[target] = {"dec": "supersedes", "task": "blocks"}.get(kind.prefix, edges[target])
    return edges


def _sentence(random: Random, topic: list[str]) -> str:
    words = list(random.choice(_sentences()))
    words[random.randrange(len(words))] = random.choice(topic)
    if random.random() < 0.3:
        words.insert(random.randrange(1, len(words)), _identifier(random))
    return " ".join(words).rstrip(",") + "."


def _identifier(random: Random) -> str:
    rank = _zipf(random, IDENTIFIERS)
    words = _vocabulary()
    first, second = words[rank * 7 % len(words)], words[rank * 31 // 17 % (len(words) - 1)]
    forms = [f"{first}_{second}", f"src/{first}/{second}.py", f"{first}.{second}()", f"OPS-{rank}"]
    return forms[rank % len(forms)]


def _zipf(random: Random, size: int, head: int = 10) -> int:
    """Return a rank below `size`, drawn in proportion to 1 / (rank + head)."""
    return min(int(head * ((size + head) / head) ** random.random()) - head, size - 1)


@cache
def _topic(number: int, seed: int) -> list[str]:
    return Random(f"topic {number} {seed}").sample(_vocabulary(), 6)


@cache
def _vocabulary() -> list[str]:
    """Return the corpus's plain words, less the commonest."""
    counts = Counter(word for sentence in _sentences() for word in sentence)
    return [word for word, _ in counts.most_common()[150:] if re.fullmatch("[a-z]{4,14}", word)]


@cache
def _sentences() -> list[tuple[str, ...]]:
    library = Path(sysconfig.get_path("stdlib"))
    found: set[tuple[str, ...]] = set()
    for path in [*library.glob("*.py"), *library.glob("*/*.py")]:
        if path.parent.name not in {"site-packages", "test"}:
            for docstring in path.read_text(encoding="utf-8", errors="replace").split('"""')[1::2]:
                prose = re.findall(r"\b[A-Z][a-z]+ [A-Za-z0-9_,' -]{20,170}(?=\.)", " ".join(docstring.split()))
                found.update(tuple(sentence.split()) for sentence in prose)
    return sorted(found)
