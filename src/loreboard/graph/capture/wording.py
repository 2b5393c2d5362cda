"""Make titles and ids from a text's own words, and compare two wordings."""

import re
import unicodedata
from difflib import SequenceMatcher

from loreboard.model.header import clip, printable

TITLE_CHARS = 80
_SLUG_WORDS = 6
_SLUG_CHARS = 48
_MIN_TITLE_CHARS = 20
_COMPARED_WORDS = 120

_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<=[.!?])\s+|(?<=[。！？])|\n\s*(?:\n|[-*] )")
_REASON = re.compile(r",? (?:because|so that|due to) |, (?:since|as|so|which|mainly) |; | [-–—] |，因为")
_LEAD_IN = re.compile(
    r"(?:(?:we|i)(?:'ve| have)? (?:decided|agreed) (?:to|that)|(?:(?:we|i) )?(?:still |also )?needs? to"
    r"|(?:remember|don't forget) to|someone (?:should|needs to)|please|note that) ",
    re.IGNORECASE,
)
_SLUG_FILLER = frozenset(
    "a an the we i our my it its is are was were be been to of for in on at by as and that this with will "
    "have has had there s ve re ll".split()
)
# Signs, operators and inner punctuation are words too: `< 10` is not `> 10`, nor -18 18.
_TOKEN = re.compile(r"-{0,2}\w+(?:['.,]\w+)*|[^\w\s`\"“”]")
_SPELLED_OUT = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not"}
_SPELLED_OUT |= {"'ll": " will", "'re": " are", "'ve": " have"}
_CONTRACTION = re.compile(rf"(?:{'|'.join(_SPELLED_OUT)})\b", re.IGNORECASE)
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS)}


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := printable(part).lstrip("#>*- "))]


def title_of(sentence: str) -> str:
    """Return the claim of a sentence, without its lead-in or its reason."""
    if lead_in := _LEAD_IN.match(sentence):
        sentence = sentence[lead_in.end() :]
    reason = _REASON.search(sentence, _MIN_TITLE_CHARS)
    if reason and not sentence.endswith("?"):
        sentence = sentence[: reason.start()]
    title = sentence.rstrip(".。 ") or sentence
    if len(title) > TITLE_CHARS:
        words = title[:TITLE_CHARS].rpartition(" ")[0].rstrip(",;:")
        title = f"{words}…" if len(words) > _MIN_TITLE_CHARS else clip(title, TITLE_CHARS)
    # An identifier keeps its case.
    return title[0].upper() + title[1:] if re.match(r"[a-z']+ ", title) else title


def slug_of(title: str) -> str:
    """Return the first significant words as part of an id, or "" if none is in Latin letters."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spelled_out(title).casefold()))
    words = [word for word in re.findall(r"[a-z0-9]+", plain) if word not in _SLUG_FILLER]
    return "-".join(words[:_SLUG_WORDS])[:_SLUG_CHARS].rstrip("-")


def statement(text: str) -> list[str]:
    """Return a text's words, normalised only in ways that cannot change its meaning."""
    tokens = _TOKEN.findall(spelled_out(unicodedata.normalize("NFC", text)).rstrip(".!。！ \n"))
    # MB is not Mb, nor -R -r, so only a word's first letter loses its case.
    words = (token[0].lower() + token[1:] for token in tokens)
    return [_DIGITS.get(word, word) for word in words if word != "the"]


def difference(new_text: str, old_text: str) -> str:
    """Describe how two texts differ, or return "" if that takes more than a few words."""
    mine, other = statement(new_text), statement(old_text)
    if max(len(mine), len(other)) > _COMPARED_WORDS:
        return ""
    edits = [edit for edit in SequenceMatcher(None, mine, other).get_opcodes() if edit[0] != "equal"]
    pairs = [(" ".join(mine[a:b]), " ".join(other[c:d])) for _, a, b, c, d in edits]
    told = ", ".join(
        f"“{new}” for “{old}”" if new and old else f"with “{new}”" if new else f"without “{old}”" for new, old in pairs
    )
    return told if len(pairs) <= 2 and len(told) <= 100 else ""


def spelled_out(text: str) -> str:
    return _CONTRACTION.sub(lambda found: _SPELLED_OUT.get(found[0].lower(), found[0]), text.replace("’", "'"))
