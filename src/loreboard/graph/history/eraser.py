"""Finds one text in every spelling that we store, and puts a marker in its place. No error here quotes the text."""

import re
import unicodedata
from collections.abc import Iterable
from functools import reduce
from itertools import groupby, pairwise
from typing import Any

from loreboard import limits
from loreboard.errors import Invalid, TooLarge
from loreboard.graph.capture.wording import slug_of
from loreboard.graph.naming import romanized
from loreboard.graph.writes.validation import load_errors
from loreboard.model.header import one_line
from loreboard.model.node import Node, kebab
from loreboard.model.nodefile import NodeFile

# In UTF-8, so that two Chinese characters are enough. Anything shorter turns up by chance in attachments.
MIN_TEXT_BYTES = 4
MAX_TEXT_CHARS = 16_000
# Anything shorter turns up by chance inside words, dates and hashes, so it needs more evidence.
_DISTINCT = 6
# How many of the letters before a text tell its start from another's.
_CONTEXT_LETTERS = 12
# An id of this many words or characters may have been cut.
_FULL_ID_WORDS, _FULL_ID_CHARS = 7, 48

# JSON inside JSON doubles the backslashes each time.
_BREAK = r"\\{1,7}[nrt]"
_GAP = rf"(?:\s|{_BREAK}|%20)(?:\s|>|{_BREAK})*+"
# Our stored JSON needs its field names.
_FIELD_NAME = re.compile(r"[a-z][a-zA-Z_]*")
# What capture adds to an id that is taken.
_ID_SUFFIX = r"(?:-[0-9a-f]{6})?(?:-\d+)?"
# Of the scripts that put spaces between words.
_LETTER = r"[0-9a-z\u00c0-\u052f]"
_WORD_START = rf"(?:(?<!{_LETTER})|(?<=\\[nrt])|(?<=%[0-9a-f]{{2}}))"
# Where a title that is made from a sentence may end, as it does in "Jane Q. Doe".
_CLAUSE_END = re.compile(r"[.,;!?] | [-–—] ")
_HEADLINE = re.compile(r"""^(?:title|summary): *["']?(.*)""", re.MULTILINE)


def marker_of(number: int) -> str:
    """Return a redaction's marker: one word, which is valid in an id, an edge, a list, JSON and prose."""
    return f"redacted-{number}"


