"""Put the chosen option's own text in place of a bare "Option 2" or "the second"."""

import re
from collections.abc import Sequence
from itertools import pairwise

from loreboard.importers.decision_cues import any_of, chooses, topic_words
from loreboard.importers.decision_sections import CHOSEN, NO_BLOCK, OPTION_NUMBER, Kind, Section
from loreboard.importers.markdown import Block, plain
from loreboard.importers.sentences import split

_OPTION = "option|alternative|approach|solution|proposal|variant|iteration"
_ORDINALS = ["first", "second", "third", "fourth", "fifth"]
_REFERENCE = any_of(
    rf"[\"“]?(?:(?:\b(?:{_OPTION}) #?|(?<=option: )|(?:(?<=choose )|(?<=chose )|(?<=adopt ))(?=\(?\w\)))"
    r"(?:\((?=\w\)))?(?P<name>\d{1,2}(?:\.\d\b)?|(?-i:[A-H])|[a-h](?=\)))\b\)?+"
    rf"|\bthe (?P<ordinal>{'|'.join(_ORDINALS)})(?: (?:{_OPTION})\b|(?: one)?(?=\.$)))"
    # One that is described where it stands is left alone.
    r"(?![\"”]?(?:: (?!this\b|it\b)| ?[(—–+]| -| of\b|\.\d|\. \w|-\w|['’]s))[\"”]?"
)
# An option that is named after another, or in brackets, is usually one that lost.
_BEFORE_A_LOSER = any_of(r"\boption \w{1,2}\b|\(|\b(?:over|than|not|of|unlike|against) $")
_NAMES_OPTIONS = any_of(rf"\b(?:{_OPTION}|approache|choice|candidate|way|possibilitie)s\b")
_NOT_A_DESCRIPTION = re.compile(r"Good|Bad|Neutral|This option is\b|\W*(?i:option) \w\b")
_NUMBERED_ITEM = re.compile(r"\s*\d{1,2}[.)] ")


def with_option(sentence: str, block: Block, sections: Sequence[Section], lines: Sequence[str]) -> str:
    """Return a sentence of this block, with the option that it takes spelt out."""
    choice = re.split(r"because|\bsince\b", sentence)[0]
    found = _REFERENCE.search(choice)
    if not found or not chooses(choice) or _BEFORE_A_LOSER.search(choice[: found.start()]):
        return sentence
    name = found["name"] or str(_ORDINALS.index(found["ordinal"].lower()) + 1)
    text = CHOSEN.sub("", next(iter(split(plain(_option(name, block, sections, lines)).replace("**", ""))), ""))
    if not text or 3 * len(topic_words(text) & topic_words(choice)) > len(topic_words(text)):
        return sentence
    return f'{sentence[: found.start()]}"{text.rstrip(".:")}"{sentence[found.end() :]}'


def _option(name: str, block: Block, sections: Sequence[Section], lines: Sequence[str]) -> str:
    """Return the text of the option that has this number or letter, or else that place in a list."""
    number = rf"({_OPTION}) #?{re.escape(name)}\b(?!\.\d)(?: \(\w+\))?|\(?{re.escape(name)}[*_]*[.):]"
    start = re.compile(rf"(?i)[*_\[]*(?:{number})[\s*_.:)\]—–-]*")
    near = [one for one in sections if one.kind == Kind.OPTIONS or block in one.blocks]
    for place, section in enumerate([*near, *sections]):
        for one, below in pairwise([section.heading, *section.blocks, NO_BLOCK]):
            found = start.match(one.text)
            if found and one is not block and (found[1] or (place < len(near) and one is not section.heading)):
                # A bare label is followed by the option's text, or by its pros and cons, or by the next option.
                text = one.text[found.end() :] or ("" if _NOT_A_DESCRIPTION.match(below.text) else below.text)
                if text and not _NOT_A_DESCRIPTION.match(text):
                    return text
    place = int(name) if name.isdigit() else ord(name[0].upper()) - ord("A") + 1
    for section in near:
        # Options that are listed after the decision are usually only the rejected ones.
        above = [one for one in section.blocks if one.start < block.start]
        items = [one for one in above if one.is_item and one.depth <= 3]
        numbered = [one for one in items if _NUMBERED_ITEM.match(lines[one.start])]
        options = [one for one in above if one.level] or numbered or items
        # Another list, such as one of goals, may stand above the choice too.
        are_options = section.kind == Kind.OPTIONS or any(_NAMES_OPTIONS.search(one.text[:300]) for one in above)
        index = place - 1 + bool(options and name.isdigit() and lines[options[0].start].lstrip().startswith("0"))
        if are_options and 0 <= index < len(options) and not any(OPTION_NUMBER.match(one.text) for one in options):
            return options[index].text
    return ""
