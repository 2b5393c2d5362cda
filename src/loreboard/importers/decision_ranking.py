"""Estimate which passage of a record states its choice, from its place, its wording and its words.

A score is a weighted sum of features. `python -m benchmarks.fit_summaries` writes the weights to decision_ranking.json.
"""

import json
import math
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files

from loreboard.importers import decision_cues as cues
from loreboard.importers.decision_passages import Passage
from loreboard.importers.document import Document
from loreboard.importers.frontmatter import label

WEIGHTS: dict[str, dict[str, float]] = json.loads(files(__package__).joinpath("decision_ranking.json").read_bytes())

Features = Mapping[str, float]

_CHARS_COUNTED = 20_000
# Later places in a section share a weight.
_PLACES = (1, 2, 3, 5, 9)
_BOLD_STATEMENT = re.compile(r"\*\*(?:[^\s*]+\s+){4}")
_CODE = re.compile(r"[a-z][A-Z_]|[={}/]|::|\w\(")
_PROMISING = cues.any_of(r"\b(?:decisions?|propos\w+|recommend\w*|solution|chosen|selected|conclusion|changes)\b")


def chances(model: str, rows: Sequence[Features]) -> list[float]:
    """Return the chance that each row is the one to take. They add up to 1."""
    weights = WEIGHTS[model]
    scores = [sum(weights.get(name, 0) * value for name, value in row.items()) for row in rows]
    best = max(scores)
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds)
    return [one / total for one in odds]


def features(document: Document, passages: Sequence[Passage]) -> list[Features]:
    """Describe each passage. The first is the title, which stands for taking none."""
    title, *rest = passages
    counts = Counter(cues.topic_stems(document.text[:_CHARS_COUNTED]))
    headings = (block.text for block in document.blocks if block.level and block is not document.heading)
    in_headings = cues.topic_words(" ".join(headings)[:_CHARS_COUNTED])
    # The rest of a record keeps coming back to what was chosen.
    repeated = [sum(math.log1p(counts[word]) for word in one.words) / (len(one.words) + 3) for one in rest]
    most_repeated = max(repeated, default=0) or 1
    rows: list[Features] = [{"none": 1}]
    for one, names, repetition in zip(rest, _signs(rest), repeated, strict=True):
        shared = len(one.words & title.words)
        amounts = {
            "repeated words": repetition / most_repeated,
            "title words": min(shared / min(len(title.words) or 1, 3), 1),
            "heading words": 2 * len(one.words & in_headings) / (len(one.words) + 3),
            "title words in the heading": len(title.words & cues.topic_words(one.subheading.text[:100])) > 1,
            "code": min(len(_CODE.findall(one.text)) / (len(one.words) + 3), 1),
            "cuts": one.text.count("…") / 2,
            "other words": math.log1p(len(one.words) - shared),
            "length": math.log1p(len(one.text)) / 2,
        }
        rows.append(amounts | dict.fromkeys([*names, f"title words {min(shared, 4)}"], 1))
    return rows


def shape(passage: Passage) -> str:
    """Return a passage's form, with a sentence that leads in to a list apart from the others."""
    is_list = passage.form == "sentence" and "; " in passage.text.partition(": ")[2]
    return ("lead-in" if is_list else passage.form) + (" cut short" if "…" in passage.text else "")


def _signs(passages: Sequence[Passage]) -> Iterator[list[str]]:
    """Yield the names of where each passage stands, and of its wording there."""
    likeliest = min((one.section for one in passages), key=lambda section: section.kind).name if passages else ""
    sentences: Counter[object] = Counter()
    sections: dict[str, set[int]] = defaultdict(set)
    parts: dict[int, set[int]] = defaultdict(set)
    for one in passages:
        section, part = id(one.section), (id(one.section), one.subheading.start)
        kind = "front matter" if one.form == "stated" else one.section.name
        sections[kind].add(section)
        if one.subheading.text:
            parts[section].add(one.subheading.start)
        place, (wording, names) = bisect(_PLACES, sentences[section]), cues.signs(one.text)
        heading = one.subheading.text or one.section.heading.text
        conditions = {
            f"item, place {min(place, 1)}": one.block.is_item,
            "bold": not one.place and _BOLD_STATEMENT.match(one.block.text),
            f"{kind}, promising heading": _PROMISING.search(one.section.heading.text[:100]),
            "promising subheading": _PROMISING.search(one.subheading.text[:100]),
            "under a side heading": cues.SIDE_HEADING.match(label(heading[:60])),
        }
        yield [
            *names,
            *(name for name, holds in conditions.items() if holds),
            one.form,
            f"{shape(one)}, place {min(place, 1)}",
            f"{kind}, place {place}",
            f"{kind}, section {min(len(sections[kind]), 3)}",
            f"{kind}, in a record with {likeliest}",
            f"{kind}, wording {wording:d}",
            f"wording {wording:d}, place {min(place, 2)}",
            f"part {min(len(parts[section]), 3)}, place {min(sentences[part], 3)}",
            f"sentence {min(one.place, 3)}",
        ]
        if one.form == "sentence":
            sentences.update([section, part])
