"""What this process's environment and folder say about who its user is. Hooks import this."""

import getpass
import os
import select
from contextlib import suppress

from loreboard.paths import child_environment

_GIT_SECONDS = 5
_SIGKILL = 9


def current_account() -> dict[str, str]:
    """Return `person` if LOREBOARD_PERSON names one. Else return git's `user.name` and `user.email`, and `login`."""
    person = os.environ.get("LOREBOARD_PERSON", "").strip()
    if person:
        return {"person": person}
    entries = _git_config().decode(errors="replace").split("\0")
    return dict(entry.partition("\n")[::2] for entry in entries if entry) | {"login": _login_name()}


def _git_config() -> bytes:
    """Run git without `subprocess`, which takes longer to import than git takes to answer."""
    command = ["git", "config", "--null", "--get-regexp", r"^user\.(name|email)$"]
    reading, writing = os.pipe()
    quiet = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in (0, 2)]
    with os.fdopen(reading, "rb") as output:
        try:
            actions = [(os.POSIX_SPAWN_DUP2, writing, 1), *quiet]
            git = os.posix_spawnp("git", command, child_environment(), file_actions=actions)
        except OSError:
            return b""
        finally:
            os.close(writing)
        poll = select.poll()
        poll.register(reading, select.POLLIN)
        if not poll.poll(_GIT_SECONDS * 1000):
            os.kill(git, _SIGKILL)
        listed = output.read()
    # A program that embeds the client may ignore SIGCHLD.
    with suppress(ChildProcessError):
        os.waitpid(git, 0)
    return listed


def _login_name() -> str:
    # A container's user may have no entry in the password file.
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "me"
