"""Complete a half-typed word or id. The index cannot, because it keeps only hashes."""

import re
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Collection, Iterable
from heapq import nlargest

from loreboard.search.terms import fold

MAX_WORDS = 300_000
MAX_WORD_CHARS = 40

WORD = re.compile(r"[^\W_]+")
_FEW = 64


class Sorted:
    """Distinct strings, to be looked up by prefix."""

    def __init__(self) -> None:
        self._items: list[str] = []

    def add(self, new: Collection[str]) -> None:
        if len(new) > _FEW:
            self._items = sorted([*self._items, *new])
        else:
            for item in new:
                insort(self._items, item)

    def starting_with(self, prefix: str) -> list[str]:
        return self._items[bisect_left(self._items, prefix) : bisect_left(self._items, f"{prefix}\U0010ffff")]


class Vocabulary:
    """Counts the words seen in nodes. None is ever removed: one that no node holds any more matches nothing."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._words = Sorted()

    def learn(self, texts: Iterable[str]) -> None:
        chunks: Counter[str] = Counter()
        for text in texts:
            chunks.update(text.split())
        new = []
        for chunk, count in chunks.items():
            for word in words_of(chunk):
                if word in self._counts:
                    self._counts[word] += count
                elif len(word) <= MAX_WORD_CHARS and len(self._counts) < MAX_WORDS:
                    self._counts[word] = count
                    new.append(word)
        self._words.add(new)

    def completions(self, prefix: str, limit: int) -> list[str]:
        """Return the commonest words with this prefix."""
        return nlargest(limit, self._words.starting_with(prefix), key=self._counts.__getitem__)


def words_of(text: str) -> list[str]:
    return WORD.findall(fold(text).casefold())
