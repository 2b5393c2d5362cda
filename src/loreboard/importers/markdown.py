"""Split Markdown into blocks of prose, without its code and comments.

markdown-it finds the blocks. Its inline pass would triple the time, so it only sees titles and summaries.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt

from loreboard.model.header import one_line

# How much of a block is read for a title or a summary.
PLAIN_CHARS = 1000

_INLINE = MarkdownIt("commonmark").enable("strikethrough")
_BLOCKS = MarkdownIt("commonmark").disable(["inline", "text_join"])
# End a quote at its last `>`: looking further for unmarked lines of it is quadratic.
_BLOCKS.block.ruler.before(
    "paragraph", "quote_end", lambda _state, _start, _end, silent: silent, {"alt": ["blockquote"]}
)

_TICKS = re.compile(r"`+")
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_WIKI_LINK = re.compile(r"(!?)\[\[(?!\s)(?:[^\[\]|\n]*+\|)?([^\[\]\n]*+)\]\]")
# The closing mark may lie beyond the part of a block that is read.
_STRUCK = re.compile(
    r"(?<![\\~])~~(?=[^\s~]).*?(?:~~|CUT)|(?<![^\s(])~(?=[^\W\d])[^~]*+(?<=\S)~(?![\w~/])"
    r"|<(del|s|strike)(?: [\w-]+=[^<>]*+)?>.*?(?:</\1>|CUT)".replace("CUT", rf"\Z(?<=.{{{PLAIN_CHARS}}})"),
    re.DOTALL | re.IGNORECASE,
)
# Markdown reads these as emphasis, but their writers meant `2*3*4`, `src/*.py` and `__init__`.
_SYMBOLS = re.compile(
    r"(?<=[A-Za-z0-9])\*(?=[A-Za-z0-9(])|(?<=\d)\*\*(?=\d)|(?<=/)\*\*?(?=[./][\w*])|(?<=\*/)\*"
    r"|(?<![^\s(\"'])\*\*(?=/[\w.-]*\*(?!\*))"
    r"|\b__[a-z]+__(?=\.py|\(|/)|\b__(?:init|main|name|slots|tests|mocks|future|pycache)__"
)
# Any other word in angle brackets is a type or a placeholder, as in `Vec<u8>` and `<service>.internal`.
_HTML_TAG = re.compile(
    r"<(?:[!?/]|[\w-]+\s[^>]*=|(?:a|b|br|center|code|details|div|em|h\d|hr|i|ins|kbd|li|mark|ol|p|pre|small|span"
    r"|strong|sub|summary|sup|table|tbody|td|th|thead|tr|tt|u|ul)(?: open)?\s*/?>)"
)
# Its target is defined elsewhere in the file, so the inline parser would keep the brackets.
_REFERENCE_LINK = re.compile(r"(?<![\w\]!])\[([^\[\]]{2,}+)\]\[[^\[\]]*+\]")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_TABLE_RULE = re.compile(r"(?=.*\|)[|:\- ]+")
_MARKUP = re.compile(r"[*_`\[<&\\~]")


class Block(NamedTuple):
    text: str
    # 1 to 6 for a heading, else 0.
    level: int
    # The lines it takes, as a slice.
    start: int
    end: int
    is_item: bool = False
    # Greater inside a list or a quote.
    depth: int = 0

    def lines(self) -> list[str]:
        """Return the lines in which links count."""
        return without_comments(without_code(self.text)).split("\n")


def blocks(text: str) -> tuple[list[Block], dict[str, str]]:
    """Return the headings and paragraphs, and the targets of `[label]: target` lines."""
    env: dict[str, dict[str, dict[str, str]]] = {}
    tokens = _BLOCKS.parse(text, env)
    found = []
    for index, token in enumerate(tokens):
        opening = tokens[index - 1]
        if token.type == "inline" and (lines := opening.map):
            level = int(opening.tag[1]) if opening.type == "heading_open" else 0
            is_item = tokens[index - 2].type == "list_item_open"
            found.append(Block(token.content, level, lines[0], lines[1], is_item, opening.level))
        elif token.type == "html_block" and token.map and (html := without_comments(token.content).strip()):
            found.append(Block(html, 0, token.map[0], token.map[1]))
    return found, {name.casefold(): target["href"] for name, target in env.get("references", {}).items()}


# A summary reads a block as a sentence, and again as an item of its list.
@lru_cache(maxsize=256)
def plain(text: str) -> str:
    """Return the words that a reader would see, less those that are struck out."""
    text = text[:PLAIN_CHARS]
    if len(text) == PLAIN_CHARS and without_code(text).rfind("<!--") > text.rfind("-->"):
        # The comment's end lies beyond the part that is read.
        text = text[: text.rfind("<!--")]
    if not _MARKUP.search(text):
        return one_line(text)
    text = _sub_outside_code(_STRUCK, lambda _: "\0", text)
    text = re.sub(r" ?\0+(?=[.,;:])|\0", "", text)
    text = _sub_outside_code(_WIKI_LINK, lambda link: "" if link[1] else link[2], text)
    text = _sub_outside_code(_REFERENCE_LINK, lambda link: link[1], text)
    text = _sub_outside_code(_SYMBOLS, lambda found: re.sub(r"[*_]", r"\\\g<0>", found[0]), text)
    words = []
    for token in _INLINE.parseInline(text)[0].children or []:
        if token.type in ("text", "code_inline"):
            words.append(token.content)
        elif token.type.endswith("break"):
            words.append(" ")
        elif token.type == "html_inline" and not _HTML_TAG.match(token.content):
            words.append(token.content)
    return one_line("".join(words))


def _sub_outside_code(pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str], text: str) -> str:
    if not pattern.search(text):
        return text
    parts, done = [], 0
    for found in pattern.finditer(without_code(text)):
        parts += [text[done : found.start()], replace(pattern.match(text, found.start(), found.end()) or found)]
        done = found.end()
    return "".join(parts) + text[done:]


def unstruck(found: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks that are not between a `<del>` and a `</del>` on lines of their own, or under a struck item."""
    is_struck, struck_depth = False, 0
    for block in found:
        if struck_depth and (block.depth > struck_depth or (block.depth == struck_depth and not block.is_item)):
            continue
        struck_depth = block.depth if block.is_item and re.fullmatch(r"~~[^~]*~~\W?", block.text) else 0
        tag = re.fullmatch(r"<(/?)(?:del|s|strike)>", block.text)
        if tag:
            is_struck = not tag[1]
        elif not is_struck:
            yield block


