"""List the passages of a decision record that might state its choice: sentences, lists, subheadings and outlines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, takewhile
from typing import Literal

from loreboard.importers import decision_cues as cues
from loreboard.importers.decision_options import with_option
from loreboard.importers.decision_sections import NO_BLOCK, Kind, Section, sections_of
from loreboard.importers.document import Document
from loreboard.importers.markdown import PLAIN_CHARS, Block, plain
from loreboard.importers.paragraphs import PARTS_READ, heading_text, is_withdrawn, paragraphs, parts, without_unticked
from loreboard.importers.sentences import joined, listed, split

Form = Literal["title", "stated", "sentence", "items", "subheading", "outline"]

_MAX_PASSAGES = 50
_ENOUGH = 4
_MAX_SECTIONS = 200
_SECTIONS_READ = 12
_BLOCKS_READ = 200
_SENTENCES_OF_A_BLOCK = 6
# How many sentences are read at the start of a section, and under each of its subheadings.
_SENTENCES_READ = {
    Kind.DECISION: (20, 4),
    Kind.PROPOSAL: (14, 3),
    Kind.SUMMARY: (8, 2),
    Kind.OPENING: (8, 2),
    Kind.DESIGN: (6, 2),
    Kind.OTHER: (4, 1),
}
# A subheading that closes a discussion.
_VERDICT = cues.any_of(r"(?:final )?(?:decision|verdict|conclusion)$")
# What comes before the choice in a one-sentence record: "In the context of A, facing B, we decided for C".
_PREAMBLE = cues.any_of(r"^in the context of (?![^,]*\bonly\b).*?\bwe(?= (?:decided|chose))")
# MADR's stock reason, and pointers into the record, which mean nothing outside it.
_EMPTY_REASON = cues.any_of(
    r",? because (?:it )?comes out \w+(?: \(see below\))?(?=\.?$)| \(see (?:below|above)\)",
    r", see (?:below|above|option \w)(?=\.?$)",
)


@dataclass(frozen=True)
class Passage:
    text: str
    form: Form
    section: Section
    block: Block = NO_BLOCK
    subheading: Block = NO_BLOCK
    # Its place in its paragraph.
    place: int = 0

    @cached_property
    def words(self) -> set[str]:
        return cues.topic_words(self.text)


def passages_of(document: Document, title: str) -> list[Passage]:
    """Return the title, the front matter's summary, and then the passages of the text in their order."""
    sections, front = sections_of(document)[:_MAX_SECTIONS], Section(Kind.FACTS, 0)
    reader = _Reader(document.text.split("\n"), sections, cues.topic_words(title))
    stated = Passage(joined(split(plain(document.value("decision", "summary", "description")))), "stated", front)
    found = [stated, *sorted(reader.likeliest(), key=lambda one: one.section.blocks[0].start)]
    kept = (one for one in found if not cues.says_nothing(one.text) and not cues.is_other_choice(one.text))
    return [Passage(title, "title", front), *kept]


def _slices(blocks: Sequence[Block]) -> Iterator[tuple[Block, int, int]]:
    """Yield each subheading with the slice of the blocks under it. The first part has none."""
    starts = [index for index, block in enumerate(blocks) if block.level]
    for start, end in pairwise([-1, *starts, len(blocks)]):
        yield NO_BLOCK if start < 0 else blocks[start], start + 1, end


def _from_verdict(blocks: list[Block]) -> list[Block]:
    """Leave out a discussion in subheadings, if one of them closes it."""
    verdicts = [index for index, block in enumerate(blocks[:-1]) if block.level and _VERDICT.match(block.text)]
    return blocks[verdicts[0] + 1 :] if len(verdicts) == 1 and blocks[0].level else blocks


