"""How alike two short texts are, whatever else the graph holds."""

from collections.abc import Callable

from loreboard.search import terms
from loreboard.search.embedding import cosines, embed


def similarity_to(text: str) -> Callable[[str], float]:
    """Return a measure from 0 to 1: half shared stems, half meaning. It is blind to negation and word order."""
    stems, vector = _stems(text), embed(text.lower())

    def likeness(other: str) -> float:
        theirs = _stems(other)
        shared = 2 * len(stems & theirs) / (len(stems) + len(theirs) or 1)
        return (shared + float(cosines(embed(other.lower())[None], vector)[0])) / 2

    return likeness


def _stems(text: str) -> set[int]:
    keys = terms.unpack(terms.packed_keys(text))
    return set(keys[keys & terms.KIND_BITS == terms.STEM].tolist())
