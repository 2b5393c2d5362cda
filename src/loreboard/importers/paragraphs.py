"""Read Markdown blocks as plain sentences. A lead-in is joined to the list, table, code or parts that it opens."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from loreboard.importers import decision_cues as cues
from loreboard.importers.frontmatter import label
from loreboard.importers.markdown import Block, plain, table_rows
from loreboard.importers.sentences import is_open, listed, split
from loreboard.model.header import clip, one_line

_NOT_PROSE = re.compile(r"\[!\w+\]|\[toc\]|\$\$|\{[:%]|\[[^\]]{1,40}\]: ", re.IGNORECASE)
_NUMBER = re.compile(
    r"^(?:(?:Decision|Part|§) ?)?\(?(?:[A-Z]{0,2}-?\d[\d.]{0,5}[a-z]?|[A-Za-z](?=[.)]))(?:[.):]| [—–-]) +"
    r"|^\d\.[\d.]+ (?=[A-Z])"
)
_FOLLOWING = re.compile(r"\b(?:the following|as follows|(?:described|outlined|listed|detailed) below)\b")
_UNFINISHED = re.compile(r"\b(?:following|is|are|be|to|as|with|by|using|via|of|for|from|like)\W*$")
_COUNTS = ["two", "three", "four", "five", "six", "seven"]
_COUNTED = re.compile(rf"\b({'|'.join(_COUNTS)})[- ]((?:[\w-]+,? ?){{1,3}})")
_WITHDRAWN = re.compile(r"(?i)\W*(?:deleted|removed|dropped|rejected|withdrawn|superseded)\b\W*[-—–:.(]")
# A few words in bold that head their paragraph.
_RUN_IN = re.compile(r"\*\*(?:[^\s*]+ ){0,5}[^\s*]+(?:\.\*\*|\*\*\.) ")
# Paragraphs that open in bold, or with "a)", are a list too.
_PART_MARKS = re.compile(r"\*\*"), re.compile(r"\(?[a-z]\) ")
_CHECKBOX = re.compile(r"^\[[ xX]\] ")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_DRAWING = re.compile(r"[─│┌└├▼]|[-+=]{4}|^[\s|v]*[|v]\s*$|^\s*```\s*(?:mermaid|plantuml)", re.MULTILINE)
_CODE_CHARS = 180
_SHORT_CODE_CHARS = 90
_TELLING_WORDS = 5
PARTS_READ = 8
_BLOCKS_BELOW = 80
# Among so many sentences of a part, one that prescribes is preferred to the first.
_GIST_SENTENCES = 5
# More than fit a summary, so that a longer list is cut there, with a mark.
_INNER_ITEMS = 60
# A part that is named in so few words, and has no verb, needs its first sentence too.
_LABEL_WORDS = 6


def paragraphs(blocks: Sequence[Block], lines: Sequence[str]) -> Iterator[tuple[Block, list[str]]]:
    """Yield each block with its sentences. `lines` is the whole text, where the code between blocks is found."""
    for index, block in enumerate(blocks):
        rows = _rows(block)
        sentences = [listed("", rows)] if rows else _sentences(block)
        if not sentences:
            continue
        below = blocks[index + 1 : index + _BLOCKS_BELOW]
        if not block.level and not rows:
            if _leads_in(sentences[-1]) and (items := _opened(block, below, lines)):
                sentences[-1] = _led(sentences[-1], items)
            elif items := _counted(sentences[0], block, below, lines):
                sentences[0] = _led(sentences[0], items)
            elif _says_enough(sentences[-1]):
                sentences[-1] = re.sub(r"(?:,? (?:as follows|like this|e\.g\.|for example))?:$", ".", sentences[-1])
        yield block, sentences


def parts(blocks: Sequence[Block], lines: Sequence[str]) -> list[str]:
    """Return what each part says, if the first block starts subheadings, items, rows or marked paragraphs."""
    first = blocks[0]
    if first.level:
        inside = list(takewhile(lambda block: not 0 < block.level < first.level, blocks))
        starts = [at for at, block in enumerate(inside) if block.level == first.level]
    elif first.is_item:
        # A quoted note between two items does not end the list.
        inside = list(takewhile(lambda block: block.depth >= first.depth - 1, blocks))
        starts = [at for at, block in enumerate(inside) if block.is_item and block.depth == first.depth]
    elif mark := next((mark for mark in _PART_MARKS if mark.match(first.text)), None):
        inside = list(takewhile(lambda block: not block.level, blocks))
        starts = [at for at, block in enumerate(inside) if mark.match(block.text) and block.depth == first.depth]
    else:
        return _rows(first)
    ends = [*starts[1:], len(inside)]
    found = (inside[at:end] for at, end in zip(starts[:PARTS_READ], ends, strict=False))
    return list(filter(None, (_gist(part, lines) for part in found if not _is_beside_point(part[0]))))


def heading_text(block: Block) -> str:
    return _NUMBER.sub("", plain(block.text))


def is_withdrawn(blocks: Sequence[Block]) -> bool:
    """Return whether the text of a part opens by withdrawing it."""
    return bool(blocks and _WITHDRAWN.match(blocks[0].text))


def without_unticked(blocks: Sequence[Block]) -> list[Block]:
    """Leave out the unticked boxes, if any is ticked: those are the options that lost."""
    has_ticks = any(block.text.startswith(("[x] ", "[X] ")) for block in blocks)
    return [block for block in blocks if not (has_ticks and block.text.startswith("[ ] "))]


def _is_beside_point(block: Block) -> bool:
    """Return whether a heading, or the label in bold that opens a paragraph, names something beside the decision."""
    name = block.text if block.level else block.text.split("**")[1] if block.text.startswith("**") else ""
    return not block.is_item and bool(cues.SIDE_HEADING.match(label(_NUMBER.sub("", name[:100]))))


def _sentences(block: Block) -> list[str]:
    if _NOT_PROSE.match(block.text):
        return []
    text = plain(_CHECKBOX.sub("", block.text))
    # In a plain item such as "S3: attachments", that is a name.
    is_name = block.is_item and not block.text.startswith("**") and text.partition(" ")[0].endswith(":")
    sentences = split(text if is_name else _NUMBER.sub("", text))
    if sentences[1:] and _RUN_IN.match(block.text) and not cues.is_statement(sentences[0]):
        sentences[:2] = [f"{sentences[0].rstrip('.')}: {sentences[1]}"]
    return sentences


def _gist(blocks: Sequence[Block], lines: Sequence[str]) -> str:
    """Return a part's first sentence. One that only names it gets another too, and one that is withdrawn is ""."""
    head, *below = blocks
    first, *rest = _sentences(head) or [""]
    if not first or is_withdrawn(below):
        return ""
    is_label = len(first.split()) <= (_LABEL_WORDS if head.level or is_open(first) else 2)
    if not (first.endswith((":", "：")) or (is_label and (cues.negates(first) or not cues.is_statement(first)))):
        return first
    if not rest and below and below[0].is_item:
        items = islice(takewhile(lambda one: one.is_item, below), _INNER_ITEMS)
        rest = [", ".join(found[0].rstrip(".") for found in map(_sentences, items) if found)]
    elif not rest:
        prose = [one for one in below[:6] if not one.level]
        sentences = (one for _, found in paragraphs(prose, lines) for one in found)
        telling = list(islice(filter(_tells, sentences), _GIST_SENTENCES))
        rest = [*filter(_stands_as_rule, telling), *telling]
    # A name over a drawing or a table, such as "Layout", says nothing alone.
    return f"{first.rstrip('.:：')}: {rest[0]}" if rest else first if head.is_item or not below else ""


