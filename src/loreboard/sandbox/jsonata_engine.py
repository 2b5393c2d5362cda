"""Evaluate JSONata with `jlens`, in a worker, so that a division by zero gives null.

The library fails on `1 / 0`, and on any arithmetic with `0 / 0`, so one empty row would fail a whole table. Its error
says which operation failed. That one is replaced by a function that gives NaN, and the expression is run again.
"""

import re
from functools import lru_cache
from typing import Any

import jlens

from loreboard.model.references import pattern_spans
from loreboard.model.values import ABSENT, Json

_OPERATORS = {"+": "$__add", "-": "$__subtract", "*": "$__multiply", "/": "$__divide", "%": "$__remainder"}
# Only NaN differs from itself. Multiplying keeps an undefined dividend undefined, and refuses one that is not a number.
_FUNCTIONS = "".join(
    f"{name} := function($a, $b) {{ $a != $a or $b != $b ? 0 / 0 : "
    f"{'$b = 0 ? $a * 0 / 0 : ' if operator == '/' else ''}$a {operator} $b }};"
    for operator, name in _OPERATORS.items()
)
# Out of range, and a left or right side that is not a number.
_ARITHMETIC_ERRORS = ("D1001", "T2001", "T2002")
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


def evaluate(expression: str, document: Json) -> Any:
    """Return an expression's value, or `ABSENT`. The library converts only the data that it reaches."""
    program, functions_end = compiled(expression), 0
    while True:
        try:
            return program.evaluate(document).get("value", ABSENT)
        except jlens.JlensError as error:
            source = _with_function_call(program.source, error, functions_end)
            if source is None:
                raise
        if not functions_end:
            source, functions_end = f"({_FUNCTIONS}{source})", len(_FUNCTIONS)
        program = jlens.Expression(source)


def cause(error: BaseException) -> str:
    """Return an error's message, with JSONata's code and the token at fault."""
    if not isinstance(error, jlens.JlensError):
        return str(error)
    message = f"{error.code}: {error}"
    if error.token and error.token != "(end)" and error.token not in message:
        message += f' (at "{error.token}")'
    return message


def _balanced(found: re.Match[str]) -> str:
    """Spell literal brackets and backslashes in hex, since the parser counts brackets to find a pattern's end."""
    if found["members"] is None:
        return _HEXADECIMAL.get(found[0], found[0])
    members = _ESCAPE_OR_BRACKET.sub(lambda member: _HEXADECIMAL.get(member[0], member[0]), found["members"])
    return f"[{members}{found.string[found.end('members') : found.end()]}"


def _with_function_call(source: str, error: jlens.JlensError, functions_end: int) -> str | None:
    """Replace the operation that failed by a call of its function. Return None for any other error."""
    start, after_operator, end = error.start or 0, error.position or 0, error.end or 0
    if error.code not in _ARITHMETIC_ERRORS or error.token not in _OPERATORS or start < functions_end:
        return None
    left, right = source[start : after_operator - 1], source[after_operator:end]
    return f"{source[:start]} {_OPERATORS[error.token]}({left}, {right}){source[end:]}"
