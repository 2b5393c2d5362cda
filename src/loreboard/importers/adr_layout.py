"""Find a decision record's labelled facts and links, in any common template."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from loreboard.importers.document import Document
from loreboard.importers.frontmatter import label
from loreboard.importers.markdown import Block, table_rows, without_comments
from loreboard.importers.relations import relation_of

STATUS = (
    "(?:current |adr |decision )?status|(?:adr|decision|rfc) stage"
    "|state|statut|estado|stato|статус|ステータス|状態|状态|상태"
)
DECISION = (
    "(?:the |our |final |proposed )?decision(?: outcome| made| summary| and rationale)?|chosen (?:option|solution)"
    "|entscheidung|décision|decisión|decisão|decisione|besluit|решение|決定(?:事項|内容)?|决策|决定|결정"
)
CONTEXT = (
    "context(?: and problem statement)?|problem(?: statement)?|background|consequences"
    "|kontext|contexte|contexto|contesto|контекст|コンテキスト|背景|上下文|맥락|배경"
)
_NAMES = {
    "status": STATUS,
    "date": "date|decision date|date decided|decided(?: on)?|datum|fecha|дата|日付|日期|날짜",
    "created": "created(?: at| on)?|date created|creation date|created date|start date|last updated|updated",
    "deciders": "deciders?|decision makers?|decided by|approvers?",
    "consulted": "consulted",
    "informed": "informed",
    "authors": "authors?",
    "tags": "tags?|labels|keywords",
    "decision": DECISION,
    "context": f"{CONTEXT}|considered options|options|decision drivers|motivation",
    "links": "links|references|more information|notes|relations|relationships|related .*",
    "metadata": "metadata|meta",
}
_NAME = re.compile(r"(?:\d+ ){0,3}(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _NAMES.items()) + ")")
_LABELLED = re.compile(r"([^:：\[\]]{1,40})[:：](?:[*_]{1,3}(?=\s|$))?(.*)|[*_]{2}([^*_]{1,40})[*_]{2}(.*)")
# Between facts on one line, as in `Status: accepted | Date: 2026-03-02`.
_NEXT_FACT = re.compile(r"<br ?/?>|\s[|·•]\s(?=[^:|]{1,30}:)|\s(?=\*\*[\w ]{1,30}(?::\*\*|\*\*:))")
# `Key: value` lines that open a file as a code block, or as TOML front matter.
_HEADER = re.compile(r"\s*(?:```|\+\+\+)\n((?:(?:\w[\w -]{0,30}[:=].*|[ \]].*)?\n)*+)(?:```|\+\+\+)")
# A line of this length may have been wrapped.
_WRAPPED_CHARS = 50
_NEW_FACT = re.compile(r"\||[:-]+ ?\||[*_]*(?:[\w-]+ ){0,2}[\w-]+[*_]*[:：](?!//)")
_MID_SENTENCE = re.compile(r"\b(?:by|is|are|was|were|been|the|of|in|and)$")


@dataclass
class Layout:
    facts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # Lines that may state how records relate.
    statements: list[str] = field(default_factory=list)
    # Those that stand above every section, or under Status or Summary, and so speak of the whole record.
    opening: list[str] = field(default_factory=list)
    # The front matter keys that were understood.
    used: set[str] = field(default_factory=set)


def name_of(words: str) -> str:
    match = _NAME.fullmatch(label(words[:100]))
    return (match.lastgroup or "") if match else ""


def _front_matter(document: Document) -> Layout:
    layout = Layout()
    for key, values in document.properties.items():
        name = name_of(key)
        if name not in ("", "decision", "context", "metadata", "links"):
            layout.facts[name] += values
            layout.used.add(key)
        layout.statements += [f"{key}: {value}" for value in values]
    header = _HEADER.match(document.text)
    if header:
        _read_facts(re.sub(r'(?m)^(\w+) = "?(.*?)"?$', r"\1: \2", header[1]), "", layout)
    layout.opening += layout.statements
    return layout


def layout_of(document: Document) -> Layout:
    layout = _front_matter(document)
    in_head, lead_in, section = True, "", ""
    for heading, name, level, block in _sections(document):
        lead_in, section = lead_in if heading == section else "", heading
        in_head = in_head and name not in ("context", "decision")
        if name == "decision":
            continue
        start = len(layout.statements)
        # A line such as `Supersedes:` says it of each item of the list below.
        last_line = block.text.rpartition("\n")[2]
        if block.is_item and lead_in and (in_head or name in ("status", "links")):
            layout.statements.append(f"{lead_in}: {block.text}")
        elif not block.is_item:
            lead_in = label(last_line) if relation_of(last_line[:100]) else ""
        if relation_of(heading):
            layout.statements += [f"{heading}: {line}" for line in block.lines()]
        elif name == "links":
            layout.statements += _unwrapped(block.text)
        elif in_head or (name not in ("", "context") and level <= 2):
            _read_facts(block.text, name, layout)
        if name == "status" or (in_head and (level < 2 or label(heading) == "summary")):
            layout.opening += layout.statements[start:]
    return layout


def _sections(document: Document) -> Iterator[tuple[str, str, int, Block]]:
    """Yield each paragraph with the words, name and level of the heading that it stands under."""
    heading, name, level = "", "", 0
    for block in document.blocks:
        if block is document.heading:
            continue
        words, rest = labelled(block.text) or (block.text[:100], "")
        # A label such as `**Decision:** ...` serves as a heading, until the next.
        is_label = not (block.level or block.is_item) and name != "decision" and name_of(words) == "decision"
        if name == "status" and block.level > level and not name_of(words):
            # The status itself may be a subheading.
            yield heading, name, level, block._replace(level=0)
        elif is_label or (block.level and not (name == "decision" and block.level > level and not name_of(words))):
            heading, name, level = words, name_of(words), block.level or 6
            if rest and (name or relation_of(words)):
                yield heading, name, level, block._replace(text=rest + "\n" + block.text.partition("\n")[2], level=0)
        elif not block.level:
            yield heading, name, level, block


def labelled(line: str) -> tuple[str, str] | None:
    match = _LABELLED.match(line)
    return match and (match[1] or match[3], (match[2] or match[4] or "").strip())


def _unwrapped(text: str) -> list[str]:
    """Return a paragraph's lines, with wrapped prose joined: half of a sentence may look like a status."""
    lines: list[list[str]] = []
    for line in without_comments(text).split("\n"):
        if lines and _continues(lines[-1], line.strip()):
            lines[-1].append(line.strip())
        else:
            lines.append([line])
    return [" ".join(parts) for parts in lines]


