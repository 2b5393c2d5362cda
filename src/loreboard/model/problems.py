"""Word and raise validation errors."""

from collections.abc import Iterable

from pydantic import ValidationError

from loreboard import limits
from loreboard.errors import Invalid


def describe(error: ValidationError) -> list[str]:
    """Return a sentence for each invalid field. The values are left out: they may be large, or secret."""
    problems = []
    for found in error.errors(include_url=False, include_input=False)[: limits.PROBLEMS]:
        field = ".".join(map(str, found["loc"]))
        message = found["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {message}" if field else message)
    return problems


def quoted(text: str) -> str:
    """Show a caller's value inside a message, on one short line."""
    return repr(text if len(text) <= 100 else text[:100] + "…")


def raise_if_any(problems: Iterable[str]) -> None:
    """Raise `Invalid` with the problems, if there are any."""
    found = list(problems)
    if found:
        raise Invalid(*found)
