"""Decide which graph a folder works on, and as which project. The answers are cached, since every prompt asks."""

import os
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from loreboard.client.channel import Channel, Opener, open_channel
from loreboard.client.project import (
    checkout_of,
    fingerprints,
    identity_stamp,
    is_user_home,
    marked_project,
    other_worktree,
    project_of,
    project_root,
    root_commits,
)
from loreboard.client.state import State, StateFile, checksum
from loreboard.client.target import Target, find_target, load_login, named_server
from loreboard.errors import Forbidden, LoreError, NotFound, Unreachable
from loreboard.model.repos import Directory, Repo, lasting, of_kind
from loreboard.paths import has_database

# How long an answer is used before the graph is asked again. A teammate may join a repository at any time.
KNOWN_SECONDS = 3600
UNKNOWN_SECONDS = 300


class Binding(NamedTuple):
    """What one graph last said about a repository."""

    # The graph knows the repository, or the user joined it.
    joined: bool = False
    # Empty until the repository has been registered, or the graph has refused that.
    project: str = ""
    # Its fingerprints at the time, if the graph holds them.
    registered: Sequence[str] = ()
    checked: float = 0


class Workspace:
    """A folder's `target` and `project`, each worked out on first use. Both can raise `LoreError`.

    With `registers`, asking for the project records the repository in the graph, which reserves its slug.
    `seconds` limits each wait for git or a server. A hook sets `unasked`: it never waits for a local home, and a saved
    login does not apply to it in a folder that is no project.
    """

    def __init__(
        self,
        folder: Path,
        home: Path | None = None,
        *,
        registers: bool = False,
        unasked: bool = False,
        seconds: float = 5,
        opener: Opener = open_channel,
    ) -> None:
        self.folder, self.registers = Path(os.path.realpath(folder)), registers
        self._unasked, self._seconds, self.open_channel = unasked, seconds, opener
        # The target of every folder that has joined it.
        self.configured = find_target(home)
        self.root = project_root(self.folder)
        checkout = checkout_of(self.root or self.folder)
        self._checkout = checkout if checkout and not is_user_home(checkout.root) else None
        self._name = project_of(self.root or self.folder)
        key = self._checkout.common if self._checkout else self.root or self.folder
        self._file = StateFile(self.configured.home / "projects", str(key))
        self._directories: dict[str, Directory] = {}
        self._use_cache = True

    @property
    def needs_joining(self) -> bool:
        """Whether the server comes from a saved login, which applies only to the repositories that it knows."""
        return bool(self.configured.server) and not named_server()

    @cached_property
    def target(self) -> Target:
        is_a_project = self.root is not None or self._unasked
        if self.needs_joining and is_a_project and not self._is_joined():
            return Target(self.configured.home)
        return self.configured

    @property
    def unjoined_server(self) -> str:
        """The server of the saved login if this folder stays local in spite of it, else ""."""
        return "" if self.target.server else self.configured.server

    @cached_property
    def project(self) -> str:
        marked, target = marked_project(self.folder), self.target
        if not self._checkout or not (target.server or self.registers or has_database(target.home)):
            return marked or project_of(self.folder)
        binding = self._binding(target)
        if binding.project and self._is_recent(binding, KNOWN_SECONDS):
            return marked or binding.project
        try:
            slug = self._resolve(target, binding)
        except LoreError:
            if not target.server:
                raise
            # Writes must still reach the outbox, and the request that follows reports the cause.
            slug = binding.project or (self._last_directory() or Directory([], [])).slug_for(*self._identity)
        return marked or slug

    @property
    def fingerprints(self) -> list[str]:
        return list(self._state["fingerprints"]) if self._checkout else []

    @property
    def code_root(self) -> Path:
        """The folder that a node's paths start from: the root of the checkout, or of the project outside git."""
        return self._checkout.root if self._checkout else self.root or self.folder

    def relative(self, given: str) -> str | None:
        """Return a path from `code_root`, or from another worktree of the repository. None if it is in neither."""
        root = self.code_root
        path = Path(os.path.realpath(self.folder / given)) if given.isprintable() else root
        if path != root:
            root = other_worktree(self._checkout, path) or root
        return path.relative_to(root).as_posix() if root in path.parents else None

    def refresh(self) -> None:
        """Ask the graph again, whatever is cached. Call it before `target` or `project`."""
        self._use_cache = False

    def join(self) -> str:
        """Make this folder work on the configured graph from now on, and return its project."""
        self._save(self.configured, self._binding(self.configured)._replace(joined=True))
        self.target, self.registers = self.configured, True
        self.refresh()
        return self.project

    @property
    def _identity(self) -> tuple[str, list[str]]:
        return self._name, self.fingerprints

    def _is_joined(self) -> bool:
        """Return whether the login's server knows this repository. The comparison is made here, so nothing is sent."""
        server = self.configured
        binding = self._binding(server)
        if binding.joined or binding.registered:
            return True
        if not binding.project and self._is_recent(binding, UNKNOWN_SECONDS):
            return False
        try:
            directory = self._directory(server)
        except LoreError as error:
            last = self._last_directory()
            if last is None:
                error.message = f"cannot tell whether the server knows this repository: {error.message}"
                raise
            directory = last
        joined = bool(directory.find(*self._identity)) or self._had_its_name(directory)
        self._save(server, Binding(joined, checked=time.time()))
        return joined

    def _had_its_name(self, directory: Directory) -> bool:
        """Return whether a login from before joining existed was likely using the server's project of this name.

        For a newer login a name proves nothing: a side project may be called `api` too.
        """
        login, owner = load_login(self.configured.home), directory.owner(self._name)
        if not (login and login.joins_by_name):
            return False
        is_a_fork = owner is not None and not set(owner.fingerprints).isdisjoint(self.fingerprints)
        return directory.is_unclaimed(self._name) or is_a_fork or (owner is not None and self._is_marked)

    @property
    def _is_marked(self) -> bool:
        return bool(marked_project(self.root or self.folder))

    def _resolve(self, target: Target, earlier: Binding) -> str:
        with closing(self.open_channel(target, fail_fast=self._unasked)) as channel:
            directory, ours = self._directory(target, channel), self.fingerprints
            name = earlier.project if earlier.registered and directory.owner(earlier.project) else self._name
            repo = directory.find(name, ours)
            moved = not repo and self._has_moved(directory, earlier)
            if not (repo or moved):
                name = self._name
            kept = bool(target.server) and self.needs_joining and self._had_its_name(directory)
            exact = not repo and (moved or kept or self._is_marked)
            slug = name if exact else directory.slug_for(name, ours)
            registered = ours
            if not (repo and set(lasting(ours)) <= set(repo.fingerprints)):
                if not self.registers:
                    return slug
                try:
                    fields = {"name": name, "fingerprints": ours, "exact": exact}
                    slug = channel.send("POST /v1/repos", fields, seconds=self._seconds)["project"]
                except (Forbidden, NotFound):
                    # The token is read-only, or the server keeps no register.
                    registered = []
        self._save(target, Binding(earlier.joined, slug, registered, time.time()))
        return slug

    def _has_moved(self, directory: Directory, earlier: Binding) -> bool:
        """Return whether a registered repository got a new remote, rather than being a template for a new project."""
        repo = directory.owner(earlier.project)
        if repo is None or not earlier.registered or earlier.registered == self.fingerprints:
            return False
        before, now = (
            {remote.rpartition("/")[2] for remote in of_kind("remote", one)}
            for one in (earlier.registered, self.fingerprints)
        )
        return self._name in repo.slugs or bool(before & now)

    def _directory(self, target: Target, channel: Channel | None = None) -> Directory:
        if target.server not in self._directories:
            if channel is None:
                with closing(self.open_channel(target)) as opened:
                    return self._directory(target, opened)
            self._directories[target.server] = fetch_directory(target, channel, self._seconds)
        return self._directories[target.server]

    def _last_directory(self) -> Directory | None:
        return _as_directory(_directory_file(self.configured).read())

    def _is_recent(self, binding: Binding, seconds: float) -> bool:
        return self._use_cache and 0 <= time.time() - binding.checked < seconds

    def _binding(self, target: Target) -> Binding:
        with suppress(KeyError, TypeError):
            return Binding(**self._state["graphs"][target.server])
        return Binding()

    def _save(self, target: Target, binding: Binding) -> None:
        self._state["graphs"][target.server] = binding._asdict()
        self._file.update(**self._state)

    @cached_property
    def _state(self) -> State:
        """The cached fingerprints and bindings. Git runs only if the checkout's identity may have changed."""
        state: State = {"stamp": "", "fingerprints": [], "graphs": {}} | self._file.read()
        checkout, before = self._checkout, state["fingerprints"]
        if checkout is None or state["stamp"] == identity_stamp(checkout, has_root=bool(of_kind("root", before))):
            return state
        roots = root_commits(checkout, self._seconds)
        if roots is None:
            # A slow or missing git must not make this look like another repository, unless its remotes do.
            is_same = of_kind("remote", before) == fingerprints(checkout, [])
            roots = [root.removeprefix("root:") for root in of_kind("root", before) if is_same]
        now = [*fingerprints(checkout, roots), f"folder:{checksum(str(checkout.common))}"]
        if lasting(before) and set(lasting(before)).isdisjoint(now):
            # Another repository has taken this one's place on the disk.
            state["graphs"] = {}
        elif now != before:
            state["graphs"] = {server: one | {"checked": 0} for server, one in state["graphs"].items()}
        state |= {"stamp": identity_stamp(checkout, has_root=bool(roots)), "fingerprints": now}
        if state["graphs"]:
            self._file.update(**state)
        return state


def fetch_directory(target: Target, channel: Channel, seconds: float) -> Directory:
    """Return what a graph knows of repositories. A server's answer is kept for when it cannot be reached."""
    try:
        reply = channel.send("GET /v1/repos", {}, seconds=seconds)
    except NotFound:
        # Spor's server, and our earlier releases, can name only their projects.
        reply = {"repos": [], "projects": channel.send("GET /v1/status", {}, seconds=seconds).get("projects", [])}
    directory = _as_directory(reply)
    if directory is None:
        raise Unreachable(f"{target.server} did not answer with a list of repositories")
    if target.server:
        _directory_file(target).update(**reply)
    return directory


def _directory_file(target: Target) -> StateFile:
    return StateFile(target.home / "projects", target.server)


def _as_directory(reply: Any) -> Directory | None:
    with suppress(KeyError, TypeError):
        repos = [Repo(one["id"], one["slugs"], one["fingerprints"]) for one in reply["repos"]]
        return Directory(repos, frozenset(reply["projects"]))
    return None
