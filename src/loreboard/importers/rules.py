"""Split agents' rule files, such as AGENTS.md or Cursor's, into one norm for each rule."""

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

from loreboard import limits
from loreboard.importers import frontmatter, markdown
from loreboard.importers.header import FIELD_BYTES
from loreboard.importers.record import ParsedSource, Problem, Record
from loreboard.model.code_paths import PATHS, expanded, header_value, is_glob, normalized, path_fault, paths_errors
from loreboard.model.header import clip, one_line
from loreboard.model.node import LOADED_BY, kebab

KIND = "rule"
_KEY_CHARS = 36
_TITLE_CHARS = 100
_LEAST_WORDS = 2
# A longer heading is a sentence of its own, which the items below it do not continue.
_LABEL_WORDS = 5
_EVERY_FILE = {"*", "**", "**/*"}

_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
# A file of rules for some paths, where AGENTS.md and its like also describe the project.
_SCOPED_FILE = re.compile(
    r"(?:^|/)(?:\.claude/rules/.+\.md|\.cursor/rules/.+\.mdc|\.github/instructions/.+\.instructions\.md)$"
)
_GENERAL_FILE = re.compile(
    r"(?:^|/)(?:(?:\.claude/)?CLAUDE\.md|AGENTS(?:\.override)?\.md|GEMINI\.md|\.cursorrules"
    r"|\.github/copilot-instructions\.md)$"
)
_MARKER = re.compile(r"^[ \t>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+(?:\[[ xX]\] )?)?")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*", re.MULTILINE)
_BOLD = re.compile(r"(`[^`]*+`)|(?<![\w/*])\*\*(?=[\w`])((?:`[^`]*+`|[^*`])++)\*\*")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s")
_RULES_HEADING = re.compile(
    r"\b(?:rules?|conventions?|guidelines?|style|standards?|principles?|constraints?|invariants?|practices|pitfalls"
    r"|gotchas|requirements|policy|do|always|must)\b",
    re.IGNORECASE,
)
_TASK_HEADING = re.compile(r"(?:\w+ing (?:an?|new|the) |how to |steps\b)", re.IGNORECASE)
# Alone, an item below one of these would say the opposite.
_NEGATIVE_HEADING = re.compile(
    r"\b(?:don['\u2019]?ts?|not to|do not|never|avoid|forbidden|prohibited|banned|anti-?patterns?|bad|wrong)\b", re.I
)
_DIRECTIVE = re.compile(
    r"\b(?:must|never|always|should|shall|do not|don['\u2019]t|avoid|prefer|forbidden|prohibited|not allowed)\b"
    r"|(?:^|[.:;,\u2014] )(?:please |only )?(?:no|use|keep|run|add|write|put|make|ensure|follow|check|update|treat"
    r"|favou?r|include|read|ask|create|return|call|pass|wrap|prefix|place|store|validate|verify|declare|define|reuse"
    r"|remove) ",
    re.IGNORECASE,
)
_ENGLISH = re.compile(r"\b(?:the|and|for|with|use|of|is|to)\b", re.IGNORECASE)
# An entry in a list of commands, files or links: "`make test` - Run the tests".
_ENTRY = re.compile(
    r"\**(?:`[^`\n]+`|\[[^\]\n]+\]\([^)\n]*\))\**(?: \([^)\n]*\))?(?:\s*$|\s*[:#]|\s+[-\u2013\u2014]+ )|@\S+\s*$"
)
_POINTER = re.compile(r"(?:[^:.\n]{1,60}:\**\s+|See\s+)\[[^\]\n]+\]\(")
# An order, where "always available" and "`False` never sends one" describe.
_STRONG = re.compile(
    r"\b(?:must|(?:never|always)\b(?! (?:\w+[^\Ws]s|\w+able)\b)|do not|don['\u2019]t)\b", re.IGNORECASE
)
# Some files hold a manual or samples between tags, and those instruct the product's users.
_QUOTED_TAG = re.compile(r"[ \t]*<(/?)((?:\w+[-_])*(?:docs|documentation|examples?))(?: [^<>\n]*)?>\s*", re.I)


class RuleFile(NamedTuple):
    # From the repository's root.
    path: str
    text: str
    # The keys of the hosts that load it by themselves.
    loaded_by: Collection[str] = ()