def _tells(sentence: str) -> bool:
    """Return whether a sentence can stand for its part: it is no pointer, wide table or account of how things were."""
    return not (cues.says_nothing(sentence) or " | " in sentence or cues.is_background(sentence))


def _stands_as_rule(sentence: str) -> bool:
    return cues.may_prescribe(sentence[:60]) and not cues.refers_back(sentence) and not cues.leans_back(sentence)


def _leads_in(sentence: str) -> bool:
    return is_open(sentence) or bool(_FOLLOWING.search(sentence))


def _says_enough(lead: str) -> bool:
    """Return whether a lead-in can stand without the long code or the drawing that it opens."""
    return len(cues.topic_words(lead)) >= _TELLING_WORDS and not _UNFINISHED.search(lead[-20:])


def _led(sentence: str, items: list[str]) -> str:
    return listed(sentence if sentence.endswith((":", "：", "because")) else sentence.rstrip(".") + ":", items)


def _opened(lead: Block, below: Sequence[Block], lines: Sequence[str]) -> list[str]:
    """Return what a lead-in opens."""
    code = _code_at(lead.end, below, lines)
    if code is not None or not below:
        is_wanted = code and (len(code) <= _SHORT_CODE_CHARS or not _says_enough(_sentences(lead)[-1]))
        return [code] if code and is_wanted else []
    first, has_colon = below[0], lead.text.rstrip("*_").endswith((":", "："))
    if first.is_item:
        return parts(below, lines) if first.depth > lead.depth else []
    if not (has_colon or _FOLLOWING.search(lead.text)) or lead.depth > first.depth:
        return _rows(first)
    return parts(below, lines) or (_sentences(first)[:1] if has_colon else [])


