"""Resolve a repository's names, and the project that groups it with others."""

from collections.abc import Iterable

from loreboard.model.node import Node, file_order, project_name
from loreboard.model.repos import Repo


def is_automatic_repo(node: Node) -> bool:
    """Return whether a node only records a repository's fingerprints, and so has nothing to tell an agent."""
    return node.type == "repo" and "automatic" in node.extra


def _slugs(repo: Node) -> list[str]:
    return [project_name(slug) for slug in repo.items("slugs")]


class Projects:
    def __init__(self, repos: Iterable[Node], groups: Iterable[Node]) -> None:
        self._repos = {repo.id: repo for repo in sorted(repos, key=lambda repo: file_order(repo.id))}
        self._owner = {repo_id: repo_id for repo_id in self._repos}
        self._members: dict[str, list[str]] = {group.id: [] for group in groups}
        self._group: dict[str, str] = {}
        for repo in self._repos.values():
            for slug in _slugs(repo):
                self._owner.setdefault(slug, repo.id)
            if group := next((to for to in repo.targets("grouped-under") if to in self._members), None):
                self._group[repo.id] = group
                self._members[group].append(repo.id)

    def resolve(self, slug: str) -> str:
        """Return the id of the repo that goes by this slug, or the slug itself."""
        slug = project_name(slug)
        return self._owner.get(slug, slug)

    def repo(self, slug: str) -> Node | None:
        return self._repos.get(self.resolve(slug))

    def names(self, slug: str) -> list[str]:
        """Return every name of the slug's repo: the slug, its other slugs from the newest, then its id."""
        slug, repo = project_name(slug), self.repo(slug)
        if repo is None:
            return [slug]
        owned = [name for name in reversed(_slugs(repo)) if self._owner[name] == repo.id]
        return list(dict.fromkeys([slug, *owned, repo.id]))

    def group(self, slug: str) -> str | None:
        """Return the id of the project node that the slug names or is grouped under."""
        slug = project_name(slug)
        return slug if slug in self._members else self._group.get(self.resolve(slug))

    def named(self, slug: str) -> frozenset[str]:
        """Return the `project` values that a filter matches: all of a repo's names, or a project's whole group."""
        return self.scope(slug) if project_name(slug) in self._members else frozenset(self.names(slug))

    def matching(self, slug: str, scope: str) -> frozenset[str]:
        """Return the `project` values that a request's `project` and `scope` ask for, or none if it asks for all."""
        if not slug:
            return frozenset()
        return self.scope(slug) | {""} if scope == "project" else self.named(slug)

    def listed(self) -> list[Repo]:
        return [
            Repo(repo.id, [slug for slug in _slugs(repo) if self._owner[slug] == repo.id], repo.items("fingerprints"))
            for repo in self._repos.values()
        ]

    def scope(self, slug: str) -> frozenset[str]:
        """Return the `project` values of every repo in the slug's group."""
        group = self.group(slug)
        if group is None:
            return frozenset(self.names(slug))
        return frozenset([group, *(name for repo in self._members[group] for name in self.names(repo))])
