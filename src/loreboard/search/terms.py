"""Turns text into term keys: 64-bit hashes whose two lowest bits say what kind of term each is.

Hashing spares the index a vocabulary, which would outweigh its postings.
"""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b

import numpy as np
import Stemmer  # type: ignore[import-not-found]
from numpy.typing import NDArray

Keys = NDArray[np.uint64]

# A name is a term too particular to match by accident: `S3`, `src/db/pool.py`, a word in another script.
WORD, STEM, PAIR, NAME = range(4)
KIND_BITS = np.uint64(3)

_MAX_WORD_CHARS = 120
_MAX_CACHED_CHARS = 40

# Scripts written without spaces (or, in Korean, with particles attached) are indexed as letter pairs.
_UNSPACED = "\u0e00-\u0eff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
# `\w` leaves out the vowel signs of Indic scripts.
_LETTERS = r"[\w\u0900-\u0963\u0966-\u0dff]+"
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_TOKEN = re.compile(rf"{_LETTERS}(?:(?:[-./]|::){_LETTERS})*(?:\+\+|#(?!\w))?")
_PLAIN_WORD = re.compile(r"""[("'`*]*([A-Za-z][a-z]{0,40})[.,;:!?)"'`*]*""")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u00ad\u200b-\u200d]")
_HYPHENS = re.compile("[\u2010\u2011]")
_SEPARATORS = [re.compile(pattern) for pattern in ("/", r"\.|::", "[-_]")]
_CAMEL_HUMP = re.compile("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CODE_LIKE = re.compile(r"[_./:+#]|[a-z][A-Z]|[A-Za-z]-?\d")
# Punctuated like code, yet no name: `3.11`, `I/O`, `read/write`.
_EVERYDAY = re.compile(r"[\W\d_]+|[A-Za-z]+/[A-Za-z]+")
_CYRILLIC = re.compile("[а-я]")
# Hiragana alone is mostly grammar.
_NOT_LATIN = re.compile("[^\0-\u036f\u3041-\u309f]")

_ENGLISH, _RUSSIAN = Stemmer.Stemmer("english", 0), Stemmer.Stemmer("russian", 0)
_stemming = threading.Lock()


def digest(text: str) -> int:
    """Return a 64-bit hash that is the same in every process."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), "little")


def fold(text: str) -> str:
    """Drop accents and width variants. Case stays, because it marks the parts of an identifier."""
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", _HYPHENS.sub("-", bare))


def packed_keys(text: str) -> bytes:
    """Return the keys of the text's words, stems and names in reading order, eight bytes each."""
    return b"".join(
        [_cached_keys(chunk) if len(chunk) <= _MAX_CACHED_CHARS else _keys(chunk) for chunk in text.split()]
    )


def unpack(packed: bytes) -> Keys:
    return np.frombuffer(packed, "<u8")


def pair_keys(stems: Keys) -> Keys:
    """Return one key for each two neighbouring stems."""
    mixed = stems[:-1] * np.uint64(0x9E3779B97F4A7C15) + stems[1:]
    return mixed & ~KIND_BITS | np.uint64(PAIR)


def _keys(chunk: str) -> bytes:
    # Most chunks are one plain word, which none of the rules below would split.
    if plain := _PLAIN_WORD.fullmatch(chunk):
        return _word_keys(plain[1].lower())
    keys: list[bytes] = []
    for position, run in enumerate(_UNSPACED_RUN.split(fold(chunk))):
        if position % 2:
            keys += _unspaced_keys(run)
        else:
            for token in _TOKEN.findall(run):
                keys += _token_keys(token[:_MAX_WORD_CHARS].strip("_"))
    return b"".join(keys)


_cached_keys = lru_cache(maxsize=40_000)(_keys)


def _unspaced_keys(run: str) -> Iterator[bytes]:
    for start in range(max(len(run) - 1, 1)):
        yield _word_keys(run[start : start + 2])
    # One ideograph can be a whole word.
    yield from (_key(letter, WORD) for letter in run if "\u3400" <= letter <= "\u9fff")


def _token_keys(token: str) -> Iterator[bytes]:
    """Yield a token whole, then each level of its parts: path steps, dotted names, words."""
    folded = token.casefold()
    if not token or folded in STOP_WORDS:
        return
    if _CODE_LIKE.search(token):
        yield _key(folded, WORD if _EVERYDAY.fullmatch(token) else NAME)
    for separator in _SEPARATORS:
        if len(parts := separator.split(token)) > 1:
            for part in parts:
                yield from _token_keys(part)
            return
    yield _word_keys(folded)
    if len(humps := _CAMEL_HUMP.split(token)) > 1:
        yield from (_word_keys(hump.casefold()) for hump in humps)


@lru_cache(maxsize=20_000)
def _word_keys(word: str) -> bytes:
    if word in STOP_WORDS:
        return b""
    if word.isdigit():
        word = word.lstrip("0") or "0"
    with _stemming:
        stem = (_RUSSIAN if _CYRILLIC.match(word) else _ENGLISH).stemWord(word)
    keys = _key(word, WORD) + _key(stem, STEM)
    return keys + _key(stem, NAME) if len(word) > 1 and _NOT_LATIN.search(word) else keys


def _key(term: str, kind: int) -> bytes:
    return (digest(term) & ~3 | kind).to_bytes(8, "little")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Never indexed or searched for. Spelled as `terms.fold` leaves them.
STOP_WORDS = _words("""
    a about after again all also am an and any are aren as at be because been before being both but by
    can cannot could couldn d did didn do does doesn doing don each else for from had hadn has hasn have
    haven having he her here him his how i if in into is isn it its just let ll m may me might more most
    much must my no nor not now of off on onto or other our ours out over re s shall she should shouldn
    so some still such t than that the their them then there these they this those though to too up us
    ve very was wasn we were weren what when where whether which while who whom whose why will with won
    would wouldn yet you your yours e.g i.e etc
    ah hello hey hi hm hmm lgtm nope oh ok okay please pls sorry thank thanks thx yeah yep yes

    а бы был была были было в вот все вы да для до если есть еще же за и из или к как когда ли мне мы на
    не нет но о об он она они от по при про с со так то только ты у уже что чтобы это этот я
    пожалуиста спасибо

    我们 你们 他们 这个 那个 什么 怎么 可以 一下 一个 没有 谢谢 好的
    する して した しま ます です さい くだ ださ この その ない ある いる から こと あり りが がと とう
""")

# The small talk of working with an agent. A prompt made only of these asks about nothing.
FILLER_WORDS = _words("""
    actually afternoon agree ahead almost already amazing another answer anything anyway appreciate ask
    away back bad best better bit break call carry change check clear come day decide decided different
    earlier either english enough even evening ever everything explain fair far finish finished first
    fix forget get give go goes going got guess hang happen happened happy help hold idea instead job
    keep know last later leave left less like little long longer look looking looks lot love lunch made
    make makes matter maybe mean meant mind minute mistake moment morning move need never night nothing
    once one option pause pick plain point pretty probably put question quick quite ready really redo
    remember remind repeat rest revert run said same say sec second see seems sense ship short shorter
    show skip something soon sound sounds start step stuff summarise summarize take talk tell thing
    things think thought time today tomorrow took try two understand undo want wanted way well whatever
    work worked working works worries worry wrap けて 続け
""")

# Filler that is a whole reply, not a keyword, even when it stands alone.
REPLIES = _words("""
    agreed alright approved awesome brilliant bye cheers continue cool correct done exactly excellent
    fine good great next nice perfect proceed right stop sure wait wonderful wrong даваи дальше
    продолжаи хорошо 继续
""")
