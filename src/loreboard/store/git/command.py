"""Run git, untouched by the user's own configuration, and read our commits' place in the log."""

import os
import subprocess
from pathlib import Path
from typing import IO

from loreboard.paths import child_environment
from loreboard.store.log import START, Position

BRANCH = "refs/heads/main"
TRAILER = "Log-Position: "


class GitError(Exception):
    pass


def environment() -> dict[str, str]:
    inherited = {name: value for name, value in child_environment().items() if not name.startswith("GIT_")}
    return {**inherited, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}


def run(*arguments: str | Path, into: IO[bytes] | None = None) -> str:
    """Run git and return its output as text, unless that goes `into` a file."""
    return output(*arguments, into=into).decode(errors="replace")


def output(*arguments: str | Path, into: IO[bytes] | None = None) -> bytes:
    done = subprocess.run(
        ["git", *arguments],
        env=environment(),
        stdout=into or subprocess.PIPE,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    if done.returncode:
        raise GitError(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout or b""


def lower_priority(pid: int) -> None:
    """Lower a git process's CPU priority, so that requests go first."""
    os.setpriority(os.PRIO_PROCESS, pid, max(10, os.getpriority(os.PRIO_PROCESS, 0)))


def position_of(message: str) -> Position:
    """Read the log position from a commit message's last line, so that nothing earlier can pose as the trailer."""
    last = message.rstrip().rpartition("\n")[2]
    return Position.parse(last.removeprefix(TRAILER)) if last.startswith(TRAILER) else START


def checkout_position(folder: Path) -> Position:
    """Return how far a clone of the mirror has been pulled; the start for any other folder."""
    try:
        return position_of(run("-C", folder, "rev-list", "-1", f"--grep=^{TRAILER}", "--format=%B", "HEAD", "--"))
    except (GitError, OSError):
        return START
