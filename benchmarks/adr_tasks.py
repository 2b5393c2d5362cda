"""Cuts a repository's history in two: a checkout to set Loreboard up in, and later commits as labelled tasks."""

import json
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loreboard.model.code_paths import record_number

CUT = 0.55
MAX_CITED = 3
MAX_CHANGED = 30
OPENED = 5

_CITATION = re.compile(r"\bADR[- ]?(\d+)", re.IGNORECASE)
_GIVEAWAY = re.compile(r"\bADRs?[- ]?\d+(?:[/,&+ ]+0\d+)*(?: ?§ ?[\w.]+)?|\(?#\d+\)?", re.IGNORECASE)
_GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}


class Task(NamedTuple):
    prompt: str
    files: list[str]
    # The numbers of the cited ADRs that existed at the cut.
    cited: set[int]


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "core.quotePath=false", "-c", f"core.hooksPath={os.devnull}", *arguments]
    return subprocess.run(command, env=_GIT_ENV, check=True, capture_output=True).stdout.decode(errors="replace")


def cut_and_tasks(repo, folder, until="HEAD"):
    """Return the commit that is 55% of the way through those that cite an ADR, and the tasks after it."""
    options = ["--first-parent", "--reverse", "-m", "--name-only", "--no-renames", "--format=%x01%H%x02%s%x02%b%x02"]
    commits = []
    for entry in git(repo, "log", *options, until).split("\x01")[1:]:
        sha, subject, body, names = entry.split("\x02")
        commits.append(
            (sha, subject, set(map(int, _CITATION.findall(f"{subject}\n{body}"))), names.strip().splitlines())
        )
    citing = [place for place, commit in enumerate(commits) if commit[2]]
    if not citing:
        raise SystemExit(f"No commit of {repo} cites an ADR")
    cut = citing[int(len(citing) * CUT)]
    existing = set(map(record_number, git(repo, "ls-tree", "-r", "--name-only", commits[cut][0], folder).splitlines()))
    return commits[cut][0], [
        Task(
            " ".join(re.sub(r"\([ ,;/+—-]*\)", "", _GIVEAWAY.sub("", subject)).split()),
            names[:OPENED],
            cited & existing,
        )
        for _, subject, cited, names in commits[cut + 1 :]
        if cited & existing and len(cited) <= MAX_CITED and len(names) <= MAX_CHANGED
        if not any(name.startswith(f"{folder}/") for name in names)
    ]


def check_out(repo, commit, checkout):
    """Make a checkout whose only branch ends at `commit`. It borrows the clone's objects, and has no remote."""
    checkout.mkdir(parents=True)
    git(checkout, "init", "-q", "-b", "main")
    objects = git(repo, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (checkout / ".git" / "objects" / "info" / "alternates").write_text(objects, encoding="utf-8")
    git(checkout, "update-ref", "HEAD", commit)
    git(checkout, "read-tree", "HEAD")
    # A partial clone lacks its largest files, and the rest are enough.
    with suppress(subprocess.CalledProcessError):
        git(checkout, "checkout-index", "--all", "--index")


def adr_number(node_id):
    """Return the number of the ADR that a node, or a part of one, was imported from."""
    found = re.search(r"-adr-(?:.*?-)??(\d{1,6})(?:-[0-9a-f]{10})?(?:-part-\d+)?$", node_id)
    return int(found[1]) if found else None


def read_prompts(path: Path):
    return [json.loads(line)["prompt"] for line in path.read_text(encoding="utf-8").splitlines()]
