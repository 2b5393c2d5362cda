"""Cuts a prompt of any size down to a bounded number of passages worth searching for."""

import re
from typing import NamedTuple

import numpy as np

from loreboard.search import terms
from loreboard.search.terms import Keys
from loreboard.search.wordlists import FILLER_WORDS

MOST_SENTENCES = 48
LONGEST_SENTENCE = 600
LONGEST_PASSAGE = 8_192
_LONGEST_PROMPT = 64_000

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。！？]")
_CODE_MARKS = re.compile(r"[\d=(){}\[\]<>_/\\|;:\"]")
_ID = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_FILLER = frozenset(terms.unpack(terms.packed_keys(" ".join(FILLER_WORDS))).tolist())


class Passage(NamedTuple):
    """Some text and its distinct terms, sorted."""

    text: str
    keys: Keys
    small_talk: bool


def passage(text: str) -> Passage:
    text = terms.fold(clipped(text, LONGEST_PASSAGE))
    keys = terms.unpack(terms.packed_keys(text))
    stems = keys[keys & terms.KIND_BITS == terms.STEM]
    # A lone word is a search for that word, however plain it is.
    small_talk = _FILLER.issuperset(stems.tolist()) and len(text.split(maxsplit=1)) > 1
    distinct = sorted({*keys.tolist(), *terms.pair_keys(stems).tolist()})
    return Passage(text, np.array(distinct, np.uint64), small_talk)


def clipped(text: str, length: int = _LONGEST_PROMPT) -> str:
    """Keep the two ends of a long text: the request comes before or after whatever was pasted."""
    return text if len(text) <= length else f"{text[: length // 2]}\n{text[-length // 2 :]}"


def sentences(prompt: str) -> list[str]:
    """Return the sentences most likely to hold the request, likeliest first: prose, from the ends inward."""
    found = list(dict.fromkeys(filter(None, map(str.strip, _SENTENCE_END.split(prompt)))))
    last = len(found) - 1

    def unlikeliness(position: int) -> tuple[bool, int]:
        depth = min(position, last - position)
        return depth > 0 and _is_pasted(found[position]), depth

    order = sorted(range(len(found)), key=unlikeliness)[:MOST_SENTENCES]
    return [clipped(found[position], LONGEST_SENTENCE) for position in order]


def possible_ids(prompt: str) -> set[str]:
    """Return what might be node ids: hyphenated words, and the whole of a one-word prompt."""
    return {word for word in _ID.findall(prompt.lower()) if "-" in word} | {prompt.strip()}


def _is_pasted(line: str) -> bool:
    return len(_CODE_MARKS.findall(line)) > 0.08 * len(line)
