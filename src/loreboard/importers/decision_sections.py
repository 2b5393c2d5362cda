"""Group a decision record's text into sections, by how likely each is to hold the choice."""

import re
from dataclasses import dataclass, field
from enum import IntEnum

from loreboard.importers.adr_layout import labelled, name_of
from loreboard.importers.decision_cues import any_of
from loreboard.importers.decision_status import SUPERSEDE
from loreboard.importers.document import Document
from loreboard.importers.frontmatter import label
from loreboard.importers.markdown import Block, unstruck

NO_BLOCK = Block("", 1, 0, 0)
CHOSEN = any_of(r"\s?[(\[—–⭐✅-]\s?\*{0,2}(chosen|selected|accepted|recommended|preferred|favou?red)\**[)\]]?\W*$")
OPTION_NUMBER = any_of(r"^(?:option|alternative) \w{1,2}\W+|^proposal: ")


class Kind(IntEnum):
    DECISION = 0
    PROPOSAL = 1
    SUMMARY = 2
    # Above the first heading, in a record that has no context section.
    OPENING = 3
    DESIGN = 4
    OTHER = 5
    # The status, the authors and the like.
    FACTS = 6
    OPTIONS = 7
    NEVER = 8
    # Choices that are not this record's, or not in force: earlier work, or a Decision that is marked as superseded.
    VOID = 9


# Headings are matched in lower case, without punctuation.
_DECISION = any_of(
    r"(?:the |key |architectur\w+ |design )?decisions?$",
    r"decision (?:and \w+|\d+)\b|.{0,8}decision statement",
    r"what (?:we decided|was decided)",
    r"(?:\w+ or )?(?:chosen|selected|preferred) (?:approach|design|option|solution|alternative)",
)
_PROPOSAL = any_of(
    r"(?:the |our )?(?:proposal|solution|recommendations?|what|outcomes?|conclusion|resolution|ruling|verdict)$",
    r"decision details?$|what this decides",
    r"proposal\b|what ?(?:was|is|s|we) propose",
    r"(?:proposed|recommended) (?:solution|change|design|approach|architecture)",
    r"(?:overview of the )?(?:possible|suggested|proposed|implemented) solution$|solution overview$",
)
_SUMMARY = any_of(r"(?:executive )?summary$|abstract$|tl ?dr\b|synopsis$|in short$|y statement$")
_DESIGN = any_of(
    r"(?:detailed |high level |technical )?(?:design|architecture|specification|implementation|overview|approach|how)$",
    r"what it is$|how it works$",
    r"(?:guide|reference) level explanation",
)
_OPTIONS = any_of(
    r"(?:considered |possible |other |rationale and )?(?:options|alternatives?|approaches)\b",
    r"option \d?\w\b|pros and cons|other (?:considerations|ideas|solutions)",
)
_NEVER = any_of(
    r"change ?log|(?:revision |version |change )?history$|definitions$|terminology|glossary|conventions$|todo$",
    r"(?:table of )?contents$|title$|(?:\w+ )?consequences|positive$|negative$|neutral$|drawbacks|risks$|appendix",
    r"current (?:state|situation|implementation|behaviou?r)|status quo|release history|root cause",
    r"(?:decision )?drivers|rejected|non goals|out of scope|(?:open|unresolved) questions",
    r"addendum|amendments?\b|future (?:work|\w+s$)|why not|authors?\b",
    r"what (?:\w+ ){1,3}not\b",
)
_VOID = any_of(r"(?:prior|related) (?:art|work)|(?:when to )?(?:revisit|reconsider)|what would")
# As in "Decision (superseded, kept for the record)".
_ENDED = any_of(rf"(?:[(\[—–]| -) ?(?:now )?(?:{SUPERSEDE}d|rejected|withdrawn|obsolete|historical)\b(?! \w+s\b)")
_ONE_OPTION = any_of(r"\W*option \w")
_HEADINGS = {
    Kind.VOID: _VOID,
    Kind.NEVER: _NEVER,
    Kind.OPTIONS: _OPTIONS,
    Kind.DECISION: _DECISION,
    Kind.PROPOSAL: _PROPOSAL,
    Kind.SUMMARY: _SUMMARY,
    Kind.DESIGN: _DESIGN,
}


@dataclass
class Section:
    kind: Kind
    level: int
    is_context: bool = False
    heading: Block = NO_BLOCK
    # With its subheadings.
    blocks: list[Block] = field(default_factory=list)

    @property
    def is_aside(self) -> bool:
        """Whether it tells of something other than the choice, such as the problem or the options that lost."""
        return self.is_context or self.kind >= Kind.FACTS

    @property
    def name(self) -> str:
        return "context" if self.is_context and self.kind == Kind.OTHER else self.kind.name.lower()


