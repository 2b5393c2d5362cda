"""A model behind a command: the prompt goes to its standard input, and its standard output is the answer."""

import os
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from itertools import cycle
from tempfile import TemporaryFile
from typing import IO

from loreboard.outbound.models import REPLY_BYTES, Question, Unreachable, check_size
from loreboard.settings import Settings

_LOOK_EVERY_SECONDS = 0.05


class Command:
    def __init__(self, settings: Settings) -> None:
        self._arguments = shlex.split(settings.model_command)
        self._seconds = settings.model_seconds

    def ask(self, question: Question) -> str:
        turns = (label + text for label, text in zip(cycle(["", "You answered:\n"]), question.turns))
        # Files, because a pipe blocks on a command that does not read, or on a child that keeps it open.
        with TemporaryFile() as prompt, TemporaryFile() as answer:
            prompt.write("\n\n".join([question.instructions, *turns]).encode())
            prompt.seek(0)
            if code := self._run(prompt, answer):
                raise Unreachable(f"its command exited with status {code}; the server's log has what it printed")
            answer.seek(0)
            content = answer.read(REPLY_BYTES + 1)
        check_size(len(content))
        return content.decode(errors="replace")

    def _run(self, prompt: IO[bytes], answer: IO[bytes]) -> int:
        deadline = time.monotonic() + self._seconds
        try:
            process = subprocess.Popen(self._arguments, stdin=prompt, stdout=answer, start_new_session=True)
        except OSError as error:
            raise Unreachable(f"its command did not start: {error.strerror}") from None
        try:
            while time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(_LOOK_EVERY_SECONDS)
                check_size(os.fstat(answer.fileno()).st_size)
            raise Unreachable(f"its command did not finish within {self._seconds:g} seconds")
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
