"""Estimate the chance that a node bears on a prompt or a file.

Logistic models turn the signals below into chances that mean the same in any graph, so one threshold serves all. Two
judge whether a prompt is about this project at all, one which node it is about if so, and one what governs a file.
`python -m benchmarks.fit_relevance` writes their weights to relevance.json.
"""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from math import exp, log, log1p, sqrt
from operator import mul
from typing import NamedTuple

from loreboard.graph.code.links import NO_LINKS, STRONGEST, Commit, FoundLinks, Tally, folders_of, name_of
from loreboard.graph.graph import Graph
from loreboard.graph.importing.provenance import whole_of
from loreboard.graph.lifecycle import is_live

Chances = dict[str, float]
Features = dict[str, list[float]]

# A chance below this counts as none.
MIN_CHANCE = 0.003
# With fewer citing commits than this, their subjects say little about what the project is.
MIN_COMMITS = 30
# How many folders above a file have a say, starting with the nearest that has links.
_FOLDERS = 2
_UNMATCHED = (0.0, 0.0, 0.0)

SIGNALS = {
    "topic": "bias evidence",
    "topic_by_commits": "bias evidence commit_overlap commit_vocabulary",
    "prompt": "bias share share_squared lead evidence evidence_by_share overlap coverage cosine is_ended "
    "votes votes_by_likeness popularity popularity_by_share",
    "file": "bias cited_share changed_share namesake_share cited_near cited_far changed_near changed_far named "
    "is_unlinked_file link popularity_by_link is_ended has_prompt prompt_squared prompt_by_link earlier has_earlier",
}
WEIGHTS: dict[str, dict[str, float]] = json.loads(files(__package__).joinpath("relevance.json").read_bytes())


class PromptEvidence(NamedTuple):
    """What search found for a prompt: among nodes, and among the subjects of commits that cite nodes."""

    hits: Sequence[tuple[str, float]]
    # For each hit: overlap, coverage and cosine.
    matches: Mapping[str, Sequence[float]]
    # The relevance gate's evidence, where 1 opens the gate.
    strength: float
    # Each with its likeness to the prompt, from 0 to 1.
    commits: Sequence[tuple[Commit, float]]
    # The best commit's score, and the share of the prompt's words that any commit has.
    commit_overlap: float
    commit_vocabulary: float

    @property
    def log_strength(self) -> float:
        return log(min(max(self.strength, 0.25), 4))


def chances(model: str, features: Features) -> Chances:
    weights = list(WEIGHTS[model].values())
    return {node_id: 1 / (1 + exp(-sum(map(mul, weights, row)))) for node_id, row in features.items()}


def topic_features(links: FoundLinks, evidence: PromptEvidence) -> Features:
    """Return the signals of each model that can judge whether a prompt is about this project."""
    features = {"topic": [1, evidence.log_strength]}
    if len(links.commits) >= MIN_COMMITS:
        features["topic_by_commits"] = [*features["topic"], log1p(evidence.commit_overlap), evidence.commit_vocabulary]
    return features


def topic_chances(features: Features) -> list[float]:
    return [chances(model, {model: row})[model] for model, row in features.items()]