class _Passage(NamedTuple):
    heading: str
    text: str
    is_item: bool
    line: int
    # What introduces the list that it is an item of.
    lead_in: str = ""


class _Block(NamedTuple):
    kind: str
    text: str
    line: int
    items: list["_Block"]


def folder_of(path: str) -> str | None:
    """Return the folder that a rule file governs, which is "" for the root, or None if it is no rule file."""
    found = _SCOPED_FILE.search(path) or _GENERAL_FILE.search(path)
    return path[: found.start()] if found else None


def names_its_files(text: str) -> bool:
    """Return whether a rule file's header applies it to all files or to some, and not just when an agent asks."""
    properties, _ = frontmatter.split(text)
    return _is_always(properties) or any(map(str.strip, _stated_globs(properties)))


def _is_always(properties: frontmatter.Properties) -> bool:
    return [value.lower() for value in properties.get("alwaysapply", ())] == ["true"]


def _stated_globs(properties: frontmatter.Properties) -> list[str]:
    return [value for key in ("paths", "globs", "applyto") for value in properties.get(key, ())]


def read(files: Iterable[RuleFile]) -> ParsedSource:
    """Return a norm for each rule. One that several files state for the same paths gives one norm."""
    parsed = ParsedSource(KIND)
    found: dict[tuple[str, str], Record] = {}
    keys: set[str] = set()
    hosts = defaultdict[str, set[str]](set)
    for file in files:
        for record in _records(file, parsed.problems):
            same = record.summary.casefold(), str(record.fields[PATHS])
            first = found.setdefault(same, record)
            if first is record and (not record.key or record.key in keys):
                record.key = f"{record.key}-{hashlib.sha256(repr(same).encode()).hexdigest()[:6]}".lstrip("-")
            keys.add(first.key)
            hosts[first.key].update(file.loaded_by)
            first.fields[LOADED_BY] = ", ".join(sorted(hosts[first.key]))
    parsed.records = list(found.values())
    return parsed


def _records(file: RuleFile, problems: list[Problem]) -> Iterator[Record]:
    properties, text = frontmatter.split(file.text)
    try:
        paths = _paths(file.path, properties)
    except ValueError as error:
        problems.append(Problem(file.path, f"skipped: {error}", False))
        return
    lines_above = file.text.count("\n") - text.count("\n")
    # Our phrases cannot tell a rule from a description in another language.
    is_english = len(_ENGLISH.findall(text)) * 50 >= len(text.split())
    for passage in _passages(_without_quoted(text)):
        words = _words(passage.text)
        is_label = len(passage.heading.split()) <= _LABEL_WORDS
        is_negated = passage.is_item and is_label and bool(_NEGATIVE_HEADING.search(passage.heading))
        context = " ".join(filter(None, [f"{passage.heading}:" if is_negated else "", _words(passage.lead_in)]))
        whole = f"{context} {words}".strip()
        is_listed = passage.is_item and bool(_SCOPED_FILE.search(file.path) or _RULES_HEADING.search(passage.heading))
        if not _is_rule(passage.text, whole, is_presumed=is_negated or is_listed or not is_english):
            continue
        heading = f"{clip(passage.heading, _TITLE_CHARS // 2)}: " if passage.heading else ""
        opening = _SENTENCE_END.split(f"{_words(passage.lead_in)} {words}".strip(), maxsplit=1)[0]
        yield Record(
            # From its first words, so that a rule keeps its id when it moves, or when others come and go.
            key=f"{kebab(whole if is_negated else words).strip('-')}-"[: _KEY_CHARS + 1].rpartition("-")[0],
            type="norm",
            title=clip(heading + opening, _TITLE_CHARS),
            body=f"{context}\n\n{passage.text}",
            origin=f"{file.path}:{lines_above + passage.line + 1}",
            summary=clip(whole, limits.SUMMARY_CHARS),
            fields={PATHS: paths, "rule_file": file.path},
        )


def _is_rule(text: str, words: str, *, is_presumed: bool) -> bool:
    if len(words.split()) < _LEAST_WORDS and words.isascii():
        return False
    bare = _MARKER.sub("", text, count=1)
    if _ENTRY.match(bare) or _POINTER.match(bare):
        return bool(_STRONG.search(words))
    return is_presumed or bool(_DIRECTIVE.search(words))


