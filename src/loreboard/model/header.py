"""Parse and write the lines of a node header. It only looks like YAML: every scalar is a string, with no escapes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from loreboard.model.code_paths import PATHS

Value = str | list[str]

LIST_KEYS = frozenset(
    "pin exclude queue_mute commits slugs fingerprints roles tags applies_to_tags applies_to_repos "
    "applies_to_projects couples_when couples_also skills plugins mcp requires".split()
)
# Keys with a meaning are read in any letter case. All others keep theirs.
_KNOWN_KEYS = LIST_KEYS | frozenset(
    "id type title summary status date project repo edges author authored_via priority wake needed_by "
    "target kind schema_version version name email".split()
)

_KEY = re.compile(r"(\w[\w-]*)([ \t]*):(.*)", re.ASCII)
_EDGE = re.compile(r"-\s*\{type:\s*([\w-]+),\s*to:\s*([\w-]+)((?:,\s*[\w-]+:\s*[\w-]+)*)\}", re.ASCII)
# `type` and `to`, in either order, on one line or two.
_EDGE_ATTEMPT = re.compile(
    r"""[^\S\r\n]*[-{][-{ \t]*["']?(type|to)["']?\s*:\s*\S+\s*["']?(?!\1)(?:type|to)["']?\s*:""",
    re.IGNORECASE,
)
_PAIR = re.compile(r"""(?<![\w-])([\w-]+)["']?\s*:\s*["']?([^\s,"'{}\[\]]+)""")
_BLOCK_SCALAR = re.compile(r"[>|][+-]?")
_NOT_PLAIN_YAML = re.compile(
    r"""^$ | ^[-?:,\[\]{}\#&*!|>'"%@`] | :\s | \s\# | [:'"]$
    | ^(?:y|n|yes|no|on|off|true|false|null|~|=|<<|[+]?\.inf|\.nan)$
    | ^[+]?(?:[\d_.:]+(?:e[-+]?\d+)?|0[xob][\da-f_]+)$""",
    re.VERBOSE | re.IGNORECASE,
)
# What no header may hold.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_QUOTES = ('"', "'")


class Edge(NamedTuple):
    type: str
    to: str
    attrs: tuple[tuple[str, str], ...] = ()

    @property
    def key(self) -> tuple[str, str]:
        """The type and target, as `Node.edges` holds them."""
        return self.type.lower(), self.to


@dataclass(slots=True)
class Field:
    """A header key, its value and its line numbers. One that is not `portable` reads differently in other clients."""

    key: str
    value: Value
    lines: list[int]
    portable: bool = True


@dataclass(slots=True)
class EdgeEntry:
    """Header lines meant as an edge: `edge` is None if unreadable. Other clients lose one that is not `portable`."""

    edge: Edge | None
    lines: list[int]
    portable: bool = True


def read_header(lines: Sequence[str]) -> tuple[list[Field], list[EdgeEntry]]:
    """Return the fields and edges of a header's lines, in order."""
    fields: list[Field] = []
    edges: list[EdgeEntry] = []
    for number, line in enumerate(lines):
        if match := _KEY.match(line):
            written, gap, value = match.groups()
            key = written.lower() if written.lower() in _KNOWN_KEYS else written
            fields.append(Field(key, value.strip(), [number], key == written and not gap))
        elif (match := _EDGE.search(line)) and "{" not in line[match.end() :]:
            edges.append(EdgeEntry(Edge(match[1], match[2], tuple(_PAIR.findall(match[3]))), [number]))
        elif fields and fields[-1].key == "edges" and _continues("edges", line):
            fields[-1].lines.append(number)
        elif match or _EDGE_ATTEMPT.match(line[:200] + "".join(lines[number + 1 : number + 2])[:200]):
            edges.extend(_loose_edges(line, [number]))
        elif fields and _continues(fields[-1].key, line):
            fields[-1].lines.append(number)
    for field in fields:
        if field.key == "edges":
            edges.extend(_edges_under(field, lines))
        else:
            _finish(field, [lines[number].strip() for number in field.lines[1:]])
    edges.sort(key=lambda entry: entry.lines[0])
    return fields, edges


def _continues(key: str, line: str) -> bool:
    text = line.strip()
    if key in ("edges", PATHS) or key in LIST_KEYS:
        return bool(text) and text[0] != "#" and (line[0] == "-" or line[0].isspace())
    return bool(text) and line[0].isspace()


def _finish(field: Field, more: list[str]) -> None:
    first = str(field.value)
    if more and _BLOCK_SCALAR.fullmatch(first):
        field.value, field.portable = " ".join(more), False
        return
    text = " ".join([first, *more]).strip()
    if field.key in LIST_KEYS and (items := _items(first, more, text)) is not None:
        field.value = items
        field.portable &= not more
    elif field.key == PATHS and more and (items := _items(first, more, text)) is not None:
        # To other clients this key is text, so a list of several lines becomes one line.
        field.value, field.portable = ", ".join(item.strip("\"'") for item in items), False
    elif _is_wrapped(text):
        field.value = text[1:-1]
        field.portable &= not more
    else:
        field.value = text
        # Other clients drop a quote from either end of the first line, paired or not.
        field.portable &= not (first.startswith(_QUOTES) or first.endswith(_QUOTES))


def _is_wrapped(text: str) -> bool:
    """Return whether a pair of quotes encloses a value. In `"A" or "B"` they are part of it, unless we wrote them."""
    if len(text) < 2 or text[0] not in _QUOTES or text[-1] != text[0]:
        return False
    parts = text[1:-1].split(text[0])
    is_phrases = len(parts) > 2 and parts[0][-1:].strip() and parts[-2][-1:].isspace() and parts[-1][:1].strip()
    return not is_phrases or _scalar(text[1:-1]) == text


def _items(first: str, more: list[str], text: str) -> list[str] | None:
    if text.startswith("[") and text.endswith("]"):
        return split_items(text[1:-1])
    if not first and all(line.startswith("-") for line in more):
        return [item for line in more if (item := line[1:].strip())]
    return None


def split_items(text: str) -> list[str]:
    return [item for part in text.split(",") if (item := part.strip())]


def _edges_under(field: Field, lines: Sequence[str]) -> Iterator[EdgeEntry]:
    """Yield the edges under `edges:` that use other YAML spellings."""
    groups = [([str(field.value).partition("#")[0]], field.lines[:1])]
    for number in field.lines[1:]:
        if lines[number].lstrip().startswith("-"):
            groups.append(([], []))
        groups[-1][0].append(lines[number])
        groups[-1][1].append(number)
    for parts, numbers in groups:
        text = " ".join(parts).strip()
        if text.strip("[] ").lower() not in ("", "null", "~"):
            yield from _loose_edges(text, numbers)


def _loose_edges(text: str, numbers: list[int]) -> Iterator[EdgeEntry]:
    for part in [part for part in text.split("}") if ":" in part] or [text]:
        pairs = {key.lower(): value for key, value in _PAIR.findall(part)}
        kind, to = pairs.pop("type", None), pairs.pop("to", None)
        yield EdgeEntry(Edge(kind, to, tuple(pairs.items())) if kind and to else None, numbers, False)


def is_key(text: str) -> bool:
    return bool(re.fullmatch(r"\w[\w-]*", text, re.ASCII))


def one_line(text: str) -> str:
    return " ".join(text.split())


def printable(text: str) -> str:
    """Return the text on one line, without what a header cannot hold."""
    return one_line(CONTROL.sub(" ", text))


def clip(text: str, length: int) -> str:
    """Return the text on one line of at most this length."""
    text = one_line(text)
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def field_line(key: str, value: Value) -> str:
    """Write a field so that this grammar and, where quoting without escapes allows, YAML read it alike."""
    if isinstance(value, list):
        return f"{key}: [{', '.join(map(one_line, value))}]"
    return f"{key}: {_scalar(one_line(value))}"


def _scalar(text: str) -> str:
    if not _NOT_PLAIN_YAML.search(text):
        return text
    quote = "'" if ('"' in text or "\\" in text) and "'" not in text else '"'
    return f"{quote}{text}{quote}"


def edge_line(edge: Edge) -> str:
    attrs = "".join(f", {key}: {value}" for key, value in edge.attrs)
    return f"- {{type: {edge.type}, to: {edge.to}{attrs}}}"
