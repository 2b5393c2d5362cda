"""Evaluate JSONata with `jlens`, in a worker.

An expression first runs as it is written. If that meets a division by zero, a long number or a blank cell in a total,
it runs again with the functions of `jsonata_numbers`.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jlens

from loreboard.model.references import pattern_spans
from loreboard.model.values import ABSENT, Json
from loreboard.sandbox import jsonata_numbers as numbers
from loreboard.sandbox import jsonata_rewriting as rewriting

_NOT_ALL_NUMBERS = "T0412"
# An escape, a character class, a count such as {2,3}, or a bracket that is none of those.
_PATTERN_PART = re.compile(r"\\.|\[(?P<members>(?:\\.|[^\]\\])*+)\]?|\{\d+,?\d*\}|[{}\]]", re.DOTALL)
_ESCAPE_OR_BRACKET = re.compile(r"\\.|[(){}\[]", re.DOTALL)
_HEXADECIMAL = {text: f"\\x{ord(text[-1]):x}" for text in ("\\\\", *"(){}[]")}


@lru_cache(maxsize=2048)
def compiled(expression: str) -> jlens.Expression:
    """Compile an expression wrapped in an object. Bare, the library gives None for both undefined and null."""
    # Wrapped, text such as `1, "a": 2` would parse.
    try:
        jlens.Expression(expression)
    except jlens.JlensError:
        for span in reversed(pattern_spans(expression)):
            pattern = _PATTERN_PART.sub(_balanced, expression[span])
            expression = expression[: span.start] + pattern + expression[span.stop :]
        jlens.Expression(expression)
    return jlens.Expression(f'{{"value": {expression}}}')


def evaluate(expression: str, document: Json, *, has_long_numbers: bool) -> Any:
    """Return an expression's value, or `ABSENT`. The library converts only the data that it reaches."""
    program = compiled(expression)
    if not has_long_numbers:
        try:
            return _run(program, document, {})
        except jlens.JlensError as error:
            if not rewriting.is_operator_error(error):
                raise
    exact = _exact(program.source)
    while True:
        try:
            return numbers.without_stand_ins(_run(exact.program, document, numbers.FUNCTIONS))
        except jlens.JlensError as error:
            source = rewriting.repaired(exact.program.source, error)
            if source is None:
                raise
        exact.program = jlens.Expression(source)


@dataclass
class _Exact:
    # It keeps its repairs, so that a card's next run needs none.
    program: jlens.Expression


@lru_cache(maxsize=256)
def _exact(source: str) -> _Exact:
    return _Exact(jlens.Expression(rewriting.prepared(source)))


def _run(program: jlens.Expression, document: Json, functions: Json) -> Any:
    try:
        result = program.evaluate(document, functions)
    except jlens.JlensError as error:
        if error.code != _NOT_ALL_NUMBERS:
            raise
        result = program.evaluate(document, functions | numbers.TOTALS)
    return result.get("value", ABSENT)


def cause(error: BaseException) -> str:
    """Return an error's message, with JSONata's code and the token at fault."""
    if not isinstance(error, jlens.JlensError):
        return str(error)
    message = numbers.refusal(error.value) or f"{error.code}: {error}"
    token = (error.token or "").removeprefix("__")
    if token and token != "(end)" and token not in message:
        message += f' (at "{token}")'
    return message


def _balanced(found: re.Match[str]) -> str:
    """Spell literal brackets and backslashes in hex, since the parser counts brackets to find a pattern's end."""
    if found["members"] is None:
        return _HEXADECIMAL.get(found[0], found[0])
    members = _ESCAPE_OR_BRACKET.sub(lambda member: _HEXADECIMAL.get(member[0], member[0]), found["members"])
    return f"[{members}{found.string[found.end('members') : found.end()]}"
