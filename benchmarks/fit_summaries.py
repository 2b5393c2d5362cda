"""Fits the weights in importers/decision_ranking.json, and scores each log with weights fitted on other logs.

    python -m benchmarks.fit_summaries CLONES [--write]

data/summaries.tsv has a line for each model-labelled record: its GitHub repository, blob and file name, and four lists
of passages. Those are the best summary, the passages that state the decision alone, those that give a part of it, and
those that would mislead. CLONES has a git directory named OWNER+NAME for each repository; others are left out.
"""

import argparse
import csv
import json
import subprocess
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import NamedTuple
from zlib import crc32

import numpy as np

from loreboard.importers import adr, decision_ranking
from loreboard.importers.decision_passages import passages_of
from loreboard.importers.decision_summary import MAX_ADDITIONS, Picker
from loreboard.importers.document import load

LABELS = Path(__file__).parent / "data" / "summaries.tsv"
FOLDS = 3
MIN_USES = 8
RIDGE = {"opening": 2, "addition": 20}
# A summary that lacks the decision costs this many times what a needless sentence does.
MISS_COST = 40
# How far below the others a misleading passage is pushed.
MARGIN = 2


class Labelled(NamedTuple):
    repository: str
    passages: list
    rows: list
    summary: list[int]
    alone: list[int]
    part: list[int]
    wrong: list[int]

    def is_stated_by(self, picked):
        return not set(picked).isdisjoint(self.alone) or bool(self.summary and set(self.summary) <= set(picked))


class Choice(NamedTuple):
    """The rows to choose among, how much each is wanted, and whether each would mislead."""

    rows: list
    wanted: np.ndarray
    misleads: list[bool]


def name_of(passage):
    """Return a passage's name in the labels: its form, its line and its place in the paragraph."""
    line = passage.subheading.start if passage.form == "outline" else passage.block.start
    return f"{passage.form[:2]}{line}.{passage.place}"


def read_labelled(clones):
    with LABELS.open(encoding="utf-8", newline="") as file:
        lines = list(csv.reader(file, delimiter="\t"))
    for repository, blob, name, *labels in lines:
        clone = clones / repository.replace("/", "+")
        if not clone.exists():
            continue
        text = subprocess.run(["git", "-C", clone, "cat-file", "blob", blob], capture_output=True, check=True).stdout
        for document in load({name: text}, []):
            passages = passages_of(document, adr.title_of(document))
            places = {name_of(one): index for index, one in reversed(list(enumerate(passages)))}
            lists = [[places[one] for one in names.split() if one in places] for names in labels]
            # A record that states nothing is learnt from, but not one whose passages are no longer read.
            if lists[0] or lists[1] or not labels[0]:
                yield Labelled(repository, passages, decision_ranking.features(document, passages), *lists)


def opening_choice(record):
    wanted = np.zeros(len(record.passages))
    for places, weight in ((record.part, 0.02), (record.summary, 0.2), (record.alone, 0.5), (record.summary[:1], 1)):
        wanted[places] = weight
    wanted[0] = not wanted[1:].any()
    return Choice(record.rows, wanted / wanted.sum(), [index in record.wrong for index in range(len(wanted))])


def addition_choices(record, number):
    """Yield the steps after the model's own opening. Every other record goes on as its labels do."""
    picker = Picker(record.passages, record.rows)
    picked = picker.opening()
    for _ in range(MAX_ADDITIONS if picked else 0):
        rows, is_stated = picker.additions(picked), record.is_stated_by(picked)
        best = record.summary if is_stated else record.summary + record.alone
        wanted = np.array([1 if index in best else 0.2 * (index in record.part) for index in rows], float)
        wanted[0] = is_stated
        if len(rows) < 2 or not wanted.any():
            return
        cost = 1 if is_stated else MISS_COST
        yield Choice(
            list(rows.values()), cost * wanted / wanted.sum(), [bool(at) and at in record.wrong for at in rows]
        )
        labelled = [index for index in record.summary + record.part if index in rows and index and number % 2]
        picked = picker.with_added(picked, [*labelled, max(list(rows)[1:], key=lambda at: rows[at]["chance"])][0])


def softmax_regression(choices, ridge):
    """Return the weights under which the wanted rows are likeliest, by Newton's method."""
    uses = Counter(name for choice in choices for name in set().union(*choice.rows))
    names = sorted(name for name, count in uses.items() if count >= MIN_USES)
    rows = np.array([[row.get(name, 0) for name in names] for choice in choices for row in choice.rows], np.float32)
    wanted = np.concatenate([choice.wanted for choice in choices])
    margins = MARGIN * np.concatenate([choice.misleads for choice in choices]) * (wanted == 0)
    sizes = np.array([len(choice.rows) for choice in choices])
    starts, fitted = np.cumsum(sizes) - sizes, np.zeros(len(names))
    costs = np.add.reduceat(wanted, starts)
    # The first steps are short, since whole ones overshoot.
    for step in (0.3, 0.3, 0.6, 0.6, 1, 1, 1, 1, 1):
        odds = np.exp(rows @ fitted + margins)
        expected = odds * np.repeat(costs / np.add.reduceat(odds, starts), sizes)
        weighted = rows * expected[:, None].astype(np.float32)
        means = np.add.reduceat(weighted, starts)
        curvature = rows.T @ weighted - (means.T / costs) @ means + ridge * np.eye(len(names))
        fitted -= step * np.linalg.solve(curvature, rows.T @ (expected - wanted) + ridge * fitted)
    return {name: weight for name, weight in zip(names, fitted.round(2).tolist(), strict=True) if weight}


def fit(records):
    weights = decision_ranking.WEIGHTS
    weights["opening"] = softmax_regression([opening_choice(one) for one in records], RIDGE["opening"])
    choices = [choice for number, one in enumerate(records) for choice in addition_choices(one, number)]
    weights["addition"] = softmax_regression(choices, RIDGE["addition"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--write", action="store_true", help="replace decision_ranking.json")
    options = parser.parse_args()
    records, results = list(read_labelled(options.clones)), []
    if not records:
        parser.error(f"{options.clones} has none of the repositories in {LABELS.name}")
    folds = {one.repository: crc32(one.repository.encode()) % FOLDS for one in records}
    for fold in range(FOLDS):
        fit([one for one in records if folds[one.repository] != fold])
        results += [(one, Picker(one.passages, one.rows).pick()) for one in records if folds[one.repository] == fold]
    stated = fmean(one.is_stated_by(picked) for one, picked in results)
    misled = fmean(not set(picked).isdisjoint(one.wrong) for one, picked in results)
    print(f"{len(records)} records of {len(folds)} logs: {stated:.1%} stated, {misled:.1%} with a misleading passage")
    if options.write:
        fit(records)
        text = json.dumps(decision_ranking.WEIGHTS, indent=2)
        Path(decision_ranking.__file__).with_suffix(".json").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
