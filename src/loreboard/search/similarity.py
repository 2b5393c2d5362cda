"""Compare two texts directly, without the index."""

from collections.abc import Callable

import numpy as np

from loreboard.search import prompt, terms
from loreboard.search.embedding import cosines, embed


def similarity_to(text: str) -> Callable[[str], float]:
    """Return a function that scores a text from 0 to 1, half by stems and half by embedding. It ignores negation."""
    stems, vector = _stems(text), embed(text.lower())

    def similarity(other: str) -> float:
        theirs = _stems(other)
        shared = 2 * len(stems & theirs) / (len(stems) + len(theirs) or 1)
        return (shared + float(cosines(embed(other.lower())[None], vector)[0])) / 2

    return similarity


def _stems(text: str) -> set[int]:
    keys = terms.unpack(terms.packed_keys(text))
    return set(keys[keys & terms.KIND_BITS == terms.STEM].tolist())


class Overlap:
    """Explains a match by the words that a prompt shares with a node, and their embeddings' cosine."""

    def __init__(self, text: str) -> None:
        text = prompt.clipped(text, prompt.MAX_PROMPT_CHARS)
        self._vector = embed(terms.fold(prompt.clipped(text, prompt.MAX_PASSAGE_CHARS)))
        self._chunks = list(dict.fromkeys(text.split()))
        packed = [terms.packed_keys(chunk) for chunk in self._chunks]
        keys = terms.unpack(b"".join(packed))
        places = [place for place, own in enumerate(packed) for _ in range(len(own) // keys.itemsize)]
        # Backwards, so that each key is left with the first chunk that has it.
        self._places = dict(zip(reversed(keys.tolist()), reversed(places), strict=True))

    def words(self, text: str) -> list[str]:
        """Return the prompt's words that the text holds in some form, in the prompt's order."""
        shared = self._places.keys() & terms.unpack(terms.packed_keys(text)).tolist()
        places = sorted(self._places[key] for key in shared)
        return list(dict.fromkeys(self._chunks[place].strip(".,;:!?()\"'`*") for place in places))

    def similarity(self, title: str, summary: str) -> float:
        return float(cosines(np.array([embed(terms.fold(f"{title}. {summary}"))]), self._vector)[0])
