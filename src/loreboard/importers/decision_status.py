"""Work out whether a decision is in force, from the words that people use for its status."""

import re
from collections.abc import Iterable
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from loreboard import limits
from loreboard.importers.document import DATE, date_in
from loreboard.importers.frontmatter import label
from loreboard.importers.markdown import plain
from loreboard.model.header import clip

STATUS_CHARS = 200


class Stage(IntEnum):
    """The stages of a decision's life, in order."""

    UNSTATED = 0
    UNKNOWN = 1
    PROPOSED = 2
    ON_HOLD = 3
    ACCEPTED = 4
    REJECTED = 5
    DEPRECATED = 6
    SUPERSEDED = 7


SUPERSEDE = r"super[sc]ee?de"
_WORDS = {
    Stage.PROPOSED: "proposed|proposal|draft|pending|open|wip|rfc|(?:in |under )?(?:review|discussion|consideration)"
    "|in progress|deferred|exploring|vorgeschlagen|entwurf|proposée?|propuest[oa]|propost[oa]"
    "|предложено|提案中?|提议|제안됨?",
    Stage.ON_HOLD: "on hold|postponed",
    Stage.ACCEPTED: "accepted|approved|adopted|active|decided|agreed|implemented|final|done|completed?|amended"
    "|released|ready for release|recommended|published|committed|provisional|extended|implementable"
    "|deployed|shipped|living|in (?:force|effect|use)|to be implemented"
    "|implementing|merged|delivered|revised|augmented|(?:partially|partly) (?:accepted|implemented|realized)"
    "|akzeptiert|angenommen|acceptée?|aceptad[oa]|aceit[oa]|принято?|承認(?:済み?)?|採用|已?接受|已?采纳|승인됨?",
    Stage.REJECTED: "rejected|declined?|withdrawn|abandoned|cancell?ed|dropped|discarded"
    "|not (?:accepted|adopted|approved)|abgelehnt|rejetée?|rechazad[oa]|rejeitad[oa]|отклонено|却下|已?拒绝|거부됨?",
    Stage.DEPRECATED: "depreci?ated|obsoleted?|retired|outdated|archived|reverted|revoked|dead|discontinued|moot"
    "|inactive|reversed|overturned|overruled|rescinded|invalidated"
    "|no longer (?:relevant|valid|applicable|applies|in use|used)"
    "|veraltet|dépréciée?|obsolète|obsolet[oa]|descontinuad[oa]|устарело|非推奨|廃止|已?废弃|폐기됨?",
    Stage.SUPERSEDED: f"{SUPERSEDE}d|replaced|ersetzt|remplacée?|reemplazad[oa]|substituíd[oa]|заменено|已?取代|대체됨",
}
_FILLER = (
    r"(?:this (?:rfc|proposal|record) )?+(?:(?:status|this|adr|decision|is|was|has|been|now|later|since|x|\d+) ){0,6}"
)
_STAGES = {stage: re.compile(rf"{_FILLER}(?:{words})(?: (.*))?") for stage, words in _WORDS.items()}
_QUALIFIER = re.compile(r"(?:by|on|in|at|as|since|with|see|\d+)\b")
_CLAUSE = re.compile(r"[,;(.:—–]| - ")
# Struck out, unticked, earlier stages, or a template's choices after the one that was made.
_FORMER = re.compile(
    r"~~[^~]*~~|\[ \][^\[]*|^[\w ]{1,20}(?:(?:→|->|=>)[\w ]{1,20})*(?:→|->|=>)|\((?:was|previously|formerly)\b.*"
    r"|(?<=\w )[\[({](?:\w{1,12} ?[,|/] ?){3}[^\])}]{0,99}[\])}]$"
)
_CHOICES = re.compile(r"[|/]")
# No other record is named before it, since that would be the one that was changed.
_CHANGED = re.compile(
    rf"(?:(?!adr\W?\d|\]\(|\bnot\b|\b(?:be|if|when)\b).)*?\b(?:{SUPERSEDE}d|amended|narrowed|reversed)"
    r"(?:[ -]+in[ -]part| +\(?\d|(?:[ -]+by\b| *:)(?!\W*(?:none|n/a|-\s|—))[^.;|]{0,40}\d)"
    rf"|.*\d\S* {SUPERSEDE}s this\b|(?:(?!adr\W?\d|\]\().)*\b(?:later|since) (?:been )?(?:replaced|reversed|removed)\b",
    re.IGNORECASE,
)
PARTLY = re.compile(
    r"\b(?:partial(?:ly)?|partly|in[ -]part|parts? of|(?:clause|section|part|portion)s? only)\b", re.IGNORECASE
)
_REFUSAL = re.compile(
    r"\b(?:(?:do|will|decided) not|won['’]t|not to|keep|stay|stick|retain|reject\w*)\b", re.IGNORECASE
)
_ENDED = re.compile(f"{SUPERSEDE}d|replaced|deprecated", re.IGNORECASE)
# A longer clause is prose, and what follows it may be said of anything.
_CLAUSE_WORDS = 8
# A line about another record, or a template's "Superseded by:" with no record to name.
_NO_STATUS = re.compile(r"(?:adr|rfc)[- ]?\d|0\d{2,3}\b|\w+ by(?::\W*$|\W+(?:none|nothing|n/a)\b)", re.IGNORECASE)
# Said outside the status: "This RFC was withdrawn" or "Superseded by: ADR-7".
_NOTICE = re.compile(
    r"\W*(?:(?:(?:please )?note(?: that)?|update|warning|important)\W+)?(?P<notice>"
    r"this (?:adr|rfc|decision|record) (?:is|was|has been) (?:now )?"
    rf"(?:{SUPERSEDE}d|replaced|deprecated|obsolete|withdrawn|rejected|retired|overruled|reversed|reverted)"
    r"(?:[.,:;!]|$| (?:by|in|on|as)\b).*"
    rf"|(?:{SUPERSEDE}d|replaced|obsoleted) by:? (?!no|n/a|the )(?=[\w#])[^(—]{{0,30}}\d.*)",
    re.IGNORECASE,
)