def prompt_features(graph: Graph, links: FoundLinks, evidence: PromptEvidence) -> Features:
    """Return the signals for each node that the prompt, or a commit like it, suggests."""
    hits: dict[str, tuple[float, Sequence[float]]] = {}
    for node_id, score in evidence.hits:
        whole = whole_of(graph, node_id)
        hits.setdefault(whole.id if whole else node_id, (score, evidence.matches.get(node_id, _UNMATCHED)))
    best, second = [*(score for score, _ in hits.values()), 0, 0][:2]
    votes, likeness = Tally(), dict[str, float]()
    for commit, alike in evidence.commits:
        for node_id in commit.nodes:
            votes.add(node_id, alike**2 * sqrt(commit.weight / len(commit.nodes)))
            likeness[node_id] = max(alike, likeness.get(node_id, 0))
    strength = evidence.log_strength
    features = {}
    for node_id in (*hits, *votes.strongest()):
        if node_id in graph.nodes and node_id not in features:
            score, (overlap, coverage, cosine) = hits.get(node_id, (0, _UNMATCHED))
            share, alike, popularity = score / (best or 1), likeness.get(node_id, 0), _popularity(links, node_id)
            features[node_id] = [
                1,
                share,
                share**2,
                1 - second / best if share == 1 else 0,
                strength,
                strength * share,
                log1p(overlap),
                sqrt(coverage),
                cosine,
                not is_live(graph, graph.nodes[node_id]),
                sqrt(votes.share(node_id)),
                sqrt(votes.share(node_id) * alike),
                popularity,
                popularity * share,
            ]
    return features


def file_features(graph: Graph, links: FoundLinks, path: str, prompt: Chances | None, earlier: Chances) -> Features:
    """Return the signals for each node that is linked to a file or to the folders above it.

    `prompt` holds the chances from the conversation's prompt, if known, and `earlier` those from its other files.
    """
    folders = folders_of(path)[:-1] or [""]
    cited, changed = links.cited.get(path, NO_LINKS), links.changed.get(path, NO_LINKS)
    named = [links.named[place] for place in (path, folders[0]) if place in links.named]
    cited_near, cited_far = _nearest(links.cited_below, folders)
    changed_near, changed_far = _nearest(links.changed_below, folders)
    namesakes = links.by_name.get(name_of(path), NO_LINKS)
    tallies = [cited, changed, namesakes, *named, cited_near, changed_near, cited_far, changed_far]
    # What the conversation already suggests needs only a faint link to be weighed.
    leads = [
        one for known in (prompt or {}, earlier) for one in list(known)[:STRONGEST] if any(one in t for t in tallies)
    ]
    # Each tally's doubt keeps a share of very few links from counting for much.
    doubted = [
        (cited, 0),
        (changed, 0.2),
        (namesakes, 0.5),
        (cited_near, 1),
        (cited_far, 2),
        (changed_near, 0.5),
        (changed_far, 1),
    ]
    features = {}
    for node_id in dict.fromkeys([*(one for tally in tallies for one in tally.strongest()), *leads]):
        if node_id in graph.nodes:
            shares = [
                sqrt(tally[node_id] / (tally.total + doubt)) if node_id in tally else 0 for tally, doubt in doubted
            ]
            naming = sqrt(sum(tally.get(node_id, 0) for tally in named))
            link, lead = max(*shares, naming / 2), _lead(prompt or {}, node_id)
            features[node_id] = [
                1,
                *shares,
                naming,
                not (cited or changed),
                log(link + 0.05),
                _popularity(links, node_id) * sqrt(link),
                not is_live(graph, graph.nodes[node_id]),
                prompt is not None,
                lead**2 / 5,
                lead * link,
                _lead(earlier, node_id),
                bool(earlier),
            ]
    return features


def _nearest(below: Mapping[str, Tally], folders: Sequence[str]) -> list[Tally]:
    return [*(below[folder] for folder in folders if folder in below), *[NO_LINKS] * _FOLDERS][:_FOLDERS]


def _popularity(links: FoundLinks, node_id: str) -> float:
    return sqrt(links.popularity.share(node_id, doubt=3))


def _lead(known: Chances, node_id: str) -> float:
    return log(max(known.get(node_id, 0) / MIN_CHANCE, 1))


def strongest(*all_chances: Chances) -> Chances:
    """Return each node's best chance, the likeliest first."""
    pairs = sorted((pair for one in all_chances for pair in one.items() if pair[1] >= MIN_CHANCE), key=lambda p: -p[1])
    best: Chances = {}
    for node_id, chance in pairs:
        best.setdefault(node_id, chance)
    return best
