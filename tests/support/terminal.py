"""The real command, run as a new user would: in a scratch HOME, with nothing of this machine's settings."""

import json
import os
import sys
from pathlib import Path

from benchmarks.harness import DATABASES
from tests.support.commands import run_command


class Terminal:
    """In remote mode if given a server, and else on the scratch user's own home."""

    def __init__(self, folder, server=None, token=None):
        self.user, self.home, self.cwd = folder / "user", folder / "user" / "loreboard", folder / "shop"
        self.user.mkdir(parents=True, exist_ok=True)
        self.cwd.mkdir(exist_ok=True)
        self.env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.user),
            "LOREBOARD_HOME": str(self.home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "LANG": "C.UTF-8",
        }
        if server:
            self.env |= {"LOREBOARD_SERVER": server.url, "LOREBOARD_TOKEN": token or server.token}
        else:
            self.env |= DATABASES.env(self.home)

    def run(self, *arguments, stdin="", status=0, cwd=None, process=False, **env):
        """A `status` of None accepts any. With `process`, the command gets a process of its own."""
        if "--home" in arguments[:-1]:
            env = DATABASES.env(Path(cwd or self.cwd, arguments[arguments.index("--home") + 1])) | env
        done = run_command(arguments, stdin=stdin, cwd=cwd or self.cwd, env=self.env | env, process=process)
        assert status in (None, done.returncode), f"exit {done.returncode}: {done.stdout}{done.stderr}"
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)