class DecisionStatus(NamedTuple):
    stage: Stage = Stage.UNSTATED
    # The status as the file words it.
    written: str = ""

    @property
    def status(self) -> str:
        """The nearest status that a decision allows."""
        if self.stage >= Stage.DEPRECATED:
            return "superseded"
        return {Stage.ACCEPTED: "active", Stage.REJECTED: "rejected"}.get(self.stage, "")

    @property
    def took_effect(self) -> bool:
        return self.stage not in (Stage.UNKNOWN, Stage.PROPOSED, Stage.ON_HOLD, Stage.REJECTED)

    def titled(self, title: str) -> str:
        """Return the title with "(proposed)" or "(on hold)" added. No node status says those, and lists show titles."""
        return title + {Stage.PROPOSED: " (proposed)", Stage.ON_HOLD: " (on hold)"}.get(self.stage, "")

    def qualify(self, summary: str, *, is_amended: bool = False) -> str:
        """Prefix the summary, which is what an agent is shown, with a warning if the decision is not in force."""
        warning = {
            Stage.UNKNOWN: f'Status "{clip(self.written, 40)}", may not be in force: ',
            Stage.PROPOSED: "Proposed, not decided: ",
            Stage.ON_HOLD: "On hold, not in force: ",
            # After a bare "Rejected:", a text that refuses the proposal would read as what was refused.
            Stage.REJECTED: "Rejected proposal; the record says: " if _REFUSAL.search(summary[:160]) else "Rejected: ",
            Stage.DEPRECATED: "Deprecated: ",
            # A digest names the record that replaced it.
            Stage.SUPERSEDED: "",
        }
        return clip(warning.get(self.stage, "May be partly outdated: " * is_amended) + summary, limits.SUMMARY_CHARS)


def tell_of_change(statements: Iterable[str]) -> bool:
    """Return whether a record's head or status says that a later record changed a part of it."""
    return any(_CHANGED.match(re.sub(r"~~[^~]*~~|[*_]", " ", line[:400])) for line in statements)


def decision_status_of(lines: Iterable[str]) -> DecisionStatus:
    """Parse status lines. Of several take the latest, if all are dated, and else the furthest along."""
    found: list[DecisionStatus] = []
    for line in lines:
        written = clip(plain(_FORMER.sub("", line)), STATUS_CHARS).strip("| ")
        if written and not (found and _NO_STATUS.match(written)):
            found.append(DecisionStatus(_stage(written, is_first=not found), written))
    known = [decision_status for decision_status in found if decision_status.stage > Stage.UNKNOWN]
    if known and all(date_in(decision_status.written) for decision_status in known):
        return max(known, key=lambda decision_status: (date_in(decision_status.written), decision_status.stage))
    return max(found, key=lambda decision_status: _precedence(decision_status.stage), default=DecisionStatus())


def notices_in(lines: Iterable[str]) -> list[str]:
    """Return the lines, or their ends, which say that the whole record has ended."""
    found = (_NOTICE.match(plain(line)) for line in lines)
    return [notice["notice"] for notice in found if notice]


def _stage(written: str, *, is_first: bool) -> Stage:
    # An emoji's name, such as `:accepted:`, counts only if it is all there is.
    text = DATE.sub("", re.sub(r":\w+:", "", written) or written)
    if sum(_opening(choice, True) > Stage.UNKNOWN for choice in _CHOICES.split(text)) > 2:
        return Stage.UNKNOWN  # A template's list of choices.
    clauses = [clause for clause in _CLAUSE.split(text) if label(clause) not in ("", "status")] or [""]
    stage = _opening(clauses[0], is_first)
    if PARTLY.search(next(filter(_ENDED.search, text.split(". ")), "")):
        # The rest keeps the status that it had.
        if Stage.UNKNOWN < stage < Stage.DEPRECATED:
            return stage
        return Stage.ACCEPTED if is_first else Stage.UNKNOWN
    # "Accepted, deprecated in May" has ended, while "Proposed; accepted once tested" has not begun.
    for before, clause in pairwise(clauses):
        if len(before.split()) > _CLAUSE_WORDS or _NO_STATUS.match(before.strip()):
            break
        if _opening(clause, False) >= Stage.DEPRECATED:
            stage = max(stage, _opening(clause, False), key=_precedence)
    return stage


def _precedence(stage: Stage) -> tuple[bool, Stage]:
    """A rejected record never held, even if it names what replaced it."""
    return stage == Stage.REJECTED, stage


def _opening(clause: str, any_ending: bool) -> Stage:
    """Return the stage that a clause opens with. Unless `any_ending`, skip prose like "Rejected options are..."."""
    for stage, pattern in _STAGES.items():
        if (match := pattern.fullmatch(label(clause))) and (any_ending or _QUALIFIER.match(match[1] or "by")):
            return stage
    return Stage.UNKNOWN
