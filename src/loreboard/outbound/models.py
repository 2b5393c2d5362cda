"""What every way of calling a model shares."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

REPLY_BYTES = 1024 * 1024


class Question(NamedTuple):
    instructions: str
    # The user's and the model's turns in order, starting and ending with the user's.
    turns: Sequence[str]
    # The JSON Schema of a good answer, for servers that can hold a model to one.
    schema: Mapping[str, Any]


class ModelError(Exception):
    """The message never holds the key."""


class Unreachable(ModelError):
    """No answer came, and the same question may get one later."""


class Unanswerable(ModelError):
    """The model was reached, but asking the same again would fail again."""


class Model(Protocol):
    def ask(self, question: Question) -> str:
        """Return the text of the answer, or raise `ModelError`."""


def check_size(size: int) -> None:
    if size > REPLY_BYTES:
        raise Unanswerable(f"its reply is over {REPLY_BYTES} bytes")