def table_rows(lines: list[str]) -> list[list[str]]:
    """Return the cells of a table's head and rows, or nothing if the lines are not a table."""
    if len(lines) < 2 or not _TABLE_RULE.fullmatch(lines[1]):
        return []
    return [[cell.strip() for cell in _CELL_EDGE.split(line.strip().strip("|"))] for line in [lines[0], *lines[2:]]]


def without_comments(text: str) -> str:
    return _HTML_COMMENT.sub("", text)


def without_code(text: str) -> str:
    """Blank out each `code span`, keeping every other character in its place."""
    if "`" not in text:
        return text
    ticks = list(_TICKS.finditer(text))
    last = {tick[0]: tick for tick in ticks}
    parts, done, opening = [], 0, None
    for tick in ticks:
        if opening is None:
            opening = tick if last[tick[0]] is not tick else None
        elif tick[0] == opening[0]:
            parts += [text[done : opening.start()], "`" * (tick.end() - opening.start())]
            done, opening = tick.end(), None
    return "".join(parts) + text[done:]


def without_private(text: str) -> tuple[str, int | None]:
    """Cut Obsidian's `%%comments%%`. One that is never closed hides the rest, and its line number is returned."""
    if "%%" not in text:
        return text, None
    kept, done, opened = [], 0, None
    for place, in_span in _comment_marks(text):
        if opened is not None:
            done, opened = place + 2, None
        elif not in_span:
            kept.append(text[done:place])
            opened = place
    if opened is not None:
        return "".join(kept), text.count("\n", 0, opened) + 1
    return "".join(kept) + text[done:], None


def _comment_marks(text: str) -> Iterator[tuple[int, bool]]:
    """Yield the place of each `%%` outside fences, where Mermaid and SQL use it, and whether it is in a code span."""
    fences = [token.map for token in _BLOCKS.parse(text) if token.type == "fence" and token.map]
    fenced = {number for start, end in fences for number in range(start, end)}
    lines = text.split("\n")
    starts = accumulate((len(line) + 1 for line in lines), initial=0)
    for number, (line, start) in enumerate(zip(lines, starts, strict=False)):
        if "%%" in line and number not in fenced:
            prose = without_code(line)
            yield from ((start + mark.start(), prose[mark.start()] != "%") for mark in re.finditer("%%", line))