@dataclass
class _Reader:
    lines: list[str]
    sections: list[Section]
    topic: set[str]

    def likeliest(self) -> list[Passage]:
        """Read the sections in order of promise. Once there is enough, only the Context may still announce a choice."""
        found: list[Passage] = []
        for rank, section in enumerate(sorted(self.sections, key=lambda section: section.kind)):
            stating = sum(one.section.kind <= Kind.PROPOSAL for one in found)
            if section.kind >= Kind.FACTS and (stating >= _ENOUGH or len(found) >= 2 * _ENOUGH):
                continue
            if section.is_context and stating >= _ENOUGH:
                announced = self._passages(section, is_likely=False)
                found += islice((one for one in announced if cues.chooses(one.text)), _ENOUGH)
            else:
                room = max(0, _MAX_PASSAGES - len(found))
                found += islice(self._passages(section, is_likely=rank < _SECTIONS_READ), room)
        return found

    def _passages(self, section: Section, *, is_likely: bool) -> Iterator[Passage]:
        """Yield the start of each part of a section, and any later sentence that may state a choice."""
        blocks = without_unticked(section.blocks[:_BLOCKS_READ])
        blocks = _from_verdict([block for block in blocks if not cues.is_metadata(block.text)])
        at_start, in_part = _SENTENCES_READ.get(section.kind, (0, 0)) if is_likely else (0, 0)
        for number, (subheading, start, end) in enumerate(_slices(blocks)):
            count = at_start if start <= 1 else in_part if number <= PARTS_READ else 0
            outline = parts(blocks[start - 1 :], self.lines) if number == 1 and count and not section.is_context else []
            if outline[1:]:
                yield Passage(listed("", outline), "outline", section, subheading)
            # Told without its heading, an item of "We will not" would say the opposite.
            if number and (is_withdrawn(blocks[start:end]) or cues.negates(subheading.text)):
                continue
            if number and count and len(subheading.text.split()) > 2:
                yield Passage(heading_text(subheading), "subheading", section, subheading, subheading)
            opening = list(islice(self._opening(section, blocks[start:], subheading), count if start < end else 0))
            yield from opening
            last = (opening[-1].block.start, opening[-1].place) if opening else (-1, 0)
            for index in range(start, end):
                if blocks[index].start >= last[0] and self._may_state(blocks[index].text, section):
                    later = self._announcements(section, blocks[index:], subheading)
                    yield from (one for one in later if (one.block.start, one.place) > last)

    def _opening(self, section: Section, blocks: list[Block], subheading: Block) -> Iterator[Passage]:
        """Yield the sentences up to the next subheading. A list that has no lead-in also comes as a whole."""
        listed_forms, lead_in, in_options = {""}, "", False
        for block, sentences in takewhile(lambda found: not found[0].level, paragraphs(blocks, self.lines)):
            if not block.depth:
                in_options = cues.lists_options(sentences[-1])
            elif in_options and not cues.may_announce(block.text):
                # Told on its own, an option that lost would read as part of the choice.
                continue
            form = "item" if block.is_item else "bold" if block.text.startswith("**") else ""
            if form not in listed_forms and section.kind <= Kind.DESIGN:
                listed_forms.add(form)
                items = parts(blocks[blocks.index(block) :], self.lines)
                if items[1:] and items[0][:30] not in lead_in:
                    yield Passage(listed("", items), "items", section, block, subheading)
            lead_in = " ".join(sentences)
            for place, sentence in enumerate(sentences[:_SENTENCES_OF_A_BLOCK]):
                yield self._sentence(sentence, section, block, subheading, place)

    def _announcements(self, section: Section, blocks: list[Block], subheading: Block) -> Iterator[Passage]:
        """Yield the sentences of the first block that may announce a choice. Among options, they must make one."""
        block, sentences = next(paragraphs(blocks, self.lines), (NO_BLOCK, []))
        for place, sentence in enumerate(sentences if block is blocks[0] else []):
            if self._may_state(sentence, section) and (section.kind < Kind.FACTS or cues.chooses(sentence)):
                yield self._sentence(sentence, section, block, subheading, place)

    def _may_state(self, text: str, section: Section) -> bool:
        """Return whether a text has a word of choosing, or prescribes something about the title's topic."""
        if cues.may_announce(text):
            return True
        is_read = section.kind < Kind.FACTS and cues.may_prescribe(text)
        return is_read and len(self.topic & cues.topic_words(text[:PLAIN_CHARS])) >= min(2, len(self.topic) or 1)

    def _sentence(self, text: str, section: Section, block: Block, subheading: Block, place: int) -> Passage:
        text = with_option(_EMPTY_REASON.sub("", _PREAMBLE.sub("We", text)), block, self.sections, self.lines)
        return Passage(text, "sentence", section, block, subheading, place)
