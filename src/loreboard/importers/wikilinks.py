"""Find the links in a line, and resolve each to a file of the imported folder."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from loreboard.errors import some
from loreboard.importers.document import Document
from loreboard.importers.frontmatter import label
from loreboard.importers.record import Problem
from loreboard.model.header import clip

# How many links or files one message names.
NAMED = 5
# How many folders of a path can tell two notes of one name apart.
MAX_FOLDERS = 16

_LINK = re.compile(
    r"""(?<!\\)(?: \[\[ (?P<wiki>[^\[\]\n]++) \]\] (?!\()
    | \[ (?P<text>(?:[^\[\]\n]|\[[^\[\]\n]*+\])*+) \]
      (?: \( (?P<href>(?:[^()\n]|\([^()\n]*+\))*+) \) | \[ (?P<name>[^\[\]\n]*+) \] )? )""",
    re.VERBOSE,
)
_ABSENT = "not among the imported files"
_PAGE_SUFFIX = re.compile(r"\.(?:md|markdown|mdx|rst|adoc|asciidoc|html)$")
_ATTACHMENT = re.compile(r"\.[a-z][a-z0-9]{0,9}$|/$")
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]{0,20}:|//", re.IGNORECASE)


class Reference(NamedTuple):
    start: int
    end: int
    # A name or a path, without its heading or block. It is empty for a link to the web.
    target: str
    # What the link reads as.
    text: str
    is_wiki: bool


def references(line: str, document: Document) -> Iterator[Reference]:
    for link in _LINK.finditer(line):
        if wiki := link["wiki"]:
            name = re.split(r"\\?\||[#^]", wiki, maxsplit=1)[0].strip().removeprefix("memory://")
            yield Reference(*link.span(), name, wiki, True)
        elif href := link["href"] or document.definitions.get((link["name"] or link["text"]).casefold()):
            path = re.split(r"""[#?>]| ["']""", href.strip().removeprefix("<"), maxsplit=1)[0]
            yield Reference(*link.span(), "" if _ELSEWHERE.match(path) else unquote(path), link["text"], False)


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _page(path: str) -> str:
    return _PAGE_SUFFIX.sub("", fold(path))


class Pages:
    """Finds a file by path, else by the end of its path, else by permalink, alias or title."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._exact: set[str] = set()
        self._paths: dict[str, list[str]] = defaultdict(list)
        self._endings: dict[str, list[str]] = defaultdict(list)
        self._names: dict[str, list[str]] = defaultdict(list)
        self._words: dict[str, list[str]] = defaultdict(list)
        self._faults: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for document in documents:
            self._add(document)

    def _add(self, document: Document) -> None:
        path, page = document.path, _page(document.path)
        self._exact.add(path)
        self._paths[page].append(path)
        parts = page.split("/")[-MAX_FOLDERS:]
        for index in range(len(parts)):
            self._endings["/".join(parts[index:])].append(path)
        aliases = document.values("aliases", "alias")
        names = [document.title, *document.values("permalink"), *aliases, *",".join(aliases).split(",")]
        for name in set(map(_page, names)) - {""}:
            self._names[name].append(path)
        # basic-memory takes `Seat Holds` and `seat-holds` for one name.
        for words in {label(fold(name)) for name in (document.stem, *names)} - {""}:
            self._words[words].append(path)

    def find(self, reference: Reference, document: Document) -> list[str]:
        """Return the files that the link could mean."""
        if not reference.target:
            return []
        beside = posixpath.normpath(posixpath.join(document.folder, reference.target.replace("\\", "/")))
        for path in (beside, f"{beside}.md"):
            if path in self._exact:
                return [path]
        name = _page(reference.target).strip("/")
        found = self._paths.get(_page(beside)) or self._paths.get(name)
        if reference.is_wiki:
            return found or self._endings.get(name) or self._names.get(name) or self._words.get(label(name), [])
        index = self._paths.get(f"{_page(beside)}/readme") or self._paths.get(f"{_page(beside)}/index")
        return found or index or self._endings.get(name, [])

    def one(self, found: list[str], written: str, document: Document) -> str | None:
        """Return the only file found, or note why there is none."""
        if len(found) == 1:
            return found[0]
        if found:
            self._faults[document.path, f"could mean any of {some(found, NAMED)}"][clip(written, 80)] = None
        elif written and (_PAGE_SUFFIX.search(written.lower()) or not _ATTACHMENT.search(written.lower())):
            self._faults[document.path, _ABSENT][clip(written, 80)] = None
        return None

    def has_unresolved_links(self, path: str) -> bool:
        return (path, _ABSENT) in self._faults

    def problems(self) -> Iterator[Problem]:
        for (path, cause), links in self._faults.items():
            yield Problem(path, "no edge for " + some([f'"{link}"' for link in links], NAMED) + f": {cause}", False)