def _continues(above: list[str], line: str) -> bool:
    if _NEW_FACT.match(line) or above[-1].endswith("  "):
        return False
    if _MID_SENTENCE.search(above[-1][-10:]):
        return True
    return len(above[-1]) >= _WRAPPED_CHARS and (len(above) > 1 or not line.lstrip("*_")[:1].isupper())


def _read_facts(text: str, section: str, layout: Layout) -> None:
    lines = [part.strip() for line in _as_lines(_unwrapped(text)) for part in _NEXT_FACT.split(line)]
    for line in lines:
        words, value = labelled(line) or ("", "")
        if name := name_of(words):
            layout.facts[name] += [value] if value else _below(line, lines)
        elif section not in ("", "metadata"):
            layout.facts[section].append(line)
    layout.statements += lines


def _below(line: str, lines: list[str]) -> list[str]:
    """Return the next line as a label's value, if the label opens a paragraph."""
    return [below for below in lines[1:2] if line is lines[0] and not labelled(below)]


def _as_lines(lines: list[str]) -> Iterator[str]:
    """Write a table's facts as `label: value`, whether the labels head its rows or its columns."""
    table = table_rows(lines)
    if not table:
        yield from lines
        return
    head, *rows = table
    names = [name_of(cell) for cell in head]
    # A table of parts or tasks has a status column too.
    is_pair = len(head) == 2 and names[0] and not names[1]
    is_about_record = not is_pair and (names[0] if rows[1:] else any(names))
    for row in rows:
        if len(rows) > 1 and "status" in names and "date" in names:
            # A history: each status keeps its date.
            cells = dict(zip(names, row, strict=False))
            yield f"status: {cells.get('date', '')} {cells.get('status', '')}"
        elif is_about_record and not name_of(row[0]) and not relation_of(row[0]):
            yield from (f"{words}: {cell}" for words, cell in zip(head, row, strict=False))
        else:
            yield f"{row[0]}: {' '.join(row[1:])}"
    if is_pair:
        yield f"{head[0]}: {head[1]}"