class Eraser:
    def __init__(self, text: str, marker: str) -> None:
        if len(text) > MAX_TEXT_CHARS:
            raise TooLarge(f"text: it has more than {MAX_TEXT_CHARS} characters; redact it in parts")
        flat = one_line(text)
        size = len(flat.replace(" ", "").encode())
        is_short = size < _DISTINCT
        if size < MIN_TEXT_BYTES or len(flat) < 2 or (is_short and sum(map(str.isalpha, flat)) < 2):
            raise Invalid(
                f"text: give at least {MIN_TEXT_BYTES} letters, {_DISTINCT} digits or 2 Chinese, Japanese or Korean "
                "characters; add some of what is around it"
            )
        self.marker = marker
        self._flat = flat.lower()
        # An id spells other alphabets in Latin letters, or leaves them out.
        self._slugs = list(dict.fromkeys([slug_of(romanized(flat)), slug_of(flat)]))
        spellings = [f"{_WORD_START}{_spelling(flat)}(?!{_LETTER})" if is_short else _spelling(flat)]
        # As in an id, unless that would drop letters.
        as_id = kebab(flat).strip("-")
        if flat.isascii() and len(as_id) >= min(_DISTINCT, len(flat)) and "-" in as_id:
            spellings.append(rf"(?<![a-z0-9]){as_id}(?![a-z0-9])")
        self._whole = re.compile("|".join(spellings), re.IGNORECASE)
        head = flat[:_DISTINCT]
        self._clipped = re.compile(rf"{re.escape(head)}[^…\n]{{0,{limits.SUMMARY_CHARS}}}+(?=…)", re.IGNORECASE)
        stubs = {flat[:length].rstrip() for length in range(1, min(len(flat), _DISTINCT))}
        self._stub = re.compile(rf"(?:{'|'.join(map(re.escape, sorted(stubs)))})(?=…)", re.IGNORECASE)
        # What `learn` finds: the letters that come before the text, and the ends of titles that stop inside it.
        self._contexts: set[str] = set()
        self._endings: dict[str, str] = {}
        # Every spelling has one of these, and looking for them is many times quicker than the patterns.
        self._needles = [max(re.findall(rb"[a-z0-9]*", head.encode().lower()), key=len)]
        self._renamed: dict[str, str] = {}
        if self._whole.search(marker):
            raise Invalid("text: it is part of the marker that would replace it")

    def learn(self, content: bytes) -> bool:
        """Learn from a node that holds the text how to know its first few letters. Return whether anything is new.

        "Jane…" alone could be any Jane, but not after the words that come before "Jane Doe" in a node.
        """
        text, known = content.decode(), len(self._contexts) + len(self._endings)
        whole = list(self._whole.finditer(text))
        if not whole:
            return False
        # A summary has lost its Markdown, so other letters may come before its stub.
        stubs = [stub for stub in self._stub.finditer(text) if len(stub[0].encode()) > 2 and _starts_word(stub)]
        self._contexts.update(map(_context, [*whole, *stubs]))
        for line in _HEADLINE.findall(text):
            self._learn_ending(line.rstrip("\"'.!?\r"))
        self._needles = list({*self._needles, "…".encode(), *(one.encode().lower() for one in self._endings)})
        return len(self._contexts) + len(self._endings) > known

    def _learn_ending(self, line: str) -> None:
        for end in _CLAUSE_END.finditer(self._flat, 1, limits.SUMMARY_CHARS):
            before, last = line[: -end.start()], line[-end.start() :]
            if last.lower() == self._flat[: end.start()] and not before[-1:].isalnum():
                before = before[-2 * _CONTEXT_LETTERS :]
                self._endings[before + last] = before + self.marker

    def rename(self, node_ids: Iterable[str]) -> bool:
        """Learn which of these ids were made from the text's first words. Return whether any is new."""
        new = {one: to for one in node_ids if self.text(one) == one and (to := self._without_slugs(one)) != one}
        self._renamed |= new
        self._needles += [one.lower().encode() for one in new]
        return bool(new)

    def may_be_in(self, content: bytes) -> bool:
        lowered = content.lower()
        return any(needle in lowered for needle in self._needles)

    def is_in(self, content: bytes) -> bool:
        return self.may_be_in(content) and bool(self._whole.search(content.decode(errors="surrogateescape")))

    def is_field_in(self, stored_json: bytes) -> bool:
        """Return whether the text is in a JSON key that `json` leaves alone."""
        keys = set(re.findall(f'"({_FIELD_NAME.pattern})":', stored_json.decode(errors="replace")))
        return any(map(self._whole.search, keys))

    def text(self, text: str) -> str:
        for old, new in self._renamed.items():
            if old in text:
                text = re.sub(rf"(?<![a-z0-9]){re.escape(old)}(?![a-z0-9])", new, text)
        text = self._whole.sub(self.marker, text)
        for old, new in self._endings.items():
            if old in text:
                text = re.sub(rf"{re.escape(old)}(?! ?\w)", new.replace("\\", r"\\"), text)
        if "…" not in text:
            return text
        text = self._stub.sub(lambda stub: self.marker if _context(stub) in self._contexts else stub[0], text)
        return self._clipped.sub(self._unclipped, text)

    def json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.json(item) for item in value]
        if isinstance(value, dict):
            return {key if _FIELD_NAME.fullmatch(key) else self.text(key): self.json(one) for key, one in value.items()}
        return self.marker if isinstance(value, int | float) and str(value) == self._flat else value

    def overwritten(self, content: bytes) -> bytes:
        """Erase the text from a file of any format, keeping the file's length."""

        def filler(found: re.Match[str]) -> str:
            size = len(found[0].encode(errors="surrogateescape"))
            return (self.marker if size >= len(self.marker) else "").ljust(size, "_")

        return self._whole.sub(filler, content.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def version(self, node_id: str, content: bytes) -> bytes:
        """Erase from one version of a node. Raises `Invalid` if it would no longer be the same node."""
        before = content.decode()
        after = self.text(before)
        if after == before:
            return content
        try:
            harm = self._harm(NodeFile(before), NodeFile(after))
        except Invalid:
            harm = "the lines around its header"
        if harm:
            raise Invalid(f"text: erasing it from {self.text(node_id)} would damage {harm}; nothing was erased")
        return after.encode()

    def _harm(self, before: NodeFile, after: NodeFile) -> str:
        old, new = Node.of(before, as_written=True), Node.of(after, as_written=True)
        kept = {
            "the keys of its header": list(before.fields) == list(after.fields),
            "its id": new.id == self.text(old.id),
            "its type, status or date": (old.type, old.status, old.date) == (new.type, new.status, new.date),
            "its edges": [edge.type for edge in before.edges] == [edge.type for edge in after.edges],
            "what it needs to load": not any(load_errors(after, new)) or any(load_errors(before, old)),
        }
        return next((what for what, is_kept in kept.items() if not is_kept), "")

    def _unclipped(self, found: re.Match[str]) -> str:
        """Erase the start of the text where a clipped title or summary ends in the middle of it."""
        run = found[0]
        starts = (at for at in range(len(run) - _DISTINCT + 1) if self._flat.startswith(run[at:].lower()))
        start = next(starts, None)
        return run if start is None else run[:start] + self.marker

    def _without_slugs(self, node_id: str) -> str:
        return reduce(self._without_slug, self._slugs, node_id)

    def _without_slug(self, node_id: str, slug: str) -> str:
        """Erase the text from an id, which leaves out filler words and may hold only its start."""
        is_full = node_id.count("-") + 1 >= _FULL_ID_WORDS or len(node_id) >= _FULL_ID_CHARS
        for length in range(len(slug), 1, -1):
            start, is_whole = slug[:length], length == len(slug)
            ends_word = is_whole or slug[length] == "-"
            is_name = ends_word and (is_full or bool(self._endings) or node_id == f"person-{start}")
            if length >= (MIN_TEXT_BYTES if is_whole else _DISTINCT) or is_name or len(node_id) >= _FULL_ID_CHARS:
                after = "-|$" if is_whole else f"{_ID_SUFFIX}$"
                erased = re.sub(f"-{start}(?={after})", f"-{self.marker}", node_id)
                if erased != node_id:
                    return erased
        return node_id


def could_become(old: str, erased: str) -> bool:
    """Return whether redactions could have turned `old` into `erased`."""
    first, *rest = re.split(r"redacted-\d+", erased)
    if not rest:
        return old == erased
    *middle, last = rest
    place = len(first)
    for piece in middle:
        place = old.find(piece, place)
        if place < 0:
            return False
        place += len(piece)
    return old.startswith(first) and old[place:].endswith(last)


def _context(found: re.Match[str]) -> str:
    before = found.string[max(found.start() - 5 * _CONTEXT_LETTERS, 0) : found.start()]
    return "".join(filter(str.isalnum, before)).lower()[-_CONTEXT_LETTERS:]


def _starts_word(found: re.Match[str]) -> bool:
    return not re.match(_LETTER, found.string[found.start() - 1], re.IGNORECASE)


def _spelling(flat: str) -> str:
    """Return a pattern for every escaped form of the text. Each piece is atomic, so it never backtracks."""
    # A Chinese or Japanese name is written both with and without a space.
    spaced = "".join(f"{one} " if _is_wide(one) and _is_wide(following) else one for one, following in pairwise(flat))
    words = (spaced + flat[-1]).split(" ")
    return _word(words[0]) + "".join(_gap(before, word) + _word(word) for before, word in pairwise(words))


def _gap(before: str, word: str) -> str:
    if _is_wide(before[-1]) and _is_wide(word[0]):
        return f"(?:{_GAP})?+"
    return r"\s++" if word[0] in ">\\" else _GAP


def _is_wide(char: str) -> bool:
    return char.isalpha() and unicodedata.east_asian_width(char) == "W"


def _word(word: str) -> str:
    runs = ((char, len(list(run))) for char, run in groupby(word))
    return "".join(rf"(?>\\{{{n},{8 * n}}}|(?:%5c){{{n}}})" if char == "\\" else _char(char) * n for char, n in runs)


def _char(char: str) -> str:
    if char.isascii() and char.isalnum():
        return char
    forms = [(r"\\{0,7}" if char in "\"'/" else "") + re.escape(char)]
    for cased in dict.fromkeys([char, char.lower(), char.upper()]):
        units = cased.encode("utf-16-be").hex(" ", 2).split()
        forms += ["".join(rf"\\{{0,7}}u{unit}" for unit in units), "%" + cased.encode().hex("%")]
    # Only a percent sign is the start of its own escape.
    return f"(?:{'|'.join(forms)})" if char == "%" else f"(?>{'|'.join(forms)})"
