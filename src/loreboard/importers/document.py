"""Load a Markdown file, and extract what decision records and notes share: title, summary, dates and tags."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from loreboard.errors import Invalid
from loreboard.importers import formats, frontmatter, markdown
from loreboard.importers.markdown import Block
from loreboard.importers.record import Problem
from loreboard.model.code_paths import expanded, header_value, path_fault, paths_errors
from loreboard.model.dates import read_date
from loreboard.model.header import clip
from loreboard.model.nodefile import with_lf

_SUMMARY_CHARS = 400

# Why a file is no record, whatever is imported with it.
_A_TEMPLATE, _A_DRAWING, _AN_INCLUDE = "a template", "an Excalidraw drawing", "it only includes another file"
_PRIVATE, _EMPTY = "marked private", "empty"
NO_RECORD = frozenset(f"skipped: {why}" for why in (_A_TEMPLATE, _A_DRAWING, _AN_INCLUDE, _PRIVATE, _EMPTY))

# Under keys that may also list teams or services: one word, with a slash, a wildcard or an extension.
_LIKE_A_PATH = re.compile(r"(?!@)(?=.*(?:[/*]|\.[a-z]{1,5}$))[^\s:]+")
DATE = re.compile(
    r"""(?<![^\W_])(?: \d{4}[-/.]\d\d?[-/.]\d\d? | (?:19|20)\d\d[01]\d[0-3]\d | \d\d?[-/.]\d\d?[-/.]\d{4}
    | \d{4}\ ?[年년]\ ?\d\d?\ ?[月월]\ ?\d\d?[日일]?
    | \d\d?(?:st|nd|rd|th)?[-/., ]{1,2}(?:of\ )?MONTH[-/., ]{1,3}\d{4}
    | MONTH[-/., ]{1,2}\d\d?(?:st|nd|rd|th)?[-/., ]{1,2}\d{4} )(?!\d)""".replace(
        "MONTH", "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
    ),
    re.VERBOSE | re.IGNORECASE,
)
_TEMPLATE = re.compile(
    r"(?:^|/)[\d\W_]{0,8}templates?/|(?:^|/)(?:(?:(?:[a-z]{2,12}[-_])?(?:[lm]?adr|rfc)|decision|record|proposal|x+|n+|y+mmdd)?"
    r"[\d\W_]{0,8}){1,2}template(?:[-_.](?:bare|minimal|short|full|m?adr|rfc))*\.\w+$"
    r"|\.template\.\w+$",
    re.IGNORECASE,
)
# Records are named like this too, so such a file is a template only if its title is not filled in.
_LIKE_A_TEMPLATE = re.compile(r"[^1-9]*(?:templat|example|sample|skeleton|xxx|nnn|yyyy|000)[^1-9]*", re.IGNORECASE)
PLACEHOLDER = re.compile(
    r"(?:[\w-]{1,12}[:.] )?(?:\[[^\[\]]+\]|\{[^{}]+\}|<[^<>]+>|(?:short |decision record )?title(?: of .*| \(.*)?)",
    re.IGNORECASE,
)
# Headings that open a section, at whatever level. None is a title.
_SECTION = re.compile(
    r"summary|abstract|motivation|status|context(?: and problem statement)?|decision|change ?log|(?:table of )?contents"
    r"|date [\d ]+|superseded|status (?:accepted|approved|proposed|draft|rejected|deprecated|superseded)\b.*"
)
_NAME_LINE = re.compile(r"(?:name|title): (.+)", re.IGNORECASE)
# A page that only shows another file in a documentation site.
_ONLY_INCLUDES = re.compile(r"(?:\s*+(?:\.\. (?:md)?include:: .*+(?:\n +:.*+)*+|include::.*+))++\s*")
_NOT_PROSE = re.compile(r"\||\[!\w+\]|\[toc\]|\$\$|\{[:%]|(?:#[^\s#]+\s*)+$|[\w -]{1,30}::", re.IGNORECASE)


@dataclass
class Document:
    path: str
    properties: frontmatter.Properties
    text: str

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def stem(self) -> str:
        return self.path.rpartition("/")[2].rpartition(".")[0]

    @cached_property
    def _parsed(self) -> tuple[list[Block], dict[str, str]]:
        return markdown.blocks(self.text)

    @property
    def blocks(self) -> list[Block]:
        return self._parsed[0]

    @property
    def definitions(self) -> dict[str, str]:
        return self._parsed[1]

    @cached_property
    def heading(self) -> Block | None:
        """The first heading, if it names the whole file and not just a first section."""
        headings = [block for block in self.blocks if block.level]
        if not headings or _SECTION.fullmatch(frontmatter.label(headings[0].text)):
            return None
        first = headings[0]
        stands_alone = first is self.blocks[0] and all(other.level > first.level for other in headings[1:])
        return first if first.level == 1 or stands_alone else None

    @cached_property
    def title(self) -> str:
        """The title that the file states, if any."""
        heading = markdown.plain(self.heading.text) if self.heading else ""
        # A common RFC template puts the whole text under "Meta", and the title in a label below it.
        if frontmatter.label(heading) in ("meta", "metadata"):
            names = (_NAME_LINE.match(markdown.plain(block.text)) for block in self.blocks[1:3])
            heading = next((name[1] for name in names if name), "")
        elif frontmatter.label(heading) == "title":
            below = (block for block in self.blocks[1:2] if not block.level and "\n" not in block.text)
            heading = next((markdown.plain(block.text) for block in below), heading)
        return self.value("title") or heading

    def values(self, *keys: str) -> list[str]:
        return [value for key in keys for value in self.properties.get(key, ())]

    def value(self, *keys: str) -> str:
        return next(iter(self.values(*keys)), "")

    def body(self, used: Iterable[str]) -> str:
        """Return the text without a heading that repeats the title, then the properties that have no other place."""
        text = self.text
        heading = self.heading
        if heading and markdown.plain(heading.text) == self.title:
            lines = text.split("\n")
            text = "\n".join(lines[: heading.start] + lines[heading.end :])
        rest = {key: values for key, values in self.properties.items() if values and key not in used}
        listed = "\n".join(f"- {key}: {', '.join(values)}" for key, values in rest.items())
        return "\n\n".join(filter(None, [text.strip("\n").rstrip(), listed and f"Properties:\n\n{listed}"]))


def load(files: Mapping[str, bytes], problems: list[Problem]) -> list[Document]:
    """Parse the files to import, in path order, and add a problem for each that is skipped."""
    documents: dict[str, Document] = {}
    for path, data in sorted((unicodedata.normalize("NFC", path), data) for path, data in files.items()):
        if path in documents:
            problems.append(Problem(path, "another file's name differs only in how its accents are stored", True))
        elif _TEMPLATE.search(path):
            problems.append(Problem(path, f"skipped: {_A_TEMPLATE}", False))
        elif document := _load(path, data, problems):
            documents[path] = document
    return list(documents.values())


def _load(path: str, data: bytes, problems: list[Problem]) -> Document | None:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        problems.append(Problem(f"{path}:{line}", "not UTF-8; save the file as UTF-8", True))
        return None
    # After a `#` or `-`, a no-break space would undo the heading or the list.
    text = unicodedata.normalize("NFC", with_lf(text)).replace("\xa0", " ")
    if _ONLY_INCLUDES.fullmatch(text):
        problems.append(Problem(path, f"skipped: {_AN_INCLUDE}", False))
        return None
    try:
        text = formats.as_markdown(path, text)
    except Invalid as error:
        problems.append(Problem(path, error.message, True))
        return None
    text, unclosed = markdown.without_private(text)
    document = Document(path, *frontmatter.split(text))
    if unclosed:
        cause = "this %% opens a private comment that is never closed, so the rest of the file is left out"
        problems.append(Problem(f"{path}:{unclosed}", cause, False))
    if reason := _reason_to_skip(document):
        problems.append(Problem(path, f"skipped: {reason}", False))
        return None
    return document


def _reason_to_skip(document: Document) -> str:
    if document.stem.lower().endswith(".excalidraw") or "excalidraw plugin" in document.properties:
        return _A_DRAWING
    if _LIKE_A_TEMPLATE.fullmatch(document.stem) and PLACEHOLDER.fullmatch(document.title):
        return _A_TEMPLATE
    if document.value("private").lower() in ("true", "yes"):
        return _PRIVATE
    return "" if document.text.strip() or any(document.properties.values()) else _EMPTY


def summary_of(blocks: Iterable[Block]) -> str:
    """Return the first paragraph of prose, with the list that it opens."""
    text = ""
    for block in blocks:
        if text and (len(text) > _SUMMARY_CHARS or not (block.is_item or text.endswith(":"))):
            break
        if not block.level and not _NOT_PROSE.match(block.text[:200]) and (words := markdown.plain(block.text)):
            runs_on = text.endswith((*":.;!?,", " because"))
            text += ("" if not text else " " if runs_on else "; ") + words
    return clip(text, _SUMMARY_CHARS)


def date_in(text: str) -> str:
    """Return the first date in the text as YYYY-MM-DD, or "" if it has none or that could be two."""
    text = unicodedata.normalize("NFKC", text[:200]).replace("\u2010", "-")
    found = DATE.search(re.sub(r"\b(\d{4})-([A-Za-z]{3,9})-(\d\d?)\b", r"\3 \2 \1", text))
    if not found:
        return ""
    spelled = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", found[0])
    day = read_date(re.sub(r" ?[年月년월] ?| of ", "-", spelled).rstrip("日일"))
    return day.isoformat() if day else ""


def stated_date(text: str, path: str, problems: list[Problem]) -> str:
    day = date_in(text)
    if text and not day:
        cause = f'the date "{clip(text, 60)}" is ambiguous or unreadable, and is not used; write it as YYYY-MM-DD'
        problems.append(Problem(path, cause, False))
    return day


def names_in(values: Iterable[str]) -> list[str]:
    """Return people's names, from a list or from one line."""
    names = (name.strip(" @") for value in values for name in re.split(r"[,;、]| and | & ", markdown.plain(value)))
    return list(dict.fromkeys(filter(None, names)))


def paths_in(document: Document) -> str:
    """Return the code that a document's front matter says it governs, as a node's `paths`."""

    def listed(*keys: str) -> list[str]:
        return [one.strip().lstrip("/") for value in expanded(document.values(*keys)) for one in value.split(",")]

    others = filter(_LIKE_A_PATH.fullmatch, listed("affects", "applies to", "applyto", "globs"))
    paths = [one for one in dict.fromkeys([*listed("paths"), *others]) if not path_fault(one)]
    return "" if any(paths_errors(paths)) else header_value(paths) or ""


def tags_in(values: Iterable[str]) -> list[str]:
    tags = (tag.strip(" #`[]\"'") for value in values for tag in re.split(r"[,;、]| #", value))
    return list(dict.fromkeys(filter(None, tags)))


def source_url(document: Document) -> str:
    values = document.values("source url", "source", "url", "link")
    return next((value for value in values if re.match(r"https?://\S+$", value)), "")
