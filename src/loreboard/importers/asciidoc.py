"""Convert the AsciiDoc that decision records use to Markdown. Includes and other macros stay as text."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

# A longer attribute is not filled in, so that a text cannot grow without bound.
_VALUE_CHARS = 200
# The attributes that say something of the record, with their labels.
_FACTS = {"status": "Status", "date": "Date", "revdate": "Date", "author": "Author", "deciders": "Deciders"}

_ATTRIBUTE = re.compile(r":(!?[\w-]+!?):(?: +(.*))?")
_DELIMITER = re.compile(r"-{4,}|\.{4,}|\+{4,}|/{4,}|\|={3,}|```")
# Comments, block attributes, anchors, and the edges of blocks that hold ordinary text.
_NOT_TEXT = re.compile(r"//.*|\[[^\]]*\]\]?|={4,}|\*{4,}|_{4,}|--|\+|toc::\[\]")
_LINES: list[tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = [
    (re.compile(r"(={1,6}) +(.*)"), lambda found: f"\n{'#' * len(found[1])} {found[2]}\n"),
    (re.compile(r"(\*{1,5}) +(.*)"), lambda found: f"{'   ' * (len(found[1]) - 1)}- {found[2]}"),
    (re.compile(r"(\.{1,5}) +(.*)"), lambda found: f"{'   ' * (len(found[1]) - 1)}1. {found[2]}"),
    (re.compile(r"\.(\w.*)"), lambda found: f"**{found[1]}**\n"),
    (re.compile(r"([^:`]{1,80})::( .*|)"), lambda found: f"- {found[1]}:{found[2]}"),
]
_LINK = re.compile(r"\b(?:link:|xref:|(?=https?://))([^\s\[\]]{1,500})\[([^\[\]]*+)\]|<<([^\s,<>]++)(?:,([^<>]*+))?>>")
_ANCHORED = re.compile(r"^\[(?:\[|#|id=\"?)([\w:-]++)[^\n]*+\n++={1,6} +([^\n\[\]]{1,200})$", re.MULTILINE)
_STRUCK = re.compile(r"\[\.?line-through\](#{1,2}|\*)([^#*]++)\1")


def as_markdown(text: str) -> str:
    # A cross-reference with no text of its own shows its section's title. No attribute's name starts with #.
    attributes = {f"#{anchor}": title for anchor, title in _ANCHORED.findall(text)}
    found: list[str] = []
    lines = (line.rstrip() for line in text.split("\n"))
    for line in lines:
        attribute = _ATTRIBUTE.fullmatch(line)
        if attribute:
            attributes[attribute[1].lower()] = attribute[2] or ""
        elif _DELIMITER.match(line) and (_DELIMITER.fullmatch(line) or line.startswith("```")):
            end = "```" if line.startswith("```") else line
            found += ["", *_delimited(line, list(takewhile(end.__ne__, lines)), attributes), ""]
        elif not _NOT_TEXT.fullmatch(line):
            found.append(_line(_inline(line, attributes)))
    facts = "".join(f"{name}: {attributes[key]}\n" for key, name in _FACTS.items() if attributes.get(key))
    return (f"---\n{facts}---\n" if facts else "") + re.sub(r"\n{3,}", "\n\n", "\n".join(found))


def _line(line: str) -> str:
    for pattern, rewrite in _LINES:
        found = pattern.fullmatch(line)
        if found:
            return rewrite(found)
    return line


def _inline(text: str, attributes: dict[str, str]) -> str:
    def filled(reference: re.Match[str]) -> str:
        value = attributes.get(reference[1].lower(), reference[0])
        return value if len(value) <= _VALUE_CHARS else reference[0]

    def linked(link: re.Match[str]) -> str:
        target = link[1] or link[3]
        return f"[{(link[2] or link[4] or attributes.get(f'#{target}', target)).strip()}]({target})"

    text = re.sub(r"\{([\w-]+)\}", filled, text).removesuffix(" +")
    return _LINK.sub(linked, _STRUCK.sub(r"~~\2~~", text))


def _delimited(opening: str, lines: list[str], attributes: dict[str, str]) -> Iterator[str]:
    if opening.startswith("|"):
        yield from _table([_inline(line, attributes) for line in lines])
    elif not opening.startswith("/"):
        yield from ["````", *lines, "````"]


def _table(lines: list[str]) -> Iterator[str]:
    """Yield a table's rows. A row is as wide as the first line or, with a cell on each line, the first paragraph."""
    text = "\n".join(lines).strip()
    cells = [" ".join(cell.split()) for cell in re.split(r"(?:^[ahm])?(?<!\\)\|", text, flags=re.MULTILINE)[1:]]
    width = text.partition("\n")[0].count("|")
    if width < 2:
        width = max(text.partition("\n\n")[0].count("|"), 1) if "\n\n" in text else 2
    rows = [cells[start : start + width] for start in range(0, len(cells), width)]
    for row in [*rows[:1], ["---"] * width, *rows[1:]]:
        yield f"| {' | '.join(row)} |"