def _kind_of(heading: str) -> Kind | None:
    if (heading.startswith("~~") and heading.endswith("~~")) or _ENDED.search(heading[:200]):
        return Kind.VOID
    words = re.sub(r"^(?:\d+ )+", "", label(heading[:120]))
    name = name_of(re.split(r"[:：(（]| [—–-] ", heading)[0])
    if name == "decision":
        return Kind.DECISION
    found = next((kind for kind, pattern in _HEADINGS.items() if pattern.match(words)), None)
    if found is None and name:
        return Kind.OTHER if name == "context" else Kind.FACTS
    return found


def sections_of(document: Document) -> list[Section]:
    """Group the blocks. A subheading stays in its section, unless it names another kind that matters."""
    opening = Section(Kind.OPENING, 7)
    sections, open_ones = [opening], [opening]
    for block in unstruck(document.blocks):
        if block is document.heading:
            continue
        words, rest = labelled(block.text[:300]) or (block.text, "")
        if block.level:
            open_ones = [section for section in open_ones if section.level < block.level]
            kind, above = _kind_of(block.text), open_ones[-1].kind if open_ones else None
            mark = CHOSEN.search(block.text)
            if mark and kind != Kind.DECISION and above in (None, Kind.OPTIONS):
                option = OPTION_NUMBER.sub("", block.text[: mark.start()])
                kind, rest = Kind.PROPOSAL, f"{mark[1].capitalize()}: {option}"
                if above is not None:
                    # The Decision may name it by its number.
                    open_ones[-1].blocks.append(block)
            elif above is not None and not _stands_apart(kind, above, block):
                open_ones[-1].blocks.append(block)
                continue
            is_context = name_of(block.text) == "context"
            section = Section(_kind_after(sections[-1]) if kind is None else kind, block.level, is_context, block)
            if section.kind <= Kind.PROPOSAL and len(rest.split()) > 1:
                section.blocks.append(block._replace(text=f"{rest.strip()}.", level=0))
            sections.append(section)
            open_ones.append(section)
        elif words is not block.text and (kind := _label_kind(words, open_ones[-1])) is not None:
            # A label such as `**Decision:** …` serves as a heading, until the next.
            sections.append(Section(kind, 7, blocks=[_without_label(block)]))
            open_ones = [*(section for section in open_ones if section.level < 7), sections[-1]]
        else:
            open_ones[-1].blocks.append(block)
    _settle_opening(sections)
    return [section for section in sections if section.blocks and section.kind != Kind.VOID]


def _settle_opening(sections: list[Section]) -> None:
    """Decide which section, if any, opens a record that follows no template."""
    if any(section.kind == Kind.OTHER and section.is_context for section in sections):
        sections[0].kind = Kind.OTHER
    elif all(section.kind == Kind.FACTS for section in sections[1:]):
        # With no heading after "Status", the whole text stands under it.
        sections[-1].kind = Kind.OPENING


def _kind_after(section: Section) -> Kind:
    """Return the kind of an unknown heading. An empty Decision heads what follows it, whatever the levels are."""
    return Kind.DECISION if section.kind == Kind.DECISION and not section.blocks else Kind.OTHER


def _without_label(block: Block) -> Block:
    words, rest = labelled(block.text) or ("", "")
    # The bold may go on past the label, as in `**Decision: use queues.**`.
    is_open = words.count("**") == 1 and not block.text.startswith(f"{words}:**")
    return block._replace(text=("**" * is_open + rest + "\n" + block.text.partition("\n")[2]).strip())


def _stands_apart(kind: Kind | None, above: Kind, heading: Block) -> bool:
    if kind is None:
        return False
    if above >= Kind.OPTIONS:
        # Among options, "Decision 2: Storage" only groups some of them.
        return kind == Kind.DECISION and not re.match(r"(?i)decision \d", heading.text)
    return kind >= Kind.OPTIONS or (kind <= Kind.PROPOSAL and kind < above)


def _label_kind(words: str, section: Section) -> Kind | None:
    if section.kind == Kind.DECISION and section.level < 7:
        return None
    # Among options and consequences, `Decision: rejected` is about one of them.
    if section.kind >= Kind.OPTIONS and section.level < 7:
        return None
    kind = _kind_of(words)
    # In a record that has labels for headings, any known one ends the section.
    is_known = name_of(words) == "context" or (
        kind in (Kind.OPTIONS, Kind.NEVER, Kind.VOID) and not _ONE_OPTION.match(words)
    )
    return kind if kind is not None and (kind <= Kind.SUMMARY or (is_known and section.level == 7)) else None
