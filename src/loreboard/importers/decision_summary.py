"""Find the sentences of a decision record or RFC that state its choice.

Sections are tried in order of how likely they are to hold it. In each, the first few sentences are scored by their
wording, their place and the words that they share with the title.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise, takewhile
from typing import NamedTuple

from loreboard.importers import decision_cues as cues
from loreboard.importers.decision_sections import NO_BLOCK, Kind, Section, sections_of
from loreboard.importers.document import Document
from loreboard.importers.frontmatter import label
from loreboard.importers.markdown import Block, plain
from loreboard.importers.sentences import joined, listed, outline, paragraphs, split, subheadings

_PARAGRAPHS_READ = 8
_DISCUSSION_READ = 60
_SECTIONS_READ = 12
# How many sentences of reasons may come before the choice.
_REASONS_READ = 5
# The score of a section's first sentence that shows nothing either way, and the score that ends the search.
_PLAUSIBLE = 2
_SURE = 3.5
# A shorter summary goes on into the next paragraph.
_SHORT_CHARS = 160
# The less a heading promises, the more a sentence must show.
_MIN_SCORE = {Kind.DECISION: 0, Kind.PROPOSAL: 0, Kind.SUMMARY: 0, Kind.OPENING: 0, Kind.DESIGN: 2.5, Kind.OTHER: 3}


class Summary(NamedTuple):
    text: str
    states_choice: bool


def decision_summary(document: Document, title: str) -> Summary:
    """Return the sentence that states the choice and those that follow it. Without one, the title must serve."""
    sections = sections_of(document)
    reader = _Reader(document.text.split("\n"), sections, title, cues.topic_words(title))
    stated = joined(split(plain(document.value("decision", "summary", "description"))))
    score, text = _best_summary(reader, stated)
    is_essay = not stated and all(section.kind >= Kind.OPENING for section in sections)
    if is_essay and score < _PLAUSIBLE - 1 and cues.is_neutral(text) and (parts := reader.essay_outline(text)):
        return Summary(parts, False)
    sentences = split(text)
    if text and not text.startswith(title) and cues.needs_title(sentences, title, is_sure=score >= _SURE):
        led = joined([title, *sentences])
        # Agents see the title anyway, so it must not crowd out the text.
        text = led if led != title else text
    return Summary(text or title, bool(text))


def _best_summary(reader: "_Reader", stated: str) -> tuple[float, str]:
    """Return the best score in any section, and its summary. `stated` is the front matter's."""
    found = [(_PLAUSIBLE - 0.1, stated)] if stated else []
    for section in sorted(reader.sections, key=lambda section: section.kind)[:_SECTIONS_READ]:
        is_settled = any(score >= _PLAUSIBLE - 0.5 for score, _ in found)
        if section.kind > (Kind.DECISION if stated else Kind.SUMMARY if is_settled else Kind.OTHER):
            break
        score, summary = reader.best_in(section)
        # A summary section often opens with the problem.
        if is_settled and section.kind == Kind.SUMMARY and not cues.chooses(summary[:160]):
            continue
        if summary and score >= _MIN_SCORE[section.kind] + section.is_context / 2:
            if score >= _SURE and section.kind <= Kind.SUMMARY:
                return score, summary
            found.append((score - 0.7 * section.kind, summary))
    return max(found, key=lambda one: one[0], default=(0, ""))


def _trimmed(sentence: str) -> str:
    return cues.EMPTY_REASON.sub("", cues.PREAMBLE.sub("", sentence))


