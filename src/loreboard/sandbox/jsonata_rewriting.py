"""Rewrites a JSONata expression so that it can work with the stand-ins of `jsonata_numbers`.

The library shows no syntax tree, but an operation that fails says where its operands are. That operation is replaced by
a call, and the expression is run again.
"""

import jlens

from loreboard.model.references import tokens
from loreboard.sandbox.jsonata_numbers import KEY, MAX_EXACT, OPERATORS

_NAMES = {symbol: f"$__operator{number}" for number, symbol in enumerate(OPERATORS)}
# Out of range; a left, right or negated side that is not a number; sides that cannot be compared.
_OPERATOR_ERRORS = ("D1001", "T2001", "T2002", "D1002", "T2010")
# `&` never fails, so `a & b` is written `a + $__join + b`, which always does.
_JOIN, _TEXT = "$__join", "$__text("


def _operator(symbol: str) -> str:
    # Only NaN differs from itself.
    on_nan = "false" if symbol[0] in "<>" else "0 / 0"
    by_zero = " or $b = 0" if symbol == "/" else ""
    return f"""{_NAMES[symbol]} := function($a, $b) {{
        $a != $a or $b != $b ? {on_nan}
        : $not($__is($a) or $__is($b){by_zero}) ? $a {symbol} $b
        : $exists($a) and $exists($b) ? ($n := $__operate("{symbol}", $a, $b); $n = "NaN" ? 0 / 0 : $n) }};"""


_PRELUDE = f"""(
    $__type := $type; $__string := $string; $__number := $number;
    $__round := $round; $__floor := $floor; $__ceil := $ceil; $__abs := $abs; $__sort := $sort;
    {_JOIN} := {{}};
    $__is := function($v) {{ $__type($v) = "object" and $exists($v.`{KEY}`) }};
    $__key := function($v, $part) {{ $__is($v) ? $__sortKeys($v)[$part] : $part = 0 ? $v : 0 }};
    $__text := function($v) {{ $exists($v) ? $__digits($__string($v)) : "" }};
    {"".join(map(_operator, OPERATORS))}
    $type := function($v) {{ $__is($v) ? "number" : $__type($v) }};
    $string := function($v, $pretty)<x-x?:s> {{ $exists($v) ? $__digits($__string($v, $pretty = true)) }};
    $number := function($v)<x-:x> {{
        $__is($v) ? $v : $__type($v) = "string" and $contains($v, /^-?[1-9]\\d+$/) ? $__whole($v) : $__number($v) }};
    $round := function($v, $to)<(no)-n?:x> {{
        $__is($v) and ($exists($to) ? $to >= 0 : true) ? $v : $__round($v, $to) }};
    $sort := function($v, $by)<af?:a> {{
        $exists($by) ? $__sort($v, $by) : true in $map($v, $__is) ? $__sort($v, {_NAMES[">"]}) : $__sort($v) }};
    $floor := function($v)<x-:x> {{ $__is($v) ? $v : $__floor($v) }};
    $ceil := function($v)<x-:x> {{ $__is($v) ? $v : $__ceil($v) }};
    $abs := function($v)<x-:x> {{ $__is($v) ? ({_NAMES["<"]}($v, 0) ? {_NAMES["-"]}(0, $v) : $v) : $__abs($v) }};
"""


def prepared(source: str) -> str:
    """Return the source with the functions that it will need, and its long literals, `&` and sort keys replaced."""
    # The text so far, of the whole and of each sort key that is open, with the depth of that key's brackets.
    texts, depths = [""], [-1]
    depth, end, before = 0, 0, ""
    for token, span in tokens(source):
        text, depth = token.text, depth - (token.text in (")", "]", "}"))
        texts[-1] += source[end : span.start]
        if token.kind == "pattern":
            text = source[span]
        elif text == "&":
            text = f"+ {_JOIN} +"
        elif _is_long_literal(source, span):
            text = f'{{"{KEY}": "{text}"}}'
        if (text == "," and depth == depths[-1]) or depth < depths[-1]:
            key = texts.pop()
            texts[-1] += _sort_keys(key) + text
            texts += [""] * (text == ",")
            del depths[len(texts) :]
        else:
            texts[-1] += text
        depth += token.text in ("(", "[", "{")
        if (before, text) == ("^", "("):
            texts.append("")
            depths.append(depth)
        end, before = span.stop, text
    return f"{_PRELUDE}({texts[0]}))"


def _is_long_literal(source: str, span: slice) -> bool:
    text, around = source[span], source[span.start - 1] + source[span.stop : span.stop + 1]
    return text.isascii() and text.isdigit() and "." not in around and len(text) < 300 and int(text) > MAX_EXACT


def _sort_keys(key: str) -> str:
    key = key.strip()
    direction = key[0] if key[0] in "<>" else ""
    return ", ".join(f"{direction}$__key({key.removeprefix(direction)}, {part})" for part in (0, 1))


def repaired(source: str, error: jlens.JlensError) -> str | None:
    """Replace the operation that failed in a prepared source by a call. Return None for any other error."""
    start, after, end, symbol = error.start or 0, error.position or 0, error.end or 0, error.token
    if not is_operator_error(error) or symbol is None or start < len(_PRELUDE):
        return None
    left, right = source[start : after - len(symbol)], source[after:end]
    if right.strip() == _JOIN:
        call = f"{_TEXT}{left})"
    elif left.startswith(_TEXT):
        call = f"({left} & {_TEXT}{right}))"
    else:
        call = f"{_NAMES[symbol]}({left or 0}, {right})"
    return f"{source[:start]} {call}{source[end:]}"


def is_operator_error(error: jlens.JlensError) -> bool:
    return error.code in _OPERATOR_ERRORS and error.token in OPERATORS