def _paths(path: str, properties: frontmatter.Properties) -> str:
    """Return the `paths` of a file's rules. Raises `ValueError` where leaving them out would widen the rules."""
    folder = folder_of(path) or ""
    stated = expanded(_stated_globs(properties))
    globs = [normalized(one.strip("\"'[] ") if "*" in one else one) for value in stated for one in value.split(",")]
    globs = list(filter(None, globs))
    is_always = _is_always(properties)
    if path.endswith(".mdc") and not (is_always or globs or properties.get("description")):
        raise ValueError("Cursor applies it only when someone names it")
    if is_always or not globs or _EVERY_FILE.intersection(globs):
        globs = [folder] if folder else []
    elif folder:
        globs = [posixpath.join(folder, "**" if is_glob(one) and "/" not in one else "", one) for one in globs]
    faults = [f"{one!r} {path_fault(one)}" for one in globs if path_fault(one)] or list(paths_errors(globs))
    value = header_value(globs) or ""
    if faults or len(value.encode()) > FIELD_BYTES:
        raise ValueError(faults[0] if faults else f"its globs take more than {FIELD_BYTES} bytes")
    return value


def _without_quoted(text: str) -> str:
    """Blank out what lies between tags such as `<docs>` and `</docs>`, and keep the lines' numbers."""
    lines, opened = text.split("\n"), dict[str, int]()
    for number, line in enumerate(lines):
        tag = _QUOTED_TAG.fullmatch(line)
        if tag and not tag[1]:
            opened.setdefault(tag[2], number)
        elif tag and tag[2] in opened:
            start = opened.pop(tag[2])
            lines[start : number + 1] = [""] * (number + 1 - start)
    return "\n".join(lines)


def _passages(text: str) -> Iterator[_Passage]:
    """Yield each paragraph and outermost list item. A paragraph that ends in a colon stays with what it introduces."""
    heading, lead_in = "", None
    for block in _blocks(text):
        if block.kind == "heading":
            heading = markdown.plain(block.text.split("\n")[0].strip("# ")).rstrip(":")
        elif block.kind == "paragraph" and block.text.rstrip("*_").endswith(":"):
            lead_in = lead_in._replace(text=f"{lead_in.text}\n\n{block.text}") if lead_in else block
            continue
        elif lead_in and block.items and len(block.text) > limits.SUMMARY_CHARS:
            # Too long for one rule, so each item repeats the sentence that introduces the list.
            *before, last = _SENTENCE_END.split(lead_in.text)
            yield _Passage(heading, " ".join(before), False, lead_in.line)
            yield from (_Passage(heading, item.text, True, item.line, last) for item in block.items)
        elif lead_in:
            yield _Passage(heading, f"{lead_in.text}\n\n{block.text}", bool(block.items), lead_in.line)
        elif block.kind in ("paragraph", "blockquote") or _is_procedure(heading, block):
            yield _Passage(heading, block.text, False, block.line)
        else:
            yield from (_Passage(heading, item.text, True, item.line) for item in block.items)
        lead_in = None


def _is_procedure(heading: str, block: _Block) -> bool:
    """Return whether a list gives the steps of one task, none of which is a rule on its own."""
    is_numbered = block.kind == "ordered_list" and len(block.text) <= limits.SUMMARY_CHARS
    return is_numbered and bool(_TASK_HEADING.match(heading)) and not _RULES_HEADING.search(heading)


def _blocks(text: str) -> list[_Block]:
    """Return the outermost blocks, each list with its items."""
    lines, found = text.split("\n"), list[_Block]()
    for token in _PARSER.parse(text):
        is_item = token.type == "list_item_open"
        if token.map and token.level == int(is_item):
            source = "\n".join(lines[token.map[0] : token.map[1]]).strip()
            block = _Block(token.type.removesuffix("_open"), source, token.map[0], [])
            (found[-1].items if is_item else found).append(block)
    return found


def _words(text: str) -> str:
    """Return a passage on one line. Its code and links stay as written, since an agent acts on them."""
    words = ""
    for line in _FENCE.sub("", text).split("\n"):
        bare = _MARKER.sub("", line, count=1).strip()
        is_next_item = bare != line.strip(" \t>") and not words.rstrip("*").endswith(tuple(".:;,!?"))
        words += f"{'; ' if words and is_next_item else ' '}{bare}" if bare else ""
    return one_line(_BOLD.sub(r"\1\2", words))
