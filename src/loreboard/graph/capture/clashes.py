"""Tell from their wording whether two statements cannot both hold. When in doubt, they do not clash."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import product

from loreboard.graph.capture.claims import Claim, Term, claim_of, stems_of
from loreboard.graph.capture.wording import sentences

_SENTENCES_READ = 3
_CHARS_READ = 300
_MAX_CHOICE_TERMS = 3
# A later sentence leans on the first for its subject, so it must share more to be about the same thing.
_MIN_LATER_TERMS = 2
_PRONOUN = re.compile(r"(?:it|they|this|that|these|those)\b", re.IGNORECASE)
# Verbs whose object, or whose "in", "on" or "with", has room for one answer.
_PLACING = stems_of("store live host run write deploy go send route save serve hold persist default")
_MAKING = stems_of("format hash encrypt encode serialize serialise sign build manage license indent compress name")
_OWNING = stems_of("own maintain lead")
_REQUIRING = stems_of("require target")
_ALTERNATIVES = [stems_of(pair) for pair in ("tabs spaces", "rebase merge", "light dark", "single double")]
_CHOICE_ROLES = frozenset("in on to with as by via through under".split())
_NUMBER = re.compile(r"[\d.]+")


def clash(new_text: str, old_texts: Iterable[str]) -> str:
    """Return how a statement goes against any of an older node's wordings, or "" if it does not."""
    for old_text in old_texts:
        mine, theirs = _claims(new_text), _claims(old_text)
        for new, old in product(mine, theirs):
            reason = "" if new in theirs or old in mine else _clash(new, old)
            if reason:
                return reason
    return ""


def subject_of(text: str) -> str:
    """Return the words that a clashing statement would share with a text: not its amounts, names or negations."""
    return " ".join(term.word for claim in _claims(text) for term in claim.terms if not term.is_name)


@lru_cache(maxsize=256)
def _claims(text: str) -> Sequence[Claim]:
    found = []
    for place, sentence in enumerate(sentences(text[: _SENTENCES_READ * _CHARS_READ])[:_SENTENCES_READ]):
        if not (sentence.endswith("?") or (place and _PRONOUN.match(sentence))):
            claim = claim_of(sentence if len(sentence) <= _CHARS_READ else sentence[:_CHARS_READ].rpartition(" ")[0])
            found += [claim] if len(claim.terms) >= (_MIN_LATER_TERMS if place else 1) else []
    return found


def _clash(new: Claim, old: Claim) -> str:
    if new.is_denied != old.is_denied:
        denial, statement = (new, old) if new.is_denied else (old, new)
        return "the opposite" if _denies(denial, statement) else ""
    if new.is_addition:
        return ""
    if _has_other_amount(new, old):
        return "another amount or time"
    if not new.is_denied and (_rejects(new, old) or _rejects(old, new) or _has_other_choice(new, old)):
        return "another choice"
    return "the other way round" if new.stems == old.stems and _is_swapped(new, old) else ""


def _denies(denial: Claim, statement: Claim) -> bool:
    """Return whether a denial covers a statement. A narrower denial is an exception, and both hold."""
    if not (denial.stems <= statement.stems and set(denial.amounts) <= set(statement.amounts)):
        return False
    if _is_swapped(denial, statement):
        return False
    if denial.stems and all(term.is_name and term.role == "use" for term in denial.terms):
        return True
    return denial.stems == statement.stems or len(denial.stems) >= max(2, len(statement.stems) / 2)


def _has_other_amount(new: Claim, old: Claim) -> bool:
    mine, theirs = set(new.amounts) - set(old.amounts), set(old.amounts) - set(new.amounts)
    dimensions = {one.dimension for one in mine} & {one.dimension for one in theirs}
    # A ban on Fridays leaves room for a ban on Sundays.
    if not (dimensions - {"weekday"} if new.is_denied else dimensions):
        return False
    # The new statement may leave out a trailing detail. If it adds one, it is about a special case.
    left_out = [term for term in old.terms if term.stem not in new.stems]
    return new.stems <= old.stems and len(left_out) < len(new.stems) and all(term.role == "of" for term in left_out)


