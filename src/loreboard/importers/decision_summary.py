"""Write a decision record's summary: the passage likeliest to state the choice, and then those that add the most."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from loreboard.importers import decision_cues as cues
from loreboard.importers.amendments import amendment_of
from loreboard.importers.decision_passages import Passage, passages_of
from loreboard.importers.decision_ranking import Features, chances, features, shape
from loreboard.importers.decision_sections import Kind
from loreboard.importers.document import Document
from loreboard.importers.sentences import MAX_CHARS, closed, has_room, joined

MAX_ADDITIONS = 3
# How many of the likeliest passages are weighed as an addition, besides the one that comes next.
_ADDITIONS_WEIGHED = 12
_MIN_NEW_WORDS = 0.3
_MIN_OWN_WORDS = 2
# Passages that start alike for so long are the same sentence, alone and in its list.
_SAME_CHARS = 40
_PAUSES = re.compile(r"[,;:]")
_AMENDMENT_CHARS = 120
_ANSWER_CHARS = 60
# Below this chance that the passages state the choice, a title that states it leads them.
_SURE = 0.7
# A longer title often names the choice, even without a verb.
_TOPIC_WORDS = 5


class Summary(NamedTuple):
    text: str
    states_choice: bool
    is_amended: bool


def decision_summary(document: Document, title: str) -> Summary:
    """Return the passages that state the choice. Without any, the title leads what the record does say."""
    passages = passages_of(document, title)
    picked = Picker(passages, features(document, passages)).pick()
    states_choice = any(_may_state_choice(passages[index]) for index in picked if index)
    if not states_choice:
        picked = [0, *(index for index in picked if index and _may_explain(passages[index], passages[0]))]
    texts, amendment = [passages[index].text for index in picked], amendment_of(document)
    if not amendment or amendment[:_SAME_CHARS] in joined(texts):
        return Summary(joined(texts), states_choice, bool(amendment))
    # The text above an amendment is usually left as it was, and may no longer hold.
    ending = f"Later amended: {joined([amendment], _AMENDMENT_CHARS)}"
    return Summary(f"{closed(joined(texts, MAX_CHARS - len(ending) - 2))} {ending}", states_choice, True)


def _may_state_choice(passage: Passage) -> bool:
    """Return whether a passage stands where a choice is stated, or else is worded like one."""
    return passage.form == "stated" or passage.section.kind < Kind.OTHER or bool(cues.wording_of(passage.text))


def _may_explain(passage: Passage, title: Passage) -> bool:
    """Return whether a passage says more of the title, and does not only set the scene."""
    return not passage.section.is_context or bool(passage.words & title.words)


@dataclass
class Picker:
    """Picks passages by their places in the list. Place 0 is the title, which in a ranking stands for taking none."""

    passages: Sequence[Passage]
    rows: Sequence[Features]

    @cached_property
    def _chances(self) -> list[float]:
        return chances("opening", self.rows)

    @cached_property
    def _ranked(self) -> list[int]:
        return sorted(range(len(self.passages)), key=lambda index: -self._chances[index])

    def pick(self) -> list[int]:
        picked = self.opening()
        if not picked:
            return []
        for _ in range(MAX_ADDITIONS):
            rows = self.additions(picked)
            section = self.passages[picked[0]].section
            near = {index: row for index, row in rows.items() if self.passages[index].section is section}
            if near and len(self._words(picked) - self.passages[0].words) < _MIN_OWN_WORDS:
                # So far the summary only repeats the title, so it must go on.
                rows = near
            _, added = max(zip(chances("addition", list(rows.values())), rows, strict=True))
            if not added:
                break
            picked = self.with_added(picked, added)
        picked = self._announcement_first(picked)
        picked = self._whole_section(picked) or picked
        return [0, *picked] if self._needs_title(picked) else picked

    def opening(self) -> list[int]:
        """Return the likeliest passage, after any sentence that it leans on or that it explains.

        An account of how things were gives way to a runner-up that is worded like a choice.
        """
        best = self._ranked[0]
        if best and cues.is_background(self.passages[best].text):
            best = next((at for at in self._ranked[1:3] if at and cues.wording_of(self.passages[at].text)), best)
        one, before = self.passages[best], self.passages[best - 1]
        # A bare answer, such as "PostgreSQL.", scores less than the reason that follows it.
        explains = one.place == 1 and one.section.kind == Kind.DECISION and len(before.text) <= _ANSWER_CHARS
        needs_before = one.place and before.block is one.block and (explains or cues.leans_back(one.text))
        return [best - 1, best] if needs_before else [best] if best else []

    def with_added(self, picked: list[int], added: int) -> list[int]:
        """Add a passage. A list takes the place of a sentence that is one of its items."""
        text = self.passages[added].text
        return [*(index for index in picked if "; " not in text or self._start(index) not in text), added]

    def additions(self, picked: list[int]) -> dict[int, Features]:
        """Describe what may come next in a summary. Place 0 ends it."""
        last, following, told = self.passages[picked[-1]], self._next(picked[-1]), self._words(picked)
        sureness = -math.log(1.01 - sum(self._chances[index] for index in picked))
        ending = {
            f"end after {len(picked)}": 1,
            "end, sure": sureness,
            "end, length": math.log1p(len(self._text(picked))),
            "end, other words": math.log1p(len(told - self.passages[0].words)),
        }
        rows: dict[int, Features] = {0: ending | {f"end after {name}": n for name, n in self.rows[picked[0]].items()}}
        for index in sorted({following, *self._ranked[:_ADDITIONS_WEIGHED]} - {0, *picked}):
            one, kept = self.passages[index], self.with_added(picked, index)[:-1]
            before, new = self._text(kept), len(one.words - told) / (len(one.words) or 1)
            is_aside = last.section.kind <= Kind.PROPOSAL and one.section.is_aside and not cues.chooses(one.text)
            is_told = new <= _MIN_NEW_WORDS or len(one.words) < _MIN_OWN_WORDS or self._start(index) in before
            dangles = index != following and (cues.leans_back(one.text) or (one.place and cues.refers_back(one.text)))
            misleads = cues.is_background(one.text) or (cues.describes_option(one.text) and not cues.chooses(one.text))
            if is_aside or is_told or dangles or misleads or not has_room(before, one.text):
                continue
            where = "later" if index > picked[-1] else "earlier"
            if index == following:
                where = "next sentence" if one.place else "next paragraph"
            elif one.section is last.section:
                where += " in the section"
            rows[index] = {
                **self.rows[index],
                "chance": math.log(self._chances[index] + 1e-4),
                "new words": new,
                "share cut": max(0, len(before) + len(one.text) - MAX_CHARS) / len(one.text),
                "replaces": kept != picked,
                where: 1,
                f"{where}, sure": sureness,
                f"{shape(one)} after {shape(last)}": 1,
            }
        return rows

    def _whole_section(self, picked: list[int]) -> list[int]:
        """Return all of a short Decision that opens with the choice. Nothing is then left out, or out of order."""
        section = self.passages[picked[0]].section
        own = [index for index, one in enumerate(self.passages) if one.section is section and one.form == "sentence"]
        whole = [index for at, index in enumerate(own) if not self._is_inside(index, own[:at])]
        is_short = sum(len(self.passages[index].text) + 1 for index in whole) <= MAX_CHARS
        is_plain = section.kind == Kind.DECISION and not any(block.level for block in section.blocks)
        return whole if is_short and is_plain and whole[:1] == picked[:1] and set(picked) <= set(whole) else []

    def _announcement_first(self, picked: list[int]) -> list[int]:
        """Put "We decided …" before an opening with no such wording, since a pushed line may have room for one."""
        announcing = [at for at in picked if cues.wording_of(self.passages[at].text) == cues.Wording.ANNOUNCES]
        first = announcing[0] if announcing else picked[0]
        if cues.wording_of(self.passages[picked[0]].text) or cues.leans_back(self.passages[first].text):
            return picked
        moved = [first, *(index for index in picked if index != first)]
        return moved if self.passages[picked[0]].text in self._text(moved) else picked

    def _needs_title(self, picked: list[int]) -> bool:
        """Return whether the title says what was decided, where the passages may only give a part or a reason."""
        title, texts = self.passages[0], [self.passages[index].text for index in picked]
        replies = [one.text for one in self.passages[picked[0] + 1 :][:2] if cues.leans_back(one.text)]
        if texts[0].startswith(title.text) or cues.refuses(title.text, texts + replies):
            return False
        is_unsure = sum(self._chances[index] for index in picked) < _SURE
        is_left_out = 2 * len(title.words & self._words(picked)) < len(title.words)
        if not cues.is_decided_in(title.text):
            is_long = len(title.text.split()) > _TOPIC_WORDS
            return is_unsure and (is_long or is_left_out) and has_room(title.text, texts[0])
        # Where the text announces something else, the title may be the idea that lost.
        wording = cues.wording_of(texts[0])
        is_other = wording == cues.Wording.ANNOUNCES and cues.names_choice(texts[0])
        return (is_unsure or (is_left_out and not is_other) or not wording) and has_room(title.text, texts[0])

    def _is_inside(self, index: int, earlier: list[int]) -> bool:
        """Return whether a passage is an item that a lead-in has already listed."""
        return _PAUSES.sub("", self._start(index)) in _PAUSES.sub("", self._text(earlier))

    def _next(self, index: int) -> int:
        """Return the place of the sentence that comes next under the same heading, or 0."""
        this = self.passages[index]
        for place, one in enumerate(self.passages[index + 1 : index + 3], index + 1):
            if one.form != "items" and one.section is this.section and one.subheading == this.subheading:
                return place
        return 0

    def _start(self, index: int) -> str:
        return self.passages[index].text[:_SAME_CHARS].rstrip(".")

    def _text(self, picked: list[int]) -> str:
        return joined(self.passages[index].text for index in picked)

    def _words(self, picked: list[int]) -> set[str]:
        return set().union(*(self.passages[index].words for index in picked))
