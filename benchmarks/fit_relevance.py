"""Fits the weights in graph/digests/relevance.json, and scores each source with weights fitted on the others.

    python -m benchmarks.fit_relevance --prompts FILE --repo CLONE:ADR_FOLDER[:COMMIT] ... --graph FOLDER ... [--write]

A repository gives the replay's tasks. Each is learnt with and without links to code, and reworded as a request, so
that the weights suit a team that cites nothing and a person who does not talk in commit subjects. A graph is a folder
as `benchmarks.retrieval` reads it. Every other one of the foreign prompts is learnt from, and the rest are scored.
"""

import argparse
import json
import re
import tempfile
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from statistics import fmean
from typing import NamedTuple

import numpy as np

from benchmarks import adr_tasks
from benchmarks.harness import loreboard
from loreboard.client.code import scan
from loreboard.client.local import Local
from loreboard.graph.code.links import FoundLinks
from loreboard.graph.digests import pushing, relevance
from loreboard.graph.graph import Graph
from loreboard.search.matching import ANYWHERE
from loreboard.services.code.scans import RepositoryLinks, links_of
from loreboard.services.digests.query import find

MAX_TASKS = 250
RIDGE = 1.0
REQUESTS = ["can you {}", "please {}", "ok now {}", "let's {}", "I need you to {}. make sure the tests pass", "{}?"]


class Case(NamedTuple):
    kind: str
    graph: Graph
    links: FoundLinks
    topic: relevance.Features
    prompt: relevance.Features
    files: list[str]
    wanted: set[str]


def case(kind, core, links, prompt, files=(), wanted=()):
    with core.read() as graph:
        evidence = find(core.cache.index(), graph, links, prompt, ANYWHERE)
        return Case(
            kind,
            graph,
            links,
            relevance.topic_features(links, evidence),
            relevance.prompt_features(graph, links, evidence),
            list(files),
            set(wanted),
        )


def foreign_cases(core, links, prompts):
    return [case("scored foreign" if n % 2 else "foreign", core, links, one) for n, one in enumerate(prompts)]


def repository_cases(stack, scratch, spec, prompts):
    repo, folder, *until = spec.split(":")
    cut, tasks = adr_tasks.cut_and_tasks(repo, folder, *until)
    home, checkout, random = scratch / "home", scratch / "shop", Random(1)
    if not checkout.exists():
        adr_tasks.check_out(repo, cut, checkout)
        loreboard(home, "import", checkout / folder, "--kind", "adr", "--project", "shop", check=False)
    channel = stack.enter_context(closing(Local(home)))
    scan.sync(channel, checkout, "shop")
    core, links, no_links = channel.core, links_of(channel.core, "shop"), RepositoryLinks()
    with core.read() as graph:
        ids = {adr_tasks.adr_number(node.id): node.id for node in graph.of_type("decision")}
    cases = foreign_cases(core, links, prompts) + [
        one._replace(kind=f"{one.kind}, no links") for one in foreign_cases(core, no_links, prompts)
    ]
    for task in random.sample(tasks, min(len(tasks), MAX_TASKS)):
        wanted = {ids.get(number) for number in task.cited}
        request = random.choice(REQUESTS).format(
            re.sub(r"^\w+(?:\((.*?)\))?!?:", lambda found: found[1] or "", task.prompt)
        )
        cases += [
            case("task", core, links, task.prompt, task.files, wanted),
            case("request", core, links, request, (), wanted),
        ]
        cases.append(case("task, no links", core, no_links, random.choice([task.prompt, request]), (), wanted))
    return cases


def graph_cases(stack, scratch, folder, prompts):
    loreboard(scratch, "import", next(Path(folder).glob("nodes*")))
    core, links = stack.enter_context(closing(Local(scratch))).core, RepositoryLinks()
    queries = map(json.loads, Path(folder, "queries.jsonl").read_text(encoding="utf-8").splitlines())
    labelled = [
        case("task" if one["relevant"] else "off topic", core, links, one["query"], (), one["relevant"])
        for one in queries
    ]
    return labelled + foreign_cases(core, links, prompts)


def file_steps(one, *, alone=False):
    """Yield the features of each file as a conversation opens them or, if `alone`, as if each were asked about."""
    prompt, earlier = relevance.strongest(relevance.chances("prompt", one.prompt)), {}
    for path in one.files:
        features = relevance.file_features(one.graph, one.links, path, *((None, {}) if alone else (prompt, earlier)))
        yield features
        earlier = relevance.strongest(earlier, relevance.chances("file", features))


