"""Check a run's inputs, and clean results and logs. Those are never refused, since their work is already done."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import orjson

from loreboard.errors import Invalid
from loreboard.graph.writes.credentials import refuse_credentials

NESTING = 32
RUN_INPUT_BYTES = 32 * 1024
LOG_LINES = 1000
LOG_CHARS = 64 * 1024
WITHHELD = "[withheld: it held a credential]"


def size(value: Any) -> int:
    return len(orjson.dumps(value))


def too_deep(value: Any, limit: int = NESTING) -> bool:
    return any(islice(_levels(value), limit + 1, None))


def strings(value: Any) -> list[str]:
    """Return every string in a value, keys included."""
    return [one for level in _levels(value) for one in level if isinstance(one, str)]


def _levels(value: Any) -> Iterator[list[Any]]:
    """Walk a level at a time, so that no nesting can exhaust the stack."""
    level = [value]
    while level:
        yield level
        level = [
            child
            for one in level
            if isinstance(one, dict | list)
            for child in ([*one, *one.values()] if isinstance(one, dict) else one)
        ]


def check_inputs(inputs: dict[str, Any]) -> None:
    if too_deep(inputs):
        raise Invalid(f"inputs: nested more than {NESTING} deep")
    try:
        found = size(inputs)
    except TypeError as error:
        raise Invalid(f"inputs: {error}") from None
    if found > RUN_INPUT_BYTES:
        raise Invalid(f"inputs: {found} bytes of JSON; the limit is {RUN_INPUT_BYTES}")
    if _holds_credential(inputs):
        raise Invalid("inputs: they hold a credential; history is shared and kept, so give it to the worker instead")


def safe_result(result: Any) -> tuple[Any, list[str]]:
    """Return a result that can be stored, and a warning if that changed it."""
    if too_deep(result):
        return {"truncated": True}, [f"the result is nested more than {NESTING} deep, so it was not kept"]
    if not _holds_credential(result):
        return result, []
    cleaned = _without_credentials(result)
    # A private key can be spread over a list of lines.
    return WITHHELD if _holds_credential(cleaned) else cleaned, ["a credential in the result was withheld"]


def safe_log(log: str) -> tuple[str, list[str]]:
    """Return the end of a log, without the lines that hold a credential."""
    lines = log.rsplit("\n", LOG_LINES)[-LOG_LINES:]
    warnings = []
    if _holds_credential(log):
        warnings.append("a credential in the log was withheld")
        # Only a private key's first lines can be recognised.
        lines = [WITHHELD] if "PRIVATE KEY" in log else _without_credentials(lines)
    return "\n".join(lines)[-LOG_CHARS:], warnings


def _without_credentials(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            _without_credentials(key): (
                WITHHELD if isinstance(one, str) and _holds_credential({key: one}) else _without_credentials(one)
            )
            for key, one in value.items()
        }
    if isinstance(value, list):
        return [_without_credentials(one) for one in value]
    # No credential is this short, and a result can hold a great many short strings.
    return WITHHELD if isinstance(value, str) and len(value) > 8 and _holds_credential(value) else value


def _holds_credential(value: Any) -> bool:
    # The strings are read unescaped: in JSON, the n of a \n hides where a word starts.
    objects = (one for level in _levels(value) for one in level if isinstance(one, dict))
    pairs = [f'"{key}": "{text}"' for one in objects for key, text in one.items() if isinstance(text, str)]
    try:
        refuse_credentials("\n".join([*strings(value), *pairs]))
    except Invalid:
        return True
    return False
