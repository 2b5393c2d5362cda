"""Repositories whose files and commits cite nodes, and a look at what scans of them have stored."""

import itertools
import os
import subprocess
from contextlib import closing

from loreboard.runtime.opening import settings_for
from loreboard.store import code_links
from loreboard.store.db.database import Database
from tests.support.terminal import Terminal

_CLOCK = itertools.count(1_750_000_000, 60)
_NUMBERS = itertools.count(1)


def adr(title, text="We do it."):
    return f"# {title}\n\nStatus: accepted\n\n## Context\n\nIt was unclear.\n\n## Decision\n\n{text}\n"


def stored(home, project):
    """Return the citations of a repository, by kind and place."""
    with closing(Database(settings_for(home).database)) as database, database.reading() as connection:
        return {(one["kind"], one["place"]): one for one in code_links.listed(connection, project)}


class Repo:
    """A new repository and project, or with `origin` a clone. Each commit is a minute newer than the one before."""

    def __init__(self, folder, server=None, *, origin=None, options=(), branch="main", token=None):
        self.terminal, self.server = Terminal(folder, server, token), server
        self.project = origin.project if origin else f"shop{next(_NUMBERS)}"
        self.root = self.terminal.cwd = folder / self.project
        self.root.mkdir()
        if origin:
            self.git("clone", *options, f"file://{origin.root}", ".")
        else:
            self.git("init", "-b", branch)

    def git(self, *arguments):
        date = f"{next(_CLOCK)} +0000"
        env = self.terminal.env | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        command = ["git", "-c", "user.name=Bo", "-c", "user.email=bo@example.test", *arguments]
        return subprocess.run(
            command, cwd=self.root, env=env, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self, message, files=None):
        """Write files, or remove those given as None, and return the commit."""
        for name, content in (files or {}).items():
            path = self.root / os.fsdecode(name)
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def start(self, files=None):
        """Commit and import two decision records, and return their ids."""
        self.commit(f"Start {self.project}", {".spor": f"repo: {self.project}\n"})
        records = {"docs/adr/0001-cents.md": adr("Keep fares in cents"), "docs/adr/0002-utc.md": adr("Store UTC")}
        self.commit("Decide", records | (files or {}))
        self.terminal.run("import", "docs/adr")
        return [f"dec-{self.project}-adr-{number}" for number in (1, 2)]

    def sync(self, *options, **more):
        return self.terminal.json("sync", *options, **more)

    def stored(self):
        return stored(self.server.home if self.server else self.terminal.home, self.project)

    def files(self):
        return {place: one["nodes"] for (kind, place), one in self.stored().items() if kind == "file"}

    def commits(self):
        return {one["subject"]: one for (kind, _), one in self.stored().items() if kind == "commit"}
