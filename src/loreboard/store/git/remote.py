"""A git remote that receives the mirror. Unlike our other gits, this one reads the operator's own configuration."""

import base64
import os
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from loreboard.paths import child_environment
from loreboard.settings import split_remote
from loreboard.store.git.command import BRANCH, GitError, lower_priority

_MAX_MESSAGE_BYTES = 4096
# They would point git at some other repository.
_NOT_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE")


class Rejected(GitError):
    """The remote was reached, and its branch was not moved."""


class Remote:
    def __init__(self, given: str, repository: Path, seconds: float, stopping: threading.Event) -> None:
        # `url` has no credentials, so it may be shown and stored.
        self.url, credentials = split_remote(given)
        user, _, password = map(unquote, credentials.partition(":"))
        self._basic = base64.b64encode(f"{user}:{password}".encode()).decode() if credentials else ""
        self._hidden = [secret for secret in (self._basic, password or user) if secret]
        self._repository, self._seconds, self._stopping = repository, seconds, stopping

    def push(self, head: str) -> None:
        """Push a commit to the remote's main branch. It never forces, so the remote loses nothing."""
        status, output = self._git("push", "--porcelain", "--no-verify", "--no-follow-tags", "--", f"{head}:{BRANCH}")
        if status:
            refused = any(line.startswith("!\t") for line in output)
            raise (Rejected if refused else GitError)(self._error_text(output))

    def head(self) -> str | None:
        status, output = self._git("ls-remote", "--", BRANCH)
        if status:
            raise GitError(self._error_text(output))
        return next((line.partition("\t")[0] for line in output if line.endswith(f"\t{BRANCH}")), None)

    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in child_environment().items() if name not in _NOT_INHERITED}
        silent = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
        found = {"GIT_ASKPASS": "", **inherited, **silent, "LC_ALL": "C"}
        if self._basic:
            # In the URL they would show in the list of processes, and a credential helper would store them.
            header = {"http.extraHeader": f"Authorization: Basic {self._basic}", "http.followRedirects": "false"}
            for number, (key, value) in enumerate(header.items(), int(found.get("GIT_CONFIG_COUNT") or 0)):
                found |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
                found["GIT_CONFIG_COUNT"] = str(number + 1)
        return found

    def _git(self, *arguments: str) -> tuple[int, list[str]]:
        """Run git with the URL before the last argument, and return its status and output lines."""
        command = ["git", "--git-dir", str(self._repository), *arguments[:-1], self.url, arguments[-1]]
        # Not a pipe, which a shared ssh connection would hold open. A new session has no terminal to ask on.
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self.environment(),
                start_new_session=True,
            )
            try:
                lower_priority(process.pid)
                self._wait_for(process)
            finally:
                if process.poll() is None:
                    _terminate(process)
            output.seek(max(output.seek(0, os.SEEK_END) - _MAX_MESSAGE_BYTES, 0))
            return process.returncode, output.read().decode(errors="replace").splitlines()

    def _wait_for(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + self._seconds
        while process.poll() is None:
            if self._stopping.wait(0.05) or time.monotonic() > deadline:
                raise GitError(f"git did not finish within {self._seconds:g} s (LOREBOARD_GIT_REMOTE_SECONDS)")

    def _error_text(self, output: list[str]) -> str:
        text = " ".join(
            word for line in output if not line.startswith(("hint:", "To ", "Done")) for word in line.split()
        )
        for secret in self._hidden:
            text = text.replace(secret, "***")
        return text or "git failed, and did not say why"


def _terminate(process: subprocess.Popen[bytes]) -> None:
    """End git's process group, with SIGTERM first so that a git on the receiving side removes its locks."""
    for how in (signal.SIGTERM, signal.SIGKILL):
        # macOS refuses to signal a group whose processes have ended but are not yet reaped.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, how)
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
