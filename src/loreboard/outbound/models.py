"""What every way of calling a model shares, and `Command`, which calls one through a program."""

import asyncio
import logging
import shlex
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple, Protocol

from loreboard.outbound.halting import unless_halted
from loreboard.outbound.programs import ProgramFailed, TooMuchOutput, run_program
from loreboard.settings import Settings

REPLY_BYTES = 1024 * 1024
REPLY_TOO_LARGE = f"its reply is over {REPLY_BYTES} bytes"
logger = logging.getLogger(__name__)


class Question(NamedTuple):
    instructions: str
    # The user's and the model's turns in order, starting and ending with the user's.
    turns: Sequence[str]
    # The JSON Schema of a good answer, for servers that can hold a model to one.
    schema: Mapping[str, Any]


class ModelError(Exception):
    """A model gave no usable answer. The message never holds the key."""


class Unreachable(ModelError):
    """No answer came, and the same question may get one later."""


class Unanswerable(ModelError):
    """The model was reached, but asking the same again would fail again."""


class Model(Protocol):
    def ask(self, question: Question) -> str:
        """Return the text of the answer, or raise `ModelError`."""


class Command:
    """A model behind a command: the prompt goes to its standard input, and its standard output is the answer."""

    def __init__(self, settings: Settings) -> None:
        self._arguments = shlex.split(settings.model_command)
        self._seconds = settings.model_seconds

    def ask(self, question: Question) -> str:
        turns = (label + text for label, text in zip(cycle(["", "You answered:\n"]), question.turns))
        prompt = "\n\n".join([question.instructions, *turns]).encode()
        running = run_program(self._arguments, stdin=prompt, seconds=self._seconds, max_output=REPLY_BYTES)
        try:
            done = asyncio.run(unless_halted(running))
        except TooMuchOutput:
            raise Unanswerable(REPLY_TOO_LARGE) from None
        except ProgramFailed as error:
            raise Unreachable(f"its command {error}") from None
        if done.code:
            logger.warning("The model's command %s", done.complaint)
            raise Unreachable(f"its command exited with status {done.code}; the server's log has what it printed")
        return done.stdout.decode(errors="replace")
