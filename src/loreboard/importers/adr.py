"""Read architecture decision records (ADRs): adr-tools, MADR, log4brains and hand-made formats."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from loreboard.importers.adr_layout import CONTEXT, DECISION, STATUS, Layout, layout_of
from loreboard.importers.adr_links import Targets
from loreboard.importers.decision_status import (
    SUPERSEDE,
    DecisionStatus,
    Stage,
    decision_status_of,
    notices_in,
    tell_of_change,
)
from loreboard.importers.decision_summary import decision_summary
from loreboard.importers.document import (
    DATE,
    PLACEHOLDER,
    Document,
    date_in,
    load,
    names_in,
    paths_in,
    source_url,
    stated_date,
    tags_in,
)
from loreboard.importers.frontmatter import label
from loreboard.importers.record import Naming, ParsedSource, Problem, Record
from loreboard.importers.relations import Entry, link_up
from loreboard.importers.wikilinks import Pages, fold
from loreboard.model.node import kebab

# This many numbered records make a series.
SERIES = 5

_INDEX = re.compile(r"_?(?:adrs?[-_ ])?(?:readme|index|toc|summary|log)(?:\.[a-z-]{2,5})?", re.IGNORECASE)
_NUMBERED = re.compile(
    r"""(?: (?P<owner>[a-z]{2,12}[-_])? (?:(?P<adr>m?adr)|(?P<rfc>rfc)) [-_ \#.]{0,2} | (?:dr|dec|decision)[-_ ]?
    | (?P<series>[a-z]{2,5})[-_](?=0\d\d) )?
    (?P<number>\d{1,6}) (?![^\W_]) [-_ .]*""",
    re.IGNORECASE | re.VERBOSE,
)
_TITLE_NUMBER = re.compile(
    r"\[?((?:[a-z]{2,12}-)?m?adr(?:-[a-z]{2,12}(?=-0))?|rfc|decision(?: record)?)?[-_ #:\u2011]{0,3}"
    r"(\d{1,6})(?:[a-z](?=[.:] ))?\b\]?(\s?[.:：)—–|·-](?!\d))?\s*",
    re.IGNORECASE,
)
# Emoji before a title, and a label with no number.
_TITLE_EMOJI = re.compile(r"^[\u2600-\u2bff\ufe0f\U0001f000-\U0001faff ]+")
_TITLE_LABEL = re.compile(r"^(?:(?:adr|rfc|title|architectur\w+ decision record)?(?:\s?[:—–]| - )|n\. )\s*", re.I)
_TITLE_STATUS = re.compile(
    rf"[\[(]((?:{SUPERSEDE}d|deprecated|obsolete|withdrawn|rejected)(?: by [^\[\]()]+)?)[\])]", re.IGNORECASE
)
# A date that serves as the record's number.
_TITLE_DATE = re.compile(r"\[?(?:(?:m?adr|rfc)[-_ #:]{0,3})?\d{4}-\d\d-\d\d\]?(?:\s?[:：—–|·]|\s-|$)\s*", re.I)
# A date under one of these labels serves if the record has no other.
_OTHER_DATE = re.compile(
    r"\W*(?:date (?:proposed|accepted|started|documented)|recorded|introduced|timestamp|data)\W*:(.*)", re.IGNORECASE
)
_LATER_EVENT = re.compile(
    rf"(?:{SUPERSEDE}d|replaced|deprecated|amended|revised)\b(?:(?!original)[^;])*", re.IGNORECASE
)
_HEADING = r"^(?:#{{1,4}} |\*\*)?[^\w\n]{{0,6}}(?:\d[\d.]{{0,4}} )?(?:{})[^\w\n]{{0,6}}(?:$|[:：])"
_HAS_DECISION = re.compile(_HEADING.format(DECISION), re.IGNORECASE | re.MULTILINE)
_HAS_CONTEXT = re.compile(_HEADING.format(f"{CONTEXT}|{STATUS}"), re.IGNORECASE | re.MULTILINE)
_HAS_SUMMARY = re.compile(_HEADING.format("summary|abstract"), re.IGNORECASE | re.MULTILINE)
_HAS_MOTIVATION = re.compile(_HEADING.format("motivation"), re.IGNORECASE | re.MULTILINE)
_STATUS_LINE = re.compile(rf"^[^\w\n]{{0,8}}(?:{STATUS})\W{{1,12}}(.{{1,40}})", re.IGNORECASE | re.MULTILINE)
_CHANGELOG = re.compile(r"change ?log|(?:change|revision|version|document) history|revisions")
_VERDICT = re.compile(r"accepted|approved|proposed|rejected|deprecated|super[sc]ee?ded", re.IGNORECASE)
# These say nothing of which log a folder holds, so ids leave them out.
_USUAL_FOLDER = re.compile(
    r"docs?|documentation|m?adrs?|arch|(?:architectur(?:e|al) ?)?(?:decisions?(?: records| log)?)?"
)


def recognises(files: Mapping[str, bytes]) -> bool:
    """Return whether every folder holds decision records, ignoring indexes and templates."""
    documents = load(files, [])
    folders = {_name(document)[0] for document in among(documents)}
    others = (document for document in documents if _name(document)[0] not in folders)
    return bool(folders) and all(_is_index(one) or _is_attachment(one, folders) for one in others)


def read(files: Mapping[str, bytes], place: str = "") -> ParsedSource:
    """Parse decision records. `place` is their folder's path from the repository's root, if they are in one."""
    parsed = ParsedSource("adr")
    loaded, documents = load(files, parsed.problems), []
    known = {document.path: _name(document)[0] for document in among(loaded, is_asked_for=True)}
    folders = set(known.values())
    # A series may share its folder with a manual, whose chapters are numbered too.
    shared = folders - {_name(document)[0] for document in among(loaded)}
    with_records = {one.folder for one in loaded if shared and has_sections(one)}
    for document in loaded:
        is_chapter = _is_below(document, shared) and document.folder not in with_records
        if _is_index(document):
            parsed.problems.append(Problem(document.path, "skipped: an index, not a decision", False))
        elif document.path not in known and (
            _name(document)[0] in folders or _is_note_below(document, folders) or is_chapter
        ):
            cause = "skipped: it has no number, status or decision like the records beside it; import it alone"
            parsed.problems.append(Problem(document.path, cause, False))
        elif document.path not in known and _is_attachment(document, folders):
            parsed.problems.append(Problem(document.path, "skipped: an attachment of a record", False))
        else:
            documents.append(document)
    pages = Pages(documents)
    parsed.records = link_up(entries(documents, pages, parsed.problems, place), pages)
    parsed.problems += pages.problems()
    return parsed


def _is_index(document: Document) -> bool:
    return bool(_INDEX.fullmatch(_name(document)[1]))


def _is_attachment(document: Document, logs: set[str]) -> bool:
    """Return whether a file is in a log's subfolder that is named after a record."""
    above, _, folder = _name(document)[0].rpartition("/")
    return above in logs and bool(_NUMBERED.match(folder)) and not folder.isdecimal()


def _is_below(document: Document, logs: set[str]) -> bool:
    return any(str(above) in logs for above in PurePosixPath(document.path).parents) or "" in logs


def _is_note_below(document: Document, logs: set[str]) -> bool:
    """Return whether a file is somewhere in a log's subfolders, with neither the name nor the sections of a record."""
    is_named = _number(document) is not None or re.search(r"(?i)adr\b.*\d{3}", document.stem)
    is_shaped = _HAS_DECISION.search(document.text) and _HAS_CONTEXT.search(document.text)
    return _is_below(document, logs) and not (is_named or is_shaped or _is_attachment(document, logs))


def among(documents: list[Document], *, by_name: bool = True, is_asked_for: bool = False) -> list[Document]:
    """Return the records of each folder in which at least half of the files look like one.

    Unless `by_name`, a name such as `ADR-7-review.md` is not enough for that. If the log `is_asked_for`, a series
    of numbered records is enough, however many other pages lie beside them.
    """
    folders = defaultdict(list)
    for document in documents:
        if not _is_index(document):
            folders[_name(document)[0]].append(document)
    found = []
    for files in folders.values():
        shaped = {document.path for document in files if _looks_like_one(document, by_name)}
        if 2 * len(shaped) >= len(files) or (is_asked_for and is_series(one for one in files if one.path in shaped)):
            series = {"", *(_series(one) for one in files if one.path in shaped)}
            found += [
                one for one in files if one.path in shaped or (_number(one) is not None and _series(one) in series)
            ]
    return found


def is_series(records: Iterable[Document]) -> bool:
    return sum(_number(record) is not None for record in records) >= SERIES


def has_sections(document: Document) -> bool:
    """Return whether a file has the main sections of an ADR or of an RFC."""
    pairs = (_HAS_DECISION, _HAS_CONTEXT), (_HAS_SUMMARY, _HAS_MOTIVATION)
    return any(all(section.search(document.text) for section in pair) for pair in pairs)


def _looks_like_one(document: Document, by_name: bool) -> bool:
    name = _name(document)[1]
    numbered = _NUMBERED.match(name)
    if by_name and numbered and (numbered["adr"] or numbered["rfc"]):
        return True
    has_decision = bool(_HAS_DECISION.search(document.text))
    if not (has_decision or numbered or DATE.match(name)):
        return False
    line = _STATUS_LINE.search(document.text)
    # Epics and test reports have numbers and statuses too, under a prefix of their own.
    is_other_series = not by_name and numbered and numbered["series"]
    if _VERDICT.search(document.value("status", "stage") or (line[1] if line else "")) and not is_other_series:
        return True
    # Minutes and journals, which are named by date, have decisions too.
    if _number(document) is None:
        return has_decision and bool(line or document.value("status")) and bool(_HAS_CONTEXT.search(document.text))
    is_rfc = _HAS_MOTIVATION.search(document.text) and _HAS_SUMMARY.search(document.text)
    is_adr_tools = re.match(r"0\d{3}-", name) and re.match(r"\s*# \d+\. ", document.text)
    is_titled = re.match(rf"(?i)\s*# (?:adr|rfc)[ -]0*{_number(document)}:", document.text)
    return bool(has_decision or is_rfc or is_titled or (is_adr_tools and (by_name or line)))


def folder_of(path: str) -> str:
    """Return the folder of the log that a file would belong to."""
    return _name(Document(path, {}, ""))[0]


def is_numbered(path: str) -> bool:
    """Return whether a file's name starts with a number or a date, as a record's does."""
    name = _name(Document(path, {}, ""))[1]
    return bool(_NUMBERED.match(name) or DATE.match(name))


def path_keys(path: str) -> tuple[str, ...]:
    """Return the keys by which a file may be stored. `path` is from the repository's root."""
    return _naming(Document(path, {}, ""), ".").path_keys


def _name(document: Document) -> tuple[str, str]:
    """Return the record's folder and name. The README of a numbered folder is that folder's record."""
    above, _, folder = document.folder.rpartition("/")
    if document.stem.lower() in ("readme", "index") and re.match(r"(?i)adr\W?\d|0\d{3}", folder):
        return above, folder
    return document.folder, document.stem


def _number(document: Document) -> int | None:
    name = _name(document)[1]
    found = None if DATE.match(name) else _NUMBERED.match(name)
    return int(found["number"]) if found else None


def entries(documents: list[Document], pages: Pages, problems: list[Problem], place: str) -> dict[str, Entry]:
    numbers = {document.path: number for document in documents if (number := _number(document)) is not None}
    # "ADR 12" does not mean RFC 12.
    plain = {one.path: numbers[one.path] for one in documents if one.path in numbers and not _series(one)}
    targets = Targets(plain or numbers, pages, are_adrs=any(_series(one) != "rfc" for one in documents))
    found = {document.path: _entry(document, targets, problems, place) for document in documents}

    owners: dict[str, str] = {}
    for path in sorted(found, key=lambda path: (found[path].record.date or "9", path)):
        owner = owners.setdefault(found[path].record.key, path)
        if owner != path:
            found[path].record.key = path
        if owner != path and folder_of(owner) == folder_of(path):
            problems.append(Problem(path, f"has the number or name of {owner}, so one id is by file name", False))
    return found


def _entry(document: Document, targets: Targets, problems: list[Problem], place: str) -> Entry:
    folder, naming = _name(document)[0], _naming(document, place)
    layout = layout_of(document)
    decision_status = _status(document, layout)
    if decision_status.stage == Stage.UNKNOWN:
        cause = f'the status "{decision_status.written}" is not known, so the summary warns that it may not be in force'
        problems.append(Problem(document.path, cause, False))
    title = title_of(document)
    summary = decision_summary(document, title)
    if not summary.states_choice:
        problems.append(Problem(document.path, "no sentence states the decision, so the title stands for it", False))
    is_amended = summary.is_amended or tell_of_change(layout.statements)
    fields: dict[str, str | list[str]] = {
        "source_status": decision_status.written,
        **{name: names_in(layout.facts[name]) for name in ("deciders", "consulted", "informed", "authors")},
        "tags": tags_in(layout.facts["tags"]),
        "paths": paths_in(document),
        "source_url": source_url(document),
        "source_file": place and posixpath.normpath(posixpath.join(place, document.path)),
        "imported_from": place and posixpath.normpath(posixpath.join(place, folder)),
    }
    record = Record(
        key=naming.path_keys[-1],
        naming=naming,
        type="decision",
        title=decision_status.titled(title),
        body=document.body({"title", *layout.used}),
        origin=document.path,
        summary=decision_status.qualify(summary.text, is_amended=is_amended),
        status=decision_status.status,
        date=_date(document, layout, problems),
        fields={name: value for name, value in fields.items() if value},
    )
    return Entry(record, decision_status, list(targets.stated(layout.statements, document)))


def _status(document: Document, layout: Layout) -> DecisionStatus:
    stated = layout.facts["status"] or document.values("stage")
    return decision_status_of([*stated, *_TITLE_STATUS.findall(document.title), *notices_in(layout.opening)])


def _series(document: Document) -> str:
    """Return what a record's number counts, such as "rfc", unless that is ADRs."""
    found = _NUMBERED.match(_name(document)[1])
    return (found["rfc"] or found["series"] or "").lower() if found else ""


def _naming(document: Document, place: str) -> Naming:
    (folder, name), number = _name(document), _number(document)
    found, series = _NUMBERED.match(name), _series(document)
    parts = [part for part in f"{place}/{folder}".split("/") if part not in ("", ".")]
    unusual = [part for part in parts if _is_unusual(part)]
    own = [part for part in unusual if not series or label(part) not in (series, f"{series}s")]
    prefixes = [kebab(f"{'-'.join(words)}-").lstrip("-") for words in (own[-1:], own, parts)]
    # Outside a repository no node records its folder, so only the id can tell the logs apart.
    prefixes = ["", *prefixes] if place else prefixes[1:2]
    counted = name if number is None else f"{series}-{number}".lstrip("-")
    in_path = name if number is None or series or (found and found["owner"]) else str(number)
    by_file = "/".join(part for part in f"{place}/{document.folder}".split("/") if _is_unusual(part))
    keys = f"{by_file}/{posixpath.basename(document.path)}".lstrip("/"), "/".join([*unusual, in_path])
    # A file beside a record of the same name has its suffix too.
    file = name if number is not None else posixpath.basename(document.path)
    return Naming(folder, tuple(dict.fromkeys(prefixes)), fold(counted), fold(file), tuple(map(fold, keys)))


def _is_unusual(folder: str) -> bool:
    return not _USUAL_FOLDER.fullmatch(label(folder))


def title_of(document: Document) -> str:
    name, title = _name(document)[1], _TITLE_EMOJI.sub("", _TITLE_STATUS.sub("", document.title)).strip()
    dated = _TITLE_DATE.match(title)
    if dated:
        title = title[dated.end() :]
    elif DATE.match(name) and title.startswith(f"{name[:10]} ") and title[11:12].isupper():
        title = title[11:]
    elif (found := _TITLE_NUMBER.match(title)) and not DATE.match(title, found.start(2)):
        # "12 factor apps" and "3-tier design" keep their numbers.
        is_set_apart = found[3] or found[2].startswith("0") or title[found.end() :][:1].isupper()
        is_own = int(found[2]) == _number(document) and is_set_apart
        if found[1] or is_own or (found[3] and found[0].endswith(" ")):
            title = title[found.end() :]
    title = "" if PLACEHOLDER.fullmatch(title) else _TITLE_LABEL.sub("", title)
    # `adr new use-queues-for-mail` repeats the file's name, hyphens and all.
    if title and not (title.count("-") > 1 and " " not in title and name.endswith(title)):
        return title
    start = DATE.match(name) or _NUMBERED.match(name)
    words = re.sub(r"[-_ ]+", " ", name[start.end() if start else 0 :]).strip()
    return words[:1].upper() + words[1:] or name


def _date(document: Document, layout: Layout, problems: list[Problem]) -> str:
    written = next(filter(None, layout.facts["date"] + layout.facts["created"]), "")
    labelled = (found[1] for found in map(_OTHER_DATE.match, layout.opening) if found)
    statuses = (_LATER_EVENT.sub("", line) for line in layout.facts["status"])
    others = map(date_in, (_name(document)[1], *labelled, *statuses))
    return stated_date(written, document.path, problems) or next(filter(None, others), "") or _first_change(document)


def _first_change(document: Document) -> str:
    """Return the earliest date in a record's changelog."""
    days: list[str] = []
    is_inside = False
    for block in document.blocks:
        if block.level or _CHANGELOG.fullmatch(label(block.text[:100])):
            is_inside = bool(_CHANGELOG.fullmatch(label(block.text[:100])))
        elif is_inside:
            days += map(date_in, block.text.split("\n"))
    return min(filter(None, days), default="")