def _counted(sentence: str, lead: Block, below: Sequence[Block], lines: Sequence[str]) -> list[str]:
    """Return the parts that a sentence counts, as "We adopt two phases" does "Phase 1" and "Phase 2"."""
    found = _COUNTED.search(sentence.lower())
    if not (found and below) or lead.is_item or ": " in sentence[found.end() - 1 :]:
        return []
    # Any plain list may happen to have as many items.
    items = parts(below, lines) if not below[0].is_item or re.match(r"\s*\d|\W*\*\*", lines[below[0].start]) else []
    named = [item for item in items if cues.topic_words(item.split(" ")[0]) & cues.topic_words(found[2])]
    return named if named[1:] else items if len(items) == _COUNTS.index(found[1]) + 2 else []


def _rows(block: Block) -> list[str]:
    table = table_rows(block.text.split("\n", PARTS_READ + 3)[: PARTS_READ + 3])
    # A first column of running numbers says nothing.
    start = int(bool(table) and label(table[0][0]) in ("", "no", "id") and table[-1][0].isdecimal())
    rows = [[plain(cell) for cell in row[start:][:3]] for row in table]
    if rows and (len(rows[0]) > 2 or cues.negates(" ".join(rows[0]))):
        # Without its head, a column of what was rejected would read like one of what was chosen.
        return [" | ".join(row) for row in rows]
    return [": ".join(filter(None, row)) for row in rows[1:]]


def _code_at(start: int, below: Sequence[Block], lines: Sequence[str]) -> str | None:
    """Return the start of the code block that comes next, on one line: "" for a drawing, and None if there is none."""
    between = list(lines[start : min(start + 20, below[0].start if below else len(lines))])
    while between and not between[0].strip():
        del between[0]
    if between and _FENCE.match(between[0]):
        code = list(takewhile(lambda line: not _FENCE.match(line), between[1:]))
    elif between and between[0].startswith(("    ", "\t")):
        code = list(takewhile(lambda line: line.startswith(("    ", "\t")), between))
    else:
        return None
    if _DRAWING.search("\n".join([between[0], *code])):
        return ""
    return clip(one_line(" ".join(line for line in code if not line.lstrip().startswith(("//", "# ")))), _CODE_CHARS)
