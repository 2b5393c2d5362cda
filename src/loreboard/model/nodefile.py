"""Parse a node file, edit it without disturbing other lines, and read the fenced blocks in its body."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from loreboard.errors import Invalid
from loreboard.model.header import Edge, Value, edge_line, field_line, read_header

_OPENING = re.compile(r"\ufeff?\s*---[ \t]*(\r\n|\r|\n)")
_CLOSING = re.compile(r"[\r\n]---")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)")
_STRAY_LINE = "this edit would change the meaning of a stray line in the header; mend that first"


def revision_of(content: bytes) -> str:
    """Return the git blob SHA-1 of a file."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def body_of(text: str) -> str:
    """Return a file's body without the cost of reading its header."""
    return with_lf(text[_frame(text)[1].end() :]).strip()


def _frame(text: str) -> tuple[re.Match[str], re.Match[str]]:
    opening = _OPENING.match(text)
    if opening is None:
        raise Invalid("no header: the file must start with a line of ---")
    closing = _CLOSING.search(text, opening.end() - 1)
    if closing is None:
        raise Invalid("the header is not closed: it must end with a line of ---")
    return opening, closing


def _closed(body: str) -> str:
    return f"---\n\n{with_lf(body).strip()}\n" if body.strip() else "---\n"


class NodeFile:
    """A node file's text, with its parsed header and body. Raises `Invalid` if the header is incomplete.

    It is immutable, and so needs no lock: each edit returns a new file, in which all other lines are unchanged.
    """

    def __init__(self, text: str) -> None:
        opening, closing = _frame(text)
        self.text = text
        self._newline = opening[1]
        self._start, self._end = opening.end(), closing.start() + 1
        self.lines: list[str] = _LINE.findall(text, self._start, self._end)
        self._entries, self.edge_entries = read_header(self.lines)
        self.fields = {entry.key: entry.value for entry in self._entries if entry.key != "edges"}
        self.edges = [entry.edge for entry in self.edge_entries if entry.edge]
        self.body = with_lf(text[closing.end() :]).strip()

    @classmethod
    def decode(cls, content: bytes) -> Self:
        try:
            return cls(content.decode())
        except UnicodeDecodeError as error:
            raise Invalid(f"not UTF-8 text (byte {error.start}): save the file as UTF-8") from None

    @classmethod
    def compose(cls, fields: Mapping[str, Value], body: str = "") -> Self:
        header = "".join(f"{field_line(key, value)}\n" for key, value in fields.items())
        return cls(f"---\n{header}{_closed(body)}")

    @classmethod
    def compose_given(cls, fields: Mapping[str, Value | None], body: str = "") -> Self:
        """Compose a file, leaving out the fields that are empty."""
        return cls.compose({key: value for key, value in fields.items() if value}, body)

    @property
    def header(self) -> str:
        return self.text[self._start : self._end]

    def get(self, key: str) -> str:
        """Return a scalar field, or "" if there is none."""
        value = self.fields.get(key, "")
        return value.strip() if isinstance(value, str) else ""

    def frontmatter(self) -> dict[str, Any]:
        """Return the header as clients receive it."""
        parsed: dict[str, Any] = {**self.fields}
        if repo := self.get("repo"):
            parsed["project"] = repo
        parsed["edges"] = [{**dict(edge.attrs), "type": edge.type, "to": edge.to} for edge in self.edges]
        parsed.setdefault("pin", [])
        parsed.setdefault("exclude", [])
        return parsed

    def portable(self) -> "NodeFile":
        """Return the file as every client reads it: LF, no BOM, and fields in their plain spelling."""
        text = "---\n" + with_lf(self.text[self._start :])
        file = self if text == self.text else NodeFile(text)
        edits: dict[int, list[str]] = {}
        for entry in file._entries:
            if entry.portable:
                continue
            if entry.key == "edges":
                edits[entry.lines[0]] = [f"edges: {entry.value}".rstrip()]
            else:
                edits.update({number: [] for number in entry.lines})
                edits[entry.lines[0]] = [field_line(entry.key, entry.value)]
        return file._edited(edits)

    def with_fields(self, values: Mapping[str, Value | None]) -> "NodeFile":
        """Set fields in place, add those that are new, and drop those set to None."""
        edits: dict[int, list[str]] = {}
        added: list[str] = []
        rewritten = set()
        for key, value in values.items():
            entries = [entry for entry in self._entries if entry.key == key]
            if len(entries) == 1 and entries[0].value == value:
                continue
            edits.update({number: [] for entry in entries for number in entry.lines})
            if value is not None and entries:
                edits[entries[0].lines[0]] = [field_line(key, value)]
                rewritten.add(key)
            elif value is not None:
                added.append(field_line(key, value))
        # Just before another key or the end, no indented line can attach itself to a new field.
        place = next((entry.lines[0] for entry in self._entries if entry.key == "edges"), len(self.lines))
        edited = self._edited(edits, place, added)
        # Dropping a line can leave a stray one below it under another key, where it starts to mean something.
        if (
            edited.edges != self.edges
            or any(edited.fields.get(key) != value for key, value in self.fields.items() if key not in values)
            or any(entry.key in rewritten and len(entry.lines) > 1 for entry in edited._entries)
        ):
            raise Invalid(_STRAY_LINE)
        return edited

    def with_body(self, body: str) -> "NodeFile":
        return NodeFile(self.text[: self._end] + _closed(body).replace("\n", self._newline))

    def with_edge(self, edge: Edge) -> "NodeFile":
        return self.with_edges([edge])

    def with_edges(self, edges: Iterable[Edge]) -> "NodeFile":
        """Append edges, indented like the one before them."""
        added = [edge_line(edge) for edge in edges]
        edited = self._appended(added) if added else self
        if edited.fields != self.fields or len(edited.edges) < len(self.edges) + len(added):
            raise Invalid(_STRAY_LINE)
        return edited

    def _appended(self, added: list[str]) -> "NodeFile":
        section = ["edges:", *(f"  {line}" for line in added)]
        heading = next((entry for entry in reversed(self._entries) if entry.key == "edges"), None)
        if heading is None:
            return self._edited({}, len(self.lines), section)
        top = heading.lines[0]
        below = [entry for entry in self.edge_entries if entry.lines[-1] >= top]
        if not below:
            return self._edited({top: section})
        indent = self._indent(below[-1].lines[0]) if below[-1].lines[0] > top else "  "
        return self._edited({}, below[-1].lines[-1] + 1, [indent + line for line in added])

    def without_edges(self, unwanted: Callable[[Edge], bool]) -> "NodeFile":
        """Drop edges, however they are spelt. Others that share a line with one are written again."""
        dropped = {
            number for entry in self.edge_entries if entry.edge and unwanted(entry.edge) for number in entry.lines
        }
        headings = {entry.lines[0] for entry in self._entries if entry.key == "edges"}
        sharing = [entry.edge for entry in self.edge_entries if entry.edge and not dropped.isdisjoint(entry.lines)]
        edited = self._edited({number: ["edges:"] if number in headings else [] for number in dropped})
        return edited.with_edges(edge for edge in sharing if not unwanted(edge))

    def with_edges_replaced(self, replacements: Iterable[Edge | None]) -> "NodeFile":
        """Replace each edge in turn, or drop it for None. All of the file's edges must be portable."""
        edits: dict[int, list[str]] = {}
        for entry, edge in zip(self.edge_entries, replacements, strict=True):
            if edge != entry.edge:
                edits[entry.lines[0]] = [self._indent(entry.lines[0]) + edge_line(edge)] if edge else []
        return self._edited(edits)

    def _indent(self, number: int) -> str:
        line = self.lines[number]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _edited(self, edits: Mapping[int, list[str]], place: int = 0, added: Iterable[str] = ()) -> "NodeFile":
        lines = list(self.lines)
        for number, replacement in edits.items():
            lines[number] = "".join(line + self._newline for line in replacement)
        lines[place:place] = [line + self._newline for line in added]
        if lines == self.lines:
            return self
        return NodeFile(self.text[: self._start] + "".join(lines) + self.text[self._end :])


class Fence(NamedTuple):
    tag: str
    text: str
    # The last line above it that is not blank, such as a heading.
    above: str


def fences(body: str) -> Iterator[Fence]:
    """Yield each closed block that is fenced at column 0."""
    parts = f"\n{body}".split("\n```")
    for before, inside in zip(parts[::2], parts[1:-1:2], strict=False):
        tag, _, text = inside.partition("\n")
        yield Fence(tag.strip().lower(), text, before.rstrip().rpartition("\n")[2])


def first_json(body: str) -> str | None:
    return next((fence.text for fence in fences(body) if fence.tag == "json"), None)


def all_js(body: str) -> str:
    return "\n".join(fence.text for fence in fences(body) if fence.tag in ("js", "javascript"))
