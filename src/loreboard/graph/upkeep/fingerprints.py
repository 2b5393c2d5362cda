"""Recognise a repository under a new name, by its root commits and remotes."""

import re
from itertools import chain, count

from loreboard import limits
from loreboard.graph.graph import Graph
from loreboard.graph.upkeep.findings import Fault, file_finding
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.edits import put_node
from loreboard.graph.writes.staging import stage
from loreboard.model.api.nodes import PutNode
from loreboard.model.header import Value, split_items
from loreboard.model.node import file_order
from loreboard.model.nodefile import NodeFile
from loreboard.model.repos import Directory, lasting

_FINGERPRINT = re.compile(r"(?:root|folder):[0-9a-f]{7,64}|remote:[\w.~:/+-]{1,200}", re.ASCII)
# A password can hold a comma, so it goes before the list is split at every one.
_NEXT_ITEM = re.compile(r",(?=\s*+(?:root|remote|folder):)")
_USER_AND_PASSWORD = re.compile(r"^\s*+remote:.*@", re.DOTALL)


def read_fingerprints(text: str) -> list[str]:
    """Return the well-formed fingerprints in a list, without any remote's user and password."""
    given = (item for part in _NEXT_ITEM.split(text) for item in split_items(_USER_AND_PASSWORD.sub("remote:", part)))
    return list(dict.fromkeys(filter(_FINGERPRINT.fullmatch, given)))[: limits.FINGERPRINTS]


def directory_of(graph: Graph) -> Directory:
    return Directory(graph.projects.listed(), set(graph.project_names()))


def register(draft: Draft, name: str, fingerprints: list[str], *, exact: bool) -> str:
    """Return a repository's slug, and record its fingerprints in that slug's repo node, which is created if need be."""
    refuse_credentials(" ".join([name, *fingerprints]))
    directory = directory_of(draft.base)
    slug = name if exact else directory.slug_for(name, fingerprints)
    found, kept = directory.find(name, fingerprints), lasting(fingerprints) or fingerprints
    if draft.projects.group(slug) == slug or (found and found is not directory.owner(slug) and not exact):
        # A group is no repository, and only a person can say whether two projects are one.
        return slug
    if draft.projects.repo(slug):
        learn(draft, slug, kept)
        return slug
    ids = chain([f"repo-{slug}"], (f"repo-{slug}-{number}" for number in count(2)))
    fields: dict[str, Value] = {
        "id": next(one for one in ids if not draft.base.is_taken(one)),
        "type": "repo",
        "project": slug,
        "title": slug,
        "summary": f"The repository of the project {slug}.",
        "date": draft.today.isoformat(),
        "slugs": [slug],
        "fingerprints": kept,
        "automatic": "true",
    }
    put_node(draft, PutNode(node=NodeFile.compose(fields).text))
    return slug


def learn(draft: Draft, slug: str, fingerprints: list[str]) -> None:
    """Add new fingerprints to a known slug's repo. For an unknown slug, propose the repo that has them."""
    refuse_credentials(" ".join([slug, *fingerprints]))
    if repo := draft.projects.repo(slug):
        known = repo.items("fingerprints")
        new = [one for one in fingerprints if one not in known][: max(limits.FINGERPRINTS - len(known), 0)]
        if new:
            file = draft.file(repo.id).with_fields({"fingerprints": [*known, *new]})
            stage(draft, file, summary=f"Learn the fingerprints of {repo.id}")
    elif draft.projects.group(slug) is None:
        _propose_alias(draft, slug, set(fingerprints))


def _propose_alias(draft: Draft, slug: str, fingerprints: set[str]) -> None:
    shared = {repo.id: fingerprints.intersection(repo.items("fingerprints")) for repo in draft.base.of_type("repo")}
    # Forks share their root commits, so the repo with most in common is the likeliest.
    repo = min(shared, key=lambda repo: (-len(shared[repo]), file_order(repo)), default=None)
    if repo and shared[repo]:
        advice = (
            f"A checkout named {slug} has the fingerprint {min(shared[repo])} of {repo}. If it is the same repository, "
            f"add {slug} to the slugs of {repo}; if not, set this finding to rejected."
        )
        file_finding(draft, Fault("alias", slug, [repo], f"Is {slug} another name for {repo}?", advice), slug=slug)
