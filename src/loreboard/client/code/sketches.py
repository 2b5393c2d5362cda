"""Sketch a file in a few short hashes, from which a later version can tell how much of it is left.

A sketch samples the pairs of adjacent words, so layout, quotes and punctuation do not count, and nor do additions.
"""

import re
from heapq import nsmallest
from itertools import pairwise
from zlib import crc32

SKETCHED_CHARS = 400_000
_SAMPLES = 40
# So few bits that many texts share each hash, and a sketch gives no contents away.
_DIGITS = 5
# In a file with fewer pairs than this, any edit would look like a rewrite.
_FEWEST = 10
_KEPT_SHARE = 1 / 3
_WORD = re.compile(r"\w+")


def hashes(text: str) -> set[int]:
    words = [] if "\0" in text else _WORD.findall(text[:SKETCHED_CHARS].lower())
    return {crc32(f"{one} {other}".encode()) >> (32 - 4 * _DIGITS) for one, other in set(pairwise(words))}


def sketch_of(text: str) -> str:
    return "".join(f"{one:0{_DIGITS}x}" for one in nsmallest(_SAMPLES, hashes(text)))


def survives(sketch: str, now: set[int]) -> bool:
    """Return whether a file with these hashes is no rewrite of the one sketched."""
    samples = [int(sketch[at : at + _DIGITS], 16) for at in range(0, len(sketch), _DIGITS)]
    return len(samples) < _FEWEST or sum(one in now for one in samples) >= _KEPT_SHARE * len(samples)