@dataclass
class _Reader:
    lines: list[str]
    sections: list[Section]
    title: str
    topic: set[str]

    def best_in(self, section: Section) -> tuple[float, str]:
        """Return the best score of a section's first sentences, and the summary that starts there.

        A decision that opens with a subheading has several parts, and their headings may say it best.
        """
        for index, block in enumerate(section.blocks[:-1]):
            if block.level and section.blocks[0].level and cues.VERDICT_HEADING.match(block.text):
                verdict = self._best_sentence(Section(section.kind, block.level, blocks=section.blocks[index + 1 :]))
                if verdict[0] >= _PLAUSIBLE:
                    return verdict
                break
        return self._best_sentence(section)

    def essay_outline(self, opening: str) -> str:
        """Return the title and what each section says, for a record that follows no template."""
        parts = [one for one in self.sections if one.kind == Kind.OTHER and one.heading.text and not one.is_context]
        parts = [one for one in parts if not cues.ASIDE_HEADING.match(label(one.heading.text))]
        if not parts or (self.sections[0].kind == Kind.OPENING and len(opening) > _SHORT_CHARS):
            return ""
        blocks = [block for one in parts for block in (one.heading._replace(level=1), *one.blocks)]
        return listed(f"{self.title.rstrip('.')}:", outline(blocks, self.lines))

    def _best_sentence(self, section: Section) -> tuple[float, str]:
        parts = subheadings(section.blocks) if section.kind <= Kind.PROPOSAL and section.blocks[0].level else []
        statements = [part for part in parts if cues.is_statement(part)]
        if statements and statements[0] == parts[0]:
            return _SURE - 0.1, listed("", statements)
        score, place, sentences = self._best_candidate(section)
        if sentences and cues.chooses(sentences[0]):
            return score, joined(sentences)
        if len(parts) == 1 and len(parts[0].split()) > 3 and sentences:
            # A heading that stands alone names the choice.
            return score, joined([parts[0], *sentences])
        if parts[1:] and (score < 3 or place):
            # An outline says more than a detail of one part does.
            return max(score, _PLAUSIBLE), listed(f"{self.title.rstrip('.')}:", outline(section.blocks, self.lines))
        return score, joined(sentences)

    def _best_candidate(self, section: Section) -> tuple[float, int, list[str]]:
        """Return the score and the place of a section's best sentence, and that sentence with those after it."""
        best: tuple[float, int, list[str]] = (-1, 0, [])
        may_be_reason = False
        for place, (bonus, sentences) in enumerate(self._candidates(section, _PARAGRAPHS_READ)):
            head_start = 0 if section.kind == Kind.OTHER else _PLAUSIBLE if place == 0 else -min(place / 8, 1.5)
            score = cues.score(sentences[0], self.topic) + bonus + head_start
            if place and self.topic.isdisjoint(cues.topic_words(sentences[0])):
                score -= 0.5
            # A discussion gives its reasons first, and then says outright what was chosen.
            follows_reasons = may_be_reason and place <= _REASONS_READ and score >= _PLAUSIBLE
            concludes = follows_reasons and cues.concludes(sentences[0], self.topic, is_bold=bonus > 0)
            # Any other later sentence must be clearly better than a plausible first.
            if concludes or (best[0] < _SURE and score > best[0] + (best[0] >= _PLAUSIBLE) / 2):
                best = max(score, best[0]), place, sentences
                may_be_reason = bonus <= 0 and section.kind <= Kind.PROPOSAL and cues.is_neutral(sentences[0])
            if best[0] >= _SURE and not may_be_reason:
                return best
        if section.kind == Kind.DECISION and (best[0] < _PLAUSIBLE or cues.names_options(section.blocks[0].text)):
            # A comparison of options may go on for long before its verdict.
            for place, (_, sentences) in enumerate(self._candidates(section, _DISCUSSION_READ)):
                if cues.concludes(sentences[0], set(), is_bold=False):
                    return _SURE, place, sentences
        return best

    def _candidates(self, section: Section, count: int) -> Iterator[tuple[float, list[str]]]:
        """Yield each sentence that says something, with those after it in its paragraph, and a bonus for its form."""
        blocks = [block for block in section.blocks[:200] if not cues.is_metadata(block.text)]
        is_stated = section.kind <= Kind.PROPOSAL
        read = islice(paragraphs(blocks, self.lines), count)
        for (block, written), (below, more) in pairwise(chain(read, [(NO_BLOCK, [])])):
            if block.level:
                continue
            named = (self._with_option(_trimmed(sentence), block) for sentence in written)
            sentences = [sentence for sentence in named if not cues.says_nothing(sentence)]
            is_bold = is_stated and bool(cues.BOLD_STATEMENT.match(block.text))
            following = self._next_items(block, blocks) if block.is_item and sentences else []
            if following and (is_bold or len(written) == 1):
                # The other points of a list say more than the reasons for its first.
                sentences, written = sentences[:1] + following, written[:1]
            elif not below.level and 0 < len(" ".join(sentences)) < _SHORT_CHARS:
                sentences += takewhile(self._adds, more)
            for index in range(min(len(sentences), len(written))):
                is_bold = is_bold and index == 0
                is_quoted = self.lines[block.start].startswith(">") and not is_bold
                yield (1 if is_bold else -1 if is_quoted else 0), sentences[index:]

    def _adds(self, sentence: str) -> bool:
        return not cues.says_nothing(sentence) and cues.score(sentence, self.topic) >= 0

    def _next_items(self, item: Block, blocks: list[Block]) -> list[str]:
        following = []
        for block in blocks[blocks.index(item) + 1 :][:5]:
            if block.depth > item.depth:
                continue
            if not block.is_item or block.depth != item.depth:
                break
            following += split(plain(block.text))[:1]
        return following

    def _with_option(self, sentence: str, block: Block) -> str:
        """Replace a bare "Option 2" or "the second" with that option's own text."""
        choice = re.split(r"because|\bsince\b", sentence)[0]
        found = cues.OPTION_REFERENCE.search(choice)
        # An option that is named after another, or in brackets, is usually one that lost.
        if not found or not cues.chooses(choice) or cues.BEFORE_OTHER_OPTION.search(choice[: found.start()]):
            return sentence
        name = found["name"] or str(cues.ORDINALS.index(found["ordinal"].lower()) + 1)
        text = cues.CHOSEN.sub("", next(iter(split(plain(self._option(name, block)).replace("**", ""))), ""))
        if not text or len(cues.topic_words(text) & cues.topic_words(choice)) > 1:
            return sentence
        return f'{sentence[: found.start()]}"{text.rstrip(".:")}"{sentence[found.end() :]}'

    def _option(self, name: str, block: Block) -> str:
        """Return the text of the option that has this number or letter, or else that place in a list."""
        number = rf"(option|alternative|approach|solution) #?{name}\b(?: \(\w+\))?|\(?{name}[*_]*[.):]"
        start = re.compile(rf"(?i)[*_\[]*(?:{number})[\s*_.:)\]—–-]*")
        near = [one for one in self.sections if one.kind == Kind.OPTIONS or block in one.blocks]
        for section in [*near, *self.sections]:
            for one, below in pairwise([*section.blocks, NO_BLOCK]):
                found = start.match(one.text)
                if found and one is not block and (found[1] or section in near):
                    # A bare label is followed by the option's text, or by its pros and cons, or by the next option.
                    is_described = not re.match(r"Good|Bad|Neutral|\W*(?i:option) \w\b", below.text)
                    if text := one.text[found.end() :] or (below.text if is_described else ""):
                        return text
        place = int(name) if name.isdigit() else ord(name.upper()) - ord("A") + 1
        for section in near:
            # Options that are listed after the decision are usually only the rejected ones.
            above = [one for one in section.blocks if one.start < block.start]
            options = [one for one in above if one.level] or [one for one in above if one.is_item and one.depth <= 3]
            if 0 < place <= len(options) and not any(cues.OPTION_NUMBER.match(one.text) for one in options):
                return options[place - 1].text
        return ""
