"""Reduce an English sentence to what it claims: its terms, its amounts, and whether it denies them."""

import re
from functools import lru_cache
from typing import NamedTuple

from loreboard.graph.capture.cues import LABELS
from loreboard.graph.capture.quantities import QUANTITY, Quantity, read_quantity, with_digits
from loreboard.graph.capture.wording import spelled_out


class Term(NamedTuple):
    stem: str
    word: str
    # The preposition, "is" or "use" that introduces its phrase, or "" in the subject.
    role: str
    # It is capitalised or spelled like an identifier.
    is_name: bool

    @property
    def is_subject(self) -> bool:
        return self.role in _SUBJECT_ROLES


class Claim(NamedTuple):
    terms: list[Term]
    amounts: list[Quantity]
    is_denied: bool
    # The stems of what it turns down, as in "instead of Redis".
    rejected: frozenset[str]
    # It adds to what was said before, as with "also".
    is_addition: bool
    # Those of its terms.
    stems: frozenset[str]


_IRREGULAR = {"kept": "keep", "held": "hold", "sent": "send", "ran": "run", "built": "build", "written": "write"}
_IRREGULAR |= {"chose": "choose", "chosen": "choose", "went": "go", "goes": "go", "shown": "show", "hidden": "hide"}
_IRREGULAR |= {"k8s": "kubernetes", "js": "javascript", "ts": "typescript", "golang": "go", "paid": "pay"}


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    word = _IRREGULAR.get(word, word)
    word = re.sub(r"(?<=\w\w)ie[sd]$", "y", word)
    word = re.sub(r"(?<=\w\w[^su])s$", "", word)
    word = re.sub(r"(?<=\w\w)(?:ing|(?<!e)ed|e)$", "", word)
    return re.sub(r"([a-z])\1$", r"\1", word)


