"""Cuts a prompt of any size down to a bounded number of passages worth searching for."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loreboard.search import terms
from loreboard.search.terms import FILLER_WORDS, REPLIES, Keys

# Lengths in characters.
MAX_PROMPT_CHARS = 64_000
MAX_PASSAGE_CHARS = 8_192
MAX_SENTENCE_CHARS = 500
MAX_SENTENCES = 48

_FILLER_STRESS = 0.5
# Capped, because a pasted log repeats its words without end.
_REPEAT_STRESS = {1: 1.0, 2: 1.4, 3: 1.7}
# How likely a line of code or log is to be the request, beside a sentence of prose.
_PASTED_ODDS = 0.02

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。！？]")
_STRETCH = re.compile(rf"\S.{{0,{MAX_SENTENCE_CHARS}}}(?!\S)|\S{{1,{MAX_SENTENCE_CHARS}}}")
_CODE_MARKS = re.compile(r"[\d=(){}\[\]<>_/\\|;:\"]")
_ONE_PLAIN_WORD = re.compile(r"\W*+[A-Za-z]*+[\s.!?:,*]*")
_HYPHENATED = re.compile(r"[a-z0-9-]+")
_FILLER = frozenset(terms.unpack(terms.packed_keys(" ".join(FILLER_WORDS | REPLIES))).tolist())


class Passage(NamedTuple):
    """Some text, its distinct terms in sorted order, and how much each is stressed."""

    text: str
    keys: Keys
    stress: NDArray[np.float64]
    small_talk: bool


def passage(text: str) -> Passage:
    text = terms.fold(clipped(text, MAX_PASSAGE_CHARS))
    keys = terms.unpack(terms.packed_keys(text))
    stems = keys[keys & terms.KIND_BITS == terms.STEM]
    counts = Counter(keys.tolist() + terms.pair_keys(stems).tolist())
    distinct = sorted(counts)
    stress = [_FILLER_STRESS if key in _FILLER else _REPEAT_STRESS[min(counts[key], 3)] for key in distinct]
    small_talk = _FILLER.issuperset(stems.tolist()) and not _is_keyword(text)
    return Passage(text, np.array(distinct, np.uint64), np.array(stress), small_talk)


def clipped(text: str, length: int) -> str:
    """Keep the two ends of a long text: the request comes before or after whatever was pasted."""
    return text if len(text) <= length else f"{text[: length // 2]}\n{text[-length // 2 :]}"


def sentences(prompt: str) -> dict[str, float]:
    """Return the sentences likeliest to be the request, with their odds: prose, and near either end."""
    pieces = (stretch for line in _SENTENCE_END.split(prompt) for stretch in _STRETCH.findall(line))
    # A heading or an "OK." among other sentences is not the keyword search that it would be alone.
    found = [text for text in dict.fromkeys(pieces) if not _ONE_PLAIN_WORD.fullmatch(text)]
    odds = {
        text: (_PASTED_ODDS if _is_pasted(text) else 1) / min(position + 1, len(found) - position)
        for position, text in enumerate(found)
    }
    return dict(sorted(odds.items(), key=lambda item: -item[1])[:MAX_SENTENCES])


def possible_ids(prompt: str) -> set[str]:
    """Return what might be node ids: hyphenated words, and the whole of a one-word prompt."""
    return {word.strip("-") for word in _HYPHENATED.findall(prompt.lower()) if "-" in word} | {prompt.strip()}


def _is_keyword(text: str) -> bool:
    """Return whether the text is a one-word search: any lone word but a stock reply."""
    return text.strip().isalnum() and text.strip().casefold() not in REPLIES


def _is_pasted(line: str) -> bool:
    marks = len(_CODE_MARKS.findall(line))
    return marks > 4 + 0.06 * len(line) or (marks > 0 and line.count(" ") < 4)