def _rejects(one: Claim, other: Claim) -> bool:
    """Return whether one turns down what the other chose, for the same purpose."""
    chosen = other.stems & one.rejected - one.stems
    purpose = other.stems - chosen - _PLACING
    return bool(chosen) and purpose <= one.stems


def _has_other_choice(new: Claim, old: Claim) -> bool:
    """Return whether the two fill one slot differently, and say the same otherwise."""
    mine = [term for term in new.terms if term.stem not in old.stems and term.stem not in _PLACING]
    theirs = [term for term in old.terms if term.stem not in new.stems and term.stem not in _PLACING]
    if not (mine and theirs) or set(new.amounts) != set(old.amounts):
        return False
    # "Mongo" and "MongoDB" are one thing.
    if any(_is_short_for(a.stem, b.stem) or _is_short_for(b.stem, a.stem) for a in mine for b in theirs):
        return False
    shared = new.stems & old.stems
    if shared & _OWNING and len(mine) == len(theirs) == 1 and (mine[0], theirs[0]) == (new.terms[0], old.terms[0]):
        return new.terms[1].stem in _OWNING and new.terms[1].role != "is"
    if not shared:
        return _is_alternative(mine, theirs)
    if not (_fills_slot(new, mine) and _fills_slot(old, theirs)):
        return _is_alternative(mine, theirs)
    are_names = [any(term.is_name for term in side) for side in (mine, theirs)]
    if shared & (_PLACING | _MAKING) and mine[0].role == theirs[0].role:
        return all(are_names) or not any(are_names) or mine[0].role == "in"
    # Names typed in lower case, as in "use redis for sessions".
    has_purpose = mine[0].role == theirs[0].role == "use" and new.terms[-1].role == old.terms[-1].role == "for"
    return all(are_names) or (has_purpose and len(mine) == len(theirs) == 1) or _is_alternative(mine, theirs)


def _is_short_for(short: str, long: str) -> bool:
    return len(short) > 3 and short.isalpha() and long.startswith(short)


def _fills_slot(claim: Claim, choice: list[Term]) -> bool:
    role = choice[0].role
    if len(choice) > _MAX_CHOICE_TERMS or any(term.role != role for term in choice):
        return False
    if role in _CHOICE_ROLES:
        return bool(claim.stems & (_PLACING | _MAKING | _OWNING))
    if role == "is":
        return choice[-1] == claim.terms[-1] and all(term in choice for term in claim.terms if term.role == "is")
    # A version that ends the sentence, as in "needs Python 3.12".
    is_version = choice == claim.terms[-1:] and _NUMBER.fullmatch(choice[0].stem) and role == ""
    return role == "use" or bool(is_version and claim.stems & _REQUIRING)


def _is_alternative(mine: list[Term], theirs: list[Term]) -> bool:
    """Return whether each is one of a well-known set of options, and neither is the sentence's scope."""
    pair = {term.stem for term in (*mine, *theirs)}
    return pair in _ALTERNATIVES and not any(term.is_subject for term in (*mine, *theirs))


def _is_swapped(new: Claim, old: Claim) -> bool:
    """Return whether the phrases on the two sides of one word have changed places, as in "A calls B"."""
    mine, theirs = [term.stem for term in new.terms], [term.stem for term in old.terms]
    while mine and theirs and mine[-1] == theirs[-1]:
        mine, theirs = mine[:-1], theirs[:-1]
    if "befor" in mine and "befor" in theirs:
        return mine[0] in theirs[theirs.index("befor") + 1 :]
    # A passive or a preposition moves words without changing the meaning.
    if any(term.role for term in (*new.terms[: len(mine)], *old.terms[: len(mine)])):
        return False
    return any(theirs == [*mine[at + 1 :], mine[at], *mine[:at]] for at in range(1, len(mine) - 1))
