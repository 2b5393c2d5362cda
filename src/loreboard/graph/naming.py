"""Make a new node's id from its title, in any script."""

import unicodedata
from collections.abc import Iterator
from datetime import date
from hashlib import sha256
from itertools import count

from loreboard import limits
from loreboard.graph.capture.wording import slug_of
from loreboard.graph.graph import Graph

# Letters that do not decompose into a to z. Scripts without an entry have no spelling letter by letter.
_SPELLINGS = """
    æ:ae œ:oe ø:o ł:l đ:d ð:d þ:th ħ:h ı:i ə:e
    α:a β:v γ:g δ:d ε:e ζ:z η:i θ:th ι:i κ:k λ:l μ:m ν:n ξ:x ο:o π:p ρ:r σ:s τ:t υ:y φ:f χ:ch ψ:ps ω:o
    а:a б:b в:v г:g д:d е:e ж:zh з:z и:i й:y к:k л:l м:m н:n о:o п:p р:r с:s т:t у:u ф:f х:kh ц:ts ч:ch ш:sh
    щ:shch ъ: ы:y ь: э:e ю:yu я:ya є:ye і:i ґ:g ђ:dj ј:j љ:lj њ:nj ћ:c џ:dz ѕ:dz
"""
_IN_LATIN = {ord(pair[0]): pair[2:] for pair in _SPELLINGS.split()}


def romanized(text: str) -> str:
    """Return the text in lower case, with its Greek, Cyrillic and other Latin letters spelled in a to z."""
    # A letter is looked up whole, and then without its accents.
    return unicodedata.normalize("NFKD", text.casefold().translate(_IN_LATIN)).translate(_IN_LATIN)


def candidate_ids(prefix: str, title: str, text: str, today: date) -> Iterator[str]:
    """Yield ids without end, the plainest first. A title that gives no word gets the date and a hash of `text`."""
    slug, mark = slug_of(romanized(title)), sha256(text.encode()).hexdigest()[:6]
    stem = f"{prefix}{slug or today.isoformat()}"[: limits.ID_CHARS - 12].rstrip("-")
    if slug:
        yield stem
    yield f"{stem}-{mark}"
    yield from (f"{stem}-{mark}-{number}" for number in count(2))


def is_free(graph: Graph, node_id: str) -> bool:
    """Return whether an id is unused. If edges point at it, a new node would start out superseded or resolved."""
    return not (graph.is_taken(node_id) or graph.inbound(node_id))
