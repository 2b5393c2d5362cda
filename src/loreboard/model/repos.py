"""Tell repositories apart by their fingerprints, and choose each one's project slug. Hooks import this.

A fingerprint is `remote:<host/path>`, `root:<sha>` or, for a repository that has neither yet, `folder:<checksum>`.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import NamedTuple


class Repo(NamedTuple):
    id: str
    # Oldest first.
    slugs: list[str]
    fingerprints: list[str]


def of_kind(kind: str, fingerprints: Collection[str]) -> list[str]:
    return [one for one in fingerprints if one.startswith(f"{kind}:")]


def lasting(fingerprints: Collection[str]) -> list[str]:
    """Return the fingerprints that hold in every clone."""
    return [one for one in fingerprints if not one.startswith("folder:")]


class Directory(NamedTuple):
    """What a graph knows of repositories: its repo nodes, and the projects that its nodes are stamped with."""

    repos: Sequence[Repo]
    projects: Collection[str]

    def owner(self, slug: str) -> Repo | None:
        return next((repo for repo in self.repos if slug == repo.id or slug in repo.slugs), None)

    def is_unclaimed(self, slug: str) -> bool:
        """Return whether a project exists, and no fingerprint says which repository it is."""
        owner = self.owner(slug)
        return not owner.fingerprints if owner else slug in self.projects

    def find(self, name: str, fingerprints: Collection[str]) -> Repo | None:
        """Return the repo that a checkout is a clone of. Its `name` only settles doubts."""
        named = self.owner(name)
        found = [repo for repo in self.repos if _is_same(repo, fingerprints, has_its_name=repo is named)]
        remotes = set(of_kind("remote", fingerprints))
        return min(
            found, key=lambda repo: (repo is not named, remotes.isdisjoint(repo.fingerprints), repo.id), default=None
        )

    def slug_for(self, name: str, fingerprints: Collection[str]) -> str:
        """Return the project of a checkout whose folder is called `name`."""
        # Nodes that were stamped with a folder's name stay that folder's.
        if self.is_unclaimed(name):
            return name
        repo = self.find(name, fingerprints)
        if repo:
            return name if repo is self.owner(name) else [repo.id, *repo.slugs][-1]
        return next(slug for slug in _slugs(name, fingerprints) if not self.owner(slug) and slug not in self.projects)


def _is_same(repo: Repo, fingerprints: Collection[str], *, has_its_name: bool) -> bool:
    shared = set(repo.fingerprints).intersection(fingerprints)
    if of_kind("remote", shared):
        return True
    if of_kind("remote", repo.fingerprints):
        # Projects that start from one template share its root commit.
        return bool(of_kind("root", shared)) and has_its_name and not of_kind("remote", fingerprints)
    return bool(of_kind("root", shared) if lasting(repo.fingerprints) else shared)


def _slugs(name: str, fingerprints: Collection[str]) -> Iterator[str]:
    """Yield the slugs to try: `api`, then with the remote's owner (`api-acme`), then numbered."""
    yield name
    for remote in of_kind("remote", fingerprints)[:1]:
        owner = remote.removeprefix("remote:").split("/")[-2:][0]
        name = "-".join([name, *re.findall("[a-z0-9]+", owner[:40])])
        yield name
    yield from (f"{name}-{number}" for number in count(2))
