"""Find a decision record's references to other records, and how each relates."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from loreboard.importers.adr_layout import STATUS
from loreboard.importers.decision_status import PARTLY
from loreboard.importers.document import DATE, Document
from loreboard.importers.markdown import without_code
from loreboard.importers.relations import IN_PART, MENTIONS, PHRASE, RELATES, Relation, relation_of
from loreboard.importers.wikilinks import Pages, references

# Stands in a line for one reference.
_MARK = "\ufffc"
_NAMED = r"\b(?:m?adrs?|decision(?: record)?)[-_ #]{0,2}(?P<named>\d{1,6})(?!\w|[.-]\d)"
# A number alone counts when padded with zeros, or when it is no count of something: "supersedes 3 drafts".
_BARE = r"(?<![\w./-])#?(?P<bare>0\d{2,5}\b(?:-[\w-]+(?:\.md)?)?|\d{1,5}(?=\.? {0,3}(?:$|[,;()*]|and\b)))"
_NUMBER = re.compile(f"{_MARK}|https?://\\S+|{_NAMED}|{_BARE}", re.IGNORECASE)
_FILE_NAME = re.compile(r"`([\w./-]{1,200}\.(?:md|rst|adoc))`")
_MENTION = re.compile(_NAMED, re.IGNORECASE)
_LEADING = re.compile(r"\W*(?:adr[-_ #]{0,2})?(\d{1,6})(?:$|[.:-]\D| )", re.IGNORECASE)
# Only these words may lead up to the phrase, so that "not superseded by" and "may be superseded by" state nothing.
_LEAD = rf"(?:{STATUS}|this|it|adr|record|decision|is|was|has|been|now|and|also|accepted|fully|partial(?:ly)?|partly)"
_STATEMENT = re.compile(
    rf"(?:^|[,;:(.—–|]|(?<={_MARK}))\W{{0,8}}?(?:{_LEAD}\W{{1,6}}){{0,6}}(?P<phrase>{PHRASE})\b[^\w{_MARK}]{{0,8}}"
    rf"(?P<targets>(?:the |decision:? )?{_MARK}(?:(?: ?\([^(){_MARK}]{{0,200}}\))?(?:[ ,&/]|\band\b){{1,6}}{_MARK})*+)"
    rf"(?=(?P<remark>[^.;{_MARK}]{{0,40}}))",
    re.IGNORECASE,
)
# After a record that is superseded, these name a part: "ADR-7's limits", "ADR-7 §2", "ADR-7 retry clause".
_A_PART = re.compile(
    r"['’]s|.*(?:§|\bonly ?(?:$|[(),—]))| ?(?:Part|Section|Decision)\b"
    r"| (?!(?:and|as|at|because|by|completely|entirely|from|fully|in|on|since|to|which|with)\b)[a-z]"
)
# "Superseded on 2026-03-02 by", once the date is gone.
_GAP = re.compile(r"(?<=ed) (?:on |\( ?\) |(in part) )?(?=by\b)", re.IGNORECASE)


class _Target(NamedTuple):
    paths: list[str]
    written: str
    is_bare: bool = False


class Targets:
    """Finds records by link or by number. A number means the record in the same folder, else the only one."""

    def __init__(self, numbers: Mapping[str, int], pages: Pages, *, are_adrs: bool) -> None:
        self._pages, self._are_adrs = pages, are_adrs
        self._numbered: dict[tuple[str | None, int], list[str]] = defaultdict(list)
        for path, number in numbers.items():
            self._numbered[path.rpartition("/")[0], number].append(path)
            self._numbered[None, number].append(path)

    def stated(self, statements: list[str], document: Document) -> Iterator[tuple[Relation, str]]:
        for line in statements:
            for relation, target in self._statements(without_code(_FILE_NAME.sub(r"[](\1)", line)), document):
                if path := self._pages.one(target.paths, target.written, document):
                    yield relation, path
        for line in [*statements, *(line for block in document.blocks for line in block.lines())]:
            for target in self._marked(without_code(line), document)[1]:
                if not target.is_bare and (path := self._pages.one(target.paths, target.written, document)):
                    yield MENTIONS, path

    def _statements(self, line: str, document: Document) -> Iterator[tuple[Relation, _Target]]:
        marked, targets = self._marked(line, document)
        words = " ".join(re.sub(r"[*_]|(?<=\w)-(?=\w)", " ", re.sub("~~[^~]*~~", _struck, marked)).split())
        if "in part" in words:
            words = re.sub(r"(?i)(\w+ed) in part by", r"partly \1 by", words)
        words = _GAP.sub(" ", words)
        seen = done = 0
        for statement in _STATEMENT.finditer(words):
            seen += words.count(_MARK, done, statement.start("targets"))
            done = statement.start("targets")
            relation = relation_of(statement["phrase"]) or RELATES
            if relation.type == "supersedes":
                relation = _supersession(statement, relation)
            elif PARTLY.search(statement[0] + statement["remark"]):
                relation = RELATES
            for target in targets[seen : seen + statement["targets"].count(_MARK)]:
                # Elsewhere, "#12" is more likely a ticket.
                if not target.written.startswith("#") or relation.type == "supersedes":
                    yield relation, target

    def _marked(self, line: str, document: Document) -> tuple[str, list[_Target]]:
        """Return the line with a mark in the place of each reference, and what each refers to."""
        line = line.replace(_MARK, " ")
        parts, links, done = [], [], 0
        for reference in references(line, document):
            paths = self._pages.find(reference, document)
            if not paths and reference.target.startswith(("doc/", "docs/")):
                # A path from the repository's root, which lies above the imported folder.
                paths = self._pages.find(reference._replace(target=reference.target.rpartition("/")[2]), document)
            # A renamed file leaves stale links, whose numbers still hold.
            if not paths and (number := _number_in(reference.target, reference.text)) is not None:
                paths = self._by_number(number, document, f"{reference.target} {reference.text}")
            links.append(_Target(paths, reference.target))
            parts += [line[done : reference.start], _MARK]
            done = reference.end
        targets, waiting = [], iter(links)

        def mark(found: re.Match[str]) -> str:
            if digits := found["named"] or found["bare"]:
                paths = self._by_number(int(digits.partition("-")[0]), document, found[0])
                targets.append(_Target(paths, found[0], not found["named"]))
                return _MARK
            marks = found[0].count(_MARK)
            targets.extend(next(waiting) for _ in range(marks))
            return _MARK * marks

        return _NUMBER.sub(mark, DATE.sub("", "".join(parts) + line[done:])), targets

    def _by_number(self, number: int, document: Document, written: str) -> list[str]:
        if not self._are_adrs and _MENTION.search(written):
            return []
        return self._numbered.get((document.folder, number)) or self._numbered.get((None, number), [])


def _supersession(statement: re.Match[str], relation: Relation) -> Relation:
    """Return the relation, or a weaker one if it is said of a part of the older record, or of another record."""
    if PARTLY.search(statement[0] + statement["remark"]):
        return IN_PART
    if not relation.is_inverse:
        return IN_PART if _A_PART.match(statement["remark"]) else relation
    # In "Related: ADR-5 (superseded by ADR-9)", it is the record named before that has ended.
    end = statement.start("phrase")
    before, mark, between = statement.string[max(0, end - 300) : end].rpartition(_MARK)
    opens_line = not re.search(r"\w", before)
    is_of_another = opens_line or between.count("(") > between.count(")") or len(between.split()) > 12
    return RELATES if mark and is_of_another else relation


def _number_in(target: str, text: str) -> int | None:
    """Return the record number in a link, or None for a link to elsewhere, which may be to another series."""
    name = target.removeprefix("./")
    if not name or "/" in name or DATE.match(name):
        return None
    found = _LEADING.match(name) or _MENTION.search(text)
    return int(found[1]) if found else None


def _struck(text: re.Match[str]) -> str:
    return f" struck {_MARK * text[0].count(_MARK)} "
