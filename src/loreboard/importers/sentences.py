"""Read a section of Markdown as plain sentences. A lead-in is joined to the list, table or code that it opens."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse, takewhile

from loreboard.importers.decision_cues import is_statement, says_nothing, topic_words
from loreboard.importers.markdown import Block, plain, table_rows
from loreboard.model.header import clip, one_line

# Leaves room in a summary for a warning about the record's status.
MAX_CHARS = 340

_END = re.compile(r"(?:[.!?][\"'”’)]?(?= [^\s,;:)=])|[。！？])")
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|etc|cf|incl|approx|viz|resp)|(?:^|: )\w{1,2}|\.\.| )[.!?]$", re.I)
_NOT_PROSE = re.compile(r"\[!\w+\]|\[toc\]|\$\$|\{[:%]|\[[^\]]{1,40}\]: ", re.IGNORECASE)
_NUMBER = re.compile(
    r"^(?:(?:Decision|Part|§) ?)?\(?(?:[A-Z]{0,2}-?\d[\d.]{0,5}[a-z]?|[A-Za-z](?=[.)]))(?:[.):]| [—–-]) +"
    r"|^\d\.[\d.]+ (?=[A-Z])"
)
_FOLLOWING = re.compile(r"\b(?:the following|as follows|(?:described|outlined|listed|detailed) below)\b")
_COUNTS = ["two", "three", "four", "five", "six", "seven"]
_COUNTED = re.compile(rf"\b({'|'.join(_COUNTS)})[- ]((?:[\w-]+,? ?){{1,3}})")
_WITHDRAWN = re.compile(r"(?i)\W*(?:deleted|removed|dropped|rejected|withdrawn|superseded)\b\W*[-—–:.(]")
_LABELLED = re.compile(r"^((?:[^\s:(]+ ){1,8}[^\s:(]+): .*")
# A few words in bold that head their paragraph.
_RUN_IN = re.compile(r"\*\*(?:[^\s*]+ ){0,5}[^\s*]+(?:\.\*\*|\*\*\.) ")
# Words in brackets, but not a condition in code.
_ASIDE = re.compile(r" \([^()=&|<>!]{20,}\)(?! ?[{:])")
_CHECKBOX = re.compile(r"^\[[ xX]\] ")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_DRAWING = re.compile(r"[─│┌└├▼]|[-+=]{4}|^[\s|v]*[|v]\s*$|^\s*```\s*(?:mermaid|plantuml)", re.MULTILINE)
_CODE_CHARS = 160
_OPENER_CHARS = 170
_ITEM_CHARS = 130
_LONG_ITEM_CHARS = 180


def split(text: str) -> list[str]:
    """Split plain text into sentences, but not inside brackets."""
    found, start = [], 0
    for end in _END.finditer(text):
        sentence = text[start : end.end()].strip()
        if not _ABBREVIATION.search(sentence[-12:]) and sentence.count("(") <= sentence.count(")"):
            found.append(sentence)
            start = end.end()
    return [*found, text[start:].strip()] if text[start:].strip() else found


def joined(sentences: Iterable[str]) -> str:
    """Return as many whole sentences as fit a summary. An early one that is too long loses its asides, then its end."""
    text = ""
    for sentence in sentences:
        # A short first sentence often only prepares a long second one.
        is_full = len(text) + len(sentence) >= MAX_CHARS and len(text) > _OPENER_CHARS
        if text and (is_full or sentence.endswith((":", "："))):
            break
        added = _ASIDE.sub("", sentence) if len(text) + len(sentence) > MAX_CHARS else sentence
        text = f"{_closed(text)} {added}" if text else added
    return clip(text.rstrip(":：").removesuffix(", because"), MAX_CHARS)


def listed(lead: str, items: Iterable[str]) -> str:
    """Return one sentence of a lead-in and the items that fit. It ends in … if some are left out."""
    text, gap, items = lead, " " if lead else "", list(filter(None, items))
    if items[1:] and len(lead) + len("; ".join(items)) > MAX_CHARS:
        # One long item must not crowd out the others.
        items = [_LABELLED.sub(r"\1", item) if len(item) > _LONG_ITEM_CHARS else item for item in items]
    for item in items:
        if gap == "; " and len(text) + len(item) + 4 > MAX_CHARS:
            return f"{text}; …"
        text, gap = text + gap + item.rstrip(".,;:。；："), "; "
    return _closed(text) if gap == "; " else text


def paragraphs(blocks: Sequence[Block], lines: Sequence[str]) -> Iterator[tuple[Block, list[str]]]:
    """Yield each block with its sentences. `lines` is the whole text, where the code between blocks is found."""
    taken = 0
    for index, block in enumerate(blocks):
        if index < taken or _NOT_PROSE.match(block.text):
            continue
        rows = _rows(block)
        sentences = [listed("", rows)] if rows else split(_words(block))
        if not sentences:
            continue
        sentences[0] = _unnumbered(sentences[0])
        if sentences[1:] and _RUN_IN.match(block.text) and not is_statement(sentences[0]):
            sentences[:2] = [f"{sentences[0].rstrip('.')}: {sentences[1]}"]
        below = blocks[index + 1 : index + 60]
        if not block.level and (counted := _counted(sentences[0], below)):
            sentences = [listed(sentences[0].rstrip(".:") + ":", counted)]
        elif not block.level and not rows and _leads_in(sentences[-1]):
            items, count = _opened(block, below, lines)
            lead = sentences[-1] if sentences[-1].endswith((":", "：", "because")) else sentences[-1].rstrip(".") + ":"
            if items:
                sentences[-1], taken = listed(lead, items), index + 1 + count
        yield block, sentences


def _counted(sentence: str, below: Sequence[Block]) -> list[str]:
    """Return the subheadings that a sentence counts, as "We adopt two phases" does "Phase 1" and "Phase 2"."""
    found = _COUNTED.search(sentence.lower())
    if not (found and below and below[0].level):
        return []
    headings = subheadings(below)
    named = [heading for heading in headings if topic_words(heading.split(" ")[0]) & topic_words(found[2])]
    if named[1:]:
        return named
    is_whole = _NUMBER.match(plain(below[0].text)) and len(headings) == _COUNTS.index(found[1]) + 2
    return headings if is_whole else []


def _closed(text: str) -> str:
    return text if text.rstrip("\"'”’)").endswith((*".!?。！？…",)) else text.rstrip(":：") + "."


def _words(block: Block) -> str:
    return plain(_CHECKBOX.sub("", block.text))


def _leads_in(sentence: str) -> bool:
    is_open = not sentence.rstrip("\"'”’)").endswith((*".!?。！？",))
    return is_open or bool(_FOLLOWING.search(sentence))


def _rows(block: Block) -> list[str]:
    rows = [[plain(cell) for cell in row] for row in table_rows(block.text.split("\n")[:10])[1:]]
    rows = [[cell for cell in row if any(map(str.isalpha, cell)) or len(cell) > 2] for row in rows]
    rows = [row[:2] if len(" ".join(row[:3])) > _ITEM_CHARS else row for row in rows]
    return [f"{row[0]}: {', '.join(row[1:3])}" if row[1:] else row[0] for row in rows if row]


def _opened(lead: Block, below: Sequence[Block], lines: Sequence[str]) -> tuple[list[str], int]:
    """Return what a lead-in opens, and how many blocks that takes."""
    code = _code_at(lead.end, lines)
    if code is not None:
        return [code] if code else [], 0
    if not below:
        return [], 0
    first, has_colon = below[0], lead.text.rstrip("*_").endswith((":", "："))
    if first.level:
        return outline(below, lines) if has_colon or _FOLLOWING.search(lead.text) else [], 0
    if rows := _rows(first):
        return rows, 1
    if first.is_item and first.depth > lead.depth:
        inside = list(takewhile(lambda block: block.depth >= first.depth, below))
        items = [block for block in inside if block.is_item and block.depth == first.depth]
        if not items[1:] and _leads_in(_words(first)) and (nested := _opened(first, inside[1:], lines)[0]):
            return [listed(_words(first).rstrip(".:") + ":", nested)], len(inside)
        return [_gist(_words(item)) for item in items[:8]], len(inside)
    return split(_words(first))[:1] if has_colon else [], 0


def subheadings(blocks: Sequence[Block]) -> list[str]:
    """Return the headings at the level of the first block, without their numbers."""
    return [heading for heading, _ in _parts(blocks)]


def outline(blocks: Sequence[Block], lines: Sequence[str]) -> list[str]:
    """Return the subheadings. One that only names a topic gets its first sentence too, if that is short."""
    parts: list[str] = []
    for heading, below in _parts(blocks):
        sentences = (sentence for _, found in paragraphs(below, lines) for sentence in found)
        gist = _ASIDE.sub("", next(filterfalse(says_nothing, sentences), ":"))
        fits = len(gist) <= (_ITEM_CHARS if parts else _LONG_ITEM_CHARS) and not gist.endswith((":", "："))
        is_told = fits and len(heading.split()) <= 5 and not is_statement(heading)
        parts.append(f"{heading}: {gist}" if is_told else heading)
    return parts


def _parts(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    """Return each heading at the level of the first block with the start of its text, unless that withdraws it."""
    inside = list(takewhile(lambda block: not 0 < block.level < blocks[0].level, blocks))
    starts = [index for index, block in enumerate(inside) if block.level == blocks[0].level][:8]
    parts = []
    for start in starts:
        below = list(takewhile(lambda block: not block.level, inside[start + 1 : start + 10]))
        if not (below and _WITHDRAWN.match(below[0].text)):
            parts.append((_unnumbered(plain(inside[start].text)), below))
    return parts


def _unnumbered(text: str) -> str:
    return _NUMBER.sub("", text)


def _gist(item: str) -> str:
    """Return an item's first sentence, with the second if the first is only a label."""
    first, second, *_ = [*split(item), "", ""]
    if second and len(first.split()) < 3 and len(second) < _ITEM_CHARS:
        return f"{first.rstrip('.')}: {second}"
    return first


def _code_at(start: int, lines: Sequence[str]) -> str | None:
    """Return the start of the code block that comes next, on one line: "" for a drawing, and None if there is none."""
    below = list(lines[start : start + 14])
    while below and not below[0].strip():
        del below[0]
    if below and _FENCE.match(below[0]):
        code = list(takewhile(lambda line: not _FENCE.match(line), below[1:]))
    elif below and re.match(r"(?: {4}|\t)(?!\s*(?:[-*+]|\d+[.)]) )", below[0]):
        code = list(takewhile(lambda line: line.startswith(("    ", "\t")), below))
    else:
        return None
    if _DRAWING.search("\n".join([*below[:1], *code])):
        return ""
    return clip(one_line(" ".join(line for line in code if not line.lstrip().startswith(("//", "# ")))), _CODE_CHARS)