def stems_of(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


_PREPOSITIONS = frozenset("in on at to with as by via through under for of from into per over above below".split())
_SUBJECT_ROLES = ("", "for", "of", "from")
_COPULAS = frozenset("is are was were be been am".split())
_FILLER = frozenset(
    "a an the we i our my us you it its their they this that these those there do does did will would shall should "
    "must can may has have had now still always just only all any each every and or but so then again currently please "
    "instead anymore longer".split()
)
_NEGATIONS = frozenset("not no never without none nobody nothing neither against".split())
_ADDITIONS = frozenset("also too additionally another".split())
_CHOOSING = stems_of("use choose pick adopt prefer select standardise standardize")
# Verbs that frame a claim and add nothing to it.
_LIGHT = stems_of("decide agree keep set change raise lower increase reduce bump switch move turn make get stay")
# Each line is one meaning, then its opposite. With no first half, the words merely deny.
_OPPOSITE_VERBS = """
    / stop drop remove avoid skip abandon discontinue cease
    enable activate / disable deactivate off
    allow permit accept / forbid forbidden ban prohibit disallow deny reject refuse block
    require mandatory need compulsory / optional unnecessary
    include / exclude omit
    show visible / hide invisible
    before / after
"""
_OPPOSITE_QUALITIES = """
    public / private
    internal / external
    open / closed
    newest latest / oldest earliest
    ascending / descending
    synchronous synchronously sync / asynchronous asynchronously async
    automatic automatically / manual manually
    true / false
    safe / unsafe dangerous
    fast faster / slow slower
    strict / lenient
    eager eagerly / lazy lazily
    stateful / stateless
    uppercase / lowercase
    mutable / immutable
    sensitive / insensitive
    valid / invalid
    compatible / incompatible
    secure / insecure
"""
_MEANINGS = {
    stem(word): (stem(same.split()[0]) if same.strip() else "", side is opposite)
    for same, opposite in (line.split("/") for line in (_OPPOSITE_VERBS + _OPPOSITE_QUALITIES).splitlines() if line)
    for side in (same, opposite)
    for word in side.split()
}
_QUALITIES = stems_of(_OPPOSITE_QUALITIES)
# "on" means "enabled" where no noun follows it.
_SWITCHED_ON = re.compile(r"\bon(?= (?:by|in|for|at|during)\b|\W*$)|(?<=\bturn )on\b|(?<=\bturned )on\b")
# Any other word before a colon is part of the claim, as in "Staging: …".
_LABELS = sorted({*LABELS, "decision", "norm", "note", "update", "correction"})
_LABEL = re.compile(rf"^\W*(?:{'|'.join(map(re.escape, _LABELS))})\**:\**\s", re.IGNORECASE)
_ASIDE = re.compile(
    r",? (?:because|since|although|though|so that|due to) .*|, (?:as|so|which) .*|(?:;| [-–—]) .*"
    r"|\b(?:from now on|going forward|after all|any more|for now|as of today)\b",
    re.IGNORECASE,
)
_OPTION = r"((?:(?!(?:for|in|to|as|on|with|when)\b)[\w+#./-]++ ?){1,3})"
_REJECTED = re.compile(rf"(?:\binstead of|\brather than|\bin place of|, not) {_OPTION}")
_CHOSEN_OVER = re.compile(rf"(\b(?:chose|choose|pick|picked|prefer)\b.*?) over {_OPTION}", re.IGNORECASE)
_MOVED_FROM = re.compile(rf"(\b(?:switch|mov|migrat|chang|rais|lower|increas|reduc)\w*\b.*?) from {_OPTION}(?=to )")
_MOVED_TO = re.compile(r"(\b(?:switch|mov|migrat)(?:ed|ing)\b.*?) to\b", re.IGNORECASE)
_TOKEN = re.compile(rf"{QUANTITY.pattern}|(?P<word>(?u:\w+(?:[.+#/]\w+|-\w*\d\w*|-\w+(?=-\d))*[+#]*))", QUANTITY.flags)
# A bare number after one of these is a setting, as in "port 80". After another noun it is a name, as in "shard 2".
_SETTINGS = stems_of("port least most than size limit maximum minimum max min exceed")


def claim_of(sentence: str) -> Claim:
    text = with_digits(_ASIDE.sub("", _LABEL.sub("", spelled_out(sentence)))).replace("'s ", " ")
    rejected = [*_REJECTED.findall(text), *(found[1] for found in _CHOSEN_OVER.findall(text))]
    rejected += [found[1] for found in _MOVED_FROM.findall(text)]
    text = _MOVED_FROM.sub(r"\1 ", _CHOSEN_OVER.sub(r"\1 ", _REJECTED.sub(" ", text)))
    claim = _read(_SWITCHED_ON.sub("enabled", _MOVED_TO.sub(r"\1 use", text)))
    return claim._replace(rejected=frozenset(term.stem for option in rejected for term in _read(option).terms))


def _read(text: str) -> Claim:
    terms: list[Term] = []
    amounts: list[Quantity] = []
    role, denials = "", 0
    tokens = list(_TOKEN.finditer(text))
    words = [token[0].lower() for token in tokens]
    for place, (token, word) in enumerate(zip(tokens, words, strict=True)):
        root, following = stem(word), tokens[place + 1] if place + 1 < len(tokens) else None
        if not token["word"]:
            quantity = read_quantity(token)
            if quantity.dimension or _is_amount(words, place):
                amounts.append(quantity)
            else:
                terms.append(Term(quantity.value, word, role, True))
        elif word in _NEGATIONS:
            denials += 1
        elif word in _PREPOSITIONS or (word in ("after", "within") and following and not following["word"]):
            role = word
        elif word in _COPULAS:
            role = "is"
        elif root in _CHOOSING or word in ("uses", "used", "using"):
            role = "use"
        elif not (word in _FILLER or word in _ADDITIONS or root in _LIGHT):
            # "Private buckets" are another subject than "public buckets", and not their denial.
            names_subject = role in _SUBJECT_ROLES and root in _QUALITIES and following and _is_noun(following[0])
            meaning, is_opposite = (root, False) if names_subject else _meaning(word, root)
            denials += is_opposite
            is_name = not token[0][1:].islower() or not word.isalpha() or (place > 0 and token[0][0].isupper())
            terms += [Term(meaning, word, role, is_name)] if meaning else []
    stems = frozenset(term.stem for term in terms)
    return Claim(terms, amounts, denials % 2 == 1, frozenset(), not _ADDITIONS.isdisjoint(words), stems)


def _is_noun(word: str) -> bool:
    return not (word in _PREPOSITIONS or word in _FILLER or word in ("first", "last"))


def _meaning(word: str, root: str) -> tuple[str, bool]:
    """Return a word's stem, or its opposite's along with True."""
    if root in _MEANINGS:
        return _MEANINGS[root]
    if re.fullmatch(r"un(?!i|der)\w{3,}(?:ed|able)", word):
        return stem(word[2:]), True
    return root, False


def _is_amount(words: list[str], place: int) -> bool:
    """Return whether a bare number says how much, and not which one."""
    before, after = words[place - 1] if place else "", words[place + 1 : place + 3]
    if before in _COPULAS or before in _PREPOSITIONS or stem(before) in _SETTINGS:
        return True
    is_status_code = re.fullmatch(r"[1-5][0-2]\d", words[place]) and stems_of("response error status code") & {
        *map(stem, after)
    }
    follows_subject = place > 1 + (words[0] == "the") and not (after and after[0] in _COPULAS)
    counts = after and after[0] not in _PREPOSITIONS and (words[place] == "1" or any(w.endswith("s") for w in after))
    return bool(follows_subject and counts and not is_status_code)