def fit(sources):
    def train(model, examples_of):
        rows, labels, weights = zip(*(example for cases in sources for example in examples_of(cases)), strict=True)
        fitted = logistic(np.array(rows, float), np.array(labels), np.array(weights))
        relevance.WEIGHTS[model] = dict(zip(relevance.SIGNALS[model].split(), fitted.round(3).tolist(), strict=True))

    for model in ("topic", "topic_by_commits"):
        train(model, partial(topic_examples, model))
    train("prompt", partial(node_examples, lambda one: [one.prompt]))
    # A file's signals include the chances from the files before it, so the model is fitted on its own output.
    relevance.WEIGHTS["file"] = {"bias": -10}
    for _ in range(3):
        train("file", partial(node_examples, lambda one: [*file_steps(one), *islice(file_steps(one, alone=True), 2)]))


def topic_examples(model, cases):
    """Yield prompts that search can answer and prompts that it should not, with the same weight for both kinds."""
    learnt = [one for one in cases if model in one.topic and not one.kind.startswith("scored")]
    answerable = [one for one in learnt if one.wanted.intersection(islice(one.prompt, 5))]
    for group in (answerable, [one for one in learnt if not one.wanted]):
        for one in group:
            yield one.topic[model], bool(one.wanted), min(100, 3 * len(answerable)) / len(group)


def node_examples(tables_of, cases):
    # A small source counts for more than its size, and a large one for less.
    weight = (100 / max(sum(one.kind == "task" for one in cases), 25)) ** 0.5
    for one in (one for one in cases if one.wanted):
        for features in tables_of(one):
            yield from ((row, node_id in one.wanted, weight) for node_id, row in features.items())


def logistic(rows, labels, weights):
    """Return ridge logistic regression's coefficients, by Newton's method."""
    fitted, ridge = np.zeros(rows.shape[1]), RIDGE * np.diag([0.001] + [1] * (rows.shape[1] - 1))
    for _ in range(12):
        chance = 1 / (1 + np.exp(-rows @ fitted))
        slope = rows.T @ (weights * (chance - labels)) + ridge @ fitted
        fitted -= np.linalg.solve((rows.T * (weights * chance * (1 - chance))) @ rows + ridge, slope)
    return fitted


def told(one):
    """Return the nodes pushed for the prompt, and for the prompt and its files together."""
    is_on_topic = pushing.is_on_topic(relevance.topic_chances(one.topic))
    first = pushing.for_prompt(relevance.chances("prompt", one.prompt if is_on_topic else {}), {})
    everything = set(first)
    for features in file_steps(one):
        everything.update(pushing.for_file(relevance.chances("file", features), everything, len(everything)))
    return set(first), everything


def report(name, cases):
    figures = []
    for kind in sorted({one.kind for one in cases if not one.kind.startswith("foreign")}):
        results = [(one.wanted, *told(one)) for one in cases if one.kind == kind]
        if not results[0][0]:
            figures.append(f"{kind}: {fmean(bool(first) for _, first, _ in results):.0%}")
            continue
        for part in (1, 2) if any(one.files for one in cases if one.kind == kind) else (1,):
            found, lines = fmean(bool(one[0] & one[part]) for one in results), fmean(len(one[part]) for one in results)
            figures.append(f"{kind if part == 1 else f'{len(results)} with files'}: {found:.0%} in {lines:.1f}")
    print(name, "|", " | ".join(figures), flush=True)


def load(stack, scratch, options):
    prompts, sources = adr_tasks.read_prompts(options.prompts), {}
    for read, specs in ((repository_cases, options.repo), (graph_cases, options.graph)):
        for spec in specs:
            name = Path(spec.partition(":")[0]).stem
            sources[name] = read(stack, scratch / name, spec, prompts)
    return sources


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--prompts", type=Path, required=True, help="JSON lines of prompts typed for another project")
    parser.add_argument("--repo", nargs="+", required=True)
    parser.add_argument("--graph", nargs="*", default=[])
    parser.add_argument("--write", action="store_true", help="replace relevance.json")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        sources = load(stack, Path(scratch), options)
        for name, cases in sources.items():
            fit([other for other in sources.values() if other is not cases])
            report(name, cases)
        fit(list(sources.values()))
    text = json.dumps(relevance.WEIGHTS, indent=2) + "\n"
    print(text)
    if options.write:
        Path(relevance.__file__).with_suffix(".json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
