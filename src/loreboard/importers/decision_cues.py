"""The English wording that shows whether a sentence states a decision."""

import re
from collections.abc import Sequence
from enum import IntEnum


class Wording(IntEnum):
    """How firmly a sentence is worded: "X must", "We will use X", "We decided on X"."""

    PLAIN = 0
    PRESCRIBES = 1
    COMMITS = 2
    ANNOUNCES = 3


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Matched in lower case, without punctuation.
SIDE_HEADING = any_of(
    r"introduction|(?:\w+ and )?definitions|legend|examples?|goals|discussion|see also|assumptions|references|notes?$",
    r"why\b|rationale|justification|reason(?:s|ing)|background|context$|motivation|benefits|pros\b|cons\b|trade ?offs",
    r"(?:dis)?advantages|problem(?: statement)?$|citations|requirements$|risks|notes caveats",
    r"rejected|alternatives|consequences|out of scope|non goals",
    r"current |implementation (?:notes|details|plan|status)|verification|validation$|testing$|next steps|follow ?ups?",
)
# An option that is named only by its number or letter, and opens the sentence that takes it.
_BARE_OPTION = any_of(
    r"\W?(?:option|alternative|approach|solution) #?\(?(?:\d{1,2}(?:\.\d)?|[a-h])\)?\W?"
    r"(?:[,:.]|$| (?:chosen|with|is picked|seems)\b)"
)
_VERBS = (
    "add|adopt|allow|apply|ban|build|change|combine|consolidate|convert|create|define|delete|deprecate|disable|drop"
    "|emit|enable|enforce|establish|expose|extend|extract|give|implement|include|integrate|introduce|keep|make|merge"
    "|migrate|model|move|permit|provide|publish|put|refactor|reject|remove|rename|replace|require|restructure|retire"
    "|rewrite|run|separate|ship|split|stabili[sz]e|standardi[sz]e|stop|store|support|switch|treat|unify|update|use"
    "|accept|automate|avoid|centrali[sz]e|complete|continue|decouple|deduplicate|deploy|eliminate|follow|generate|limit"
    "|maintain|pin|prefer|rely|restrict|simplify|transition|upgrade|write"
)
_ANNOUNCES = any_of(
    r"\b(?:we|team)(?: ha(?:ve|s)|['’]ve)? (?:\w+ly |therefore |thus |now )?"
    r"(?:decided?|chosen?|choose|agreed?|selected|opted|propose)\b",
    r"\bwe(?: have|['’]ve)? (?:\w+ )?(?:settled (?:up)?on|went with|picked|recommend|elect(?:ed)? to)\b",
    r"\bwe (?:take|pick|prefer|favou?r|go (?:with|for)) (?:option|alternative|approach)\b|\bis the winner\b",
    r"^\w+ proposed solution (?!is\b)\w+s\b",
    r"\b(?:is|(?:seems|appears) (?:to be|like)) (?:the|a) (?:best|better) (?:option|choice|fit|solution|approach)\b",
    r"\b(?:was|is|has been|has) (?:the )?(?:decided|chosen|selected|agreed|picked|preferred)\b(?!-)",
    r"^(?:accepted|recommended|preferred|favou?red): |^decided on\b",
    r"^(?:choo?sen?|selected|preferred option)\b|\bdecisions? (?:\w+ ){0,4}(?:is|made) to\b",
    r"(?<!what )\b(?:this|the) (?:adr|rfc|doc|document|proposal|record) (?!also)(?:\w+ )?"
    r"(?:propos|introduc|add|defin|establish|adopt|suggest|recommend|decid|allow|extend)",
    r"\b(?:purpose|goal|aim) of this (?:adr|rfc|doc|document|proposal) is to (?!doc|desc|disc|outl|rec|dec|ev|expl)",
    r"\b(?:proposal|solution|idea) (?:for (?:\S+ ){1,4})?is to\b",
    r"\bit is proposed\b|\blike to (?:suggest|propose)|\bdecided to\b",
)
_CHOOSING = re.compile(
    r"decided|chose|choose|selected|opted|agreed|settled|went with|go with|propos(?:e\b|es|al is)|recommend|the best"
    r"|like to|preferred|we will (?:use|adopt)|this (?:adr|rfc) |decision is|solution is"
    r"|we take |winner|elect|idea is|of this (?:adr|rfc|doc|prop)"
)
_COMMITS = any_of(
    rf"\bwe(?:['’]ll| will| shall| should| are going to| are \w+ing| plan| (?:now |can )?(?:{_VERBS}))\b",
    r"\b(?:will|shall) (?:be (?:used|adopted|replaced)|use|adopt)\b|\b(?:approach|option) should be used\b",
    r"^let['’]s (?!start|look|say|see|consider|assume|take a)",
    rf"^(?:[^,:]{{1,60}}[,:] )?(?:to )?(?:{_VERBS}|do not|never) (?!of\b|is\b|are\b)",
)
# A title such as "Use queues" or "Using queues".
_ORDERS = any_of(rf"(?:do not|don['’]t|never|{_VERBS}|(?:{_VERBS.replace('e|', '|')})\w?ing) (?!of\b|is\b|are\b)")
_NEGATIVE_HEADING = any_of(
    r"\b(?:not|never|avoid|banned|forbidden|prohibited|disallowed|excluded|don['’]ts?|won['’]t)(?: \w+)?\W*$"
)
_NEGATES = any_of(r"\b(?:not?|never|against|instead|enough)\b|n['’]t\b")
# A reason or a concession that comes before the main clause.
_OPENING_CLAUSE = any_of(
    r"^(?:even though|although|though|while|after|given|due to|because|since|based on|in order to|having|despite)\b"
    r"[^,]{1,200}, (?=.{15})"
)
_PRESCRIBES = any_of(
    r"\b(?:will|must|shall|should|required|becomes?|(?<= )now|no longer|never|instead of|rather than|replaces?)\b"
)
_MODAL = re.compile(r" (?:will|must|shall|should|MUST|SHALL|SHOULD) ")
_VERB = any_of(r"\b(?:is|are|has|have|not|no|only|as|via|stays?|[a-z]+s (?:the|an?|its|in|on|to|from))\b")
_BACKGROUND = any_of(
    r"^(?:in the context of|facing)\b|^(?:[^\s(]+ ){1,3}(?:today|already)\b",
    r"^this (?:\w+ ){1,2}(?:documents|focuses|describes|outlines|presents|discusses|is about)\b(?!.*decision to)",
    r"^(?:[\w'’-]+ ){1,4}(?:was|were|had|(?<!is )(?<!are )(?<!be )used to)\b(?! \w+ed\b)|^(?!we )\w+ needs?\b",
    r"^(?:currently|previously|today|at present|at the (?:moment|time)|historically|originally|until now)",
    r"^(?:in the current|at this moment|right now|initially|by default|the (?:current|existing|old|original))\b",
    r"^this (?:adr|record) (?:supersedes|amends|replaces)\b|^there (?:is|are|was|were) (?!no\b)",
    r"^(?:note\b|for (?:example|instance))|\bwe are (?:evaluating|considering)\b",
    r"\b(?:outlined|described|mentioned) above\b",
    r"^(?:[\w-]+ ){1,3}(?:currently|previously)\b|\bthe (?:problem|issue|question|rationale)s? (?:is|behind|of|with)\b",
    r"\bwe(?: have|['’]ve)? (?:considered|discussed|looked|evaluated|tested|tried|explored|compared|outlined)\b",
    r"\bthere (?:are|were) (?:\w+ ){1,2}(?:options|approaches|ways|alternatives)",
)
_REJECTS = any_of(
    r"\b(?:was|were|been) (?:\w+ )?(?:rejected|considered|discounted|dismissed|ruled out)\b",
    r"\bwe rejected\b|^rejected\b|^(?:and )?(?:neglected|discarded|against)\b",
    r"\bdecided against (?:this|it|that)\b",
)
_NOT_TAKEN_HERE = any_of(
    r"(?:adr|rfc)[- ]?\d+ (?:has )?(?:decided|chose|selected)|(?:option|alternative): ",
    r"not (?:accepted|chosen|selected)\b",
)
_WEIGHS_OPTION = re.compile(r"(?:Option|Alternative|Approach) \w{1,2} (?!is (?:adopted|accepted))[a-z]")
_OPTION_LABEL = any_of(r"(?:option|alternative|approach) \w{1,2}\b")
_LEANS_BACK = any_of(
    r"(?:it|this(?! (?:adr|rfc|doc|proposal))|these|that|they)\b",
    r"(?:also|however|but|and|similarly|additionally|secondly|notice|then|in particular|in addition|furthermore)\b",
)
_PRONOUN = any_of(r"\b(?:it|its|they|them|their|these|those|this(?! (?:adr|rfc|doc|proposal)))\b")
_COUNTS_OPTIONS = any_of(r"\b(?:two|three|four|several|following|few)\b[^.]{0,30}\b(?:options|alternatives)\b")
# The ranking has a weight for each.
_SIGNS = {
    "background": _BACKGROUND,
    "rejects": _REJECTS,
    "leans back": any_of(f"^(?:{_LEANS_BACK.pattern})"),
    "hedges": any_of(r"\b(?:would|could|might|seems?)\b(?! like)"),
    "is past": any_of(r"\b(?:was|were|had|previous\w*|currently|today|already|original\w*|introduced)\b"),
    "is a reason": any_of(r"\b(?:aims?|goal|purpose|needs?|allows?|helps?|benefits?|ensures?|reasons?|problems?)\b"),
    "is a remark": any_of(r"^(?:note|update|rationale|reason|why|consequence|example|pro|con|good|bad)s?\b"),
    "gives the scope": any_of(r"^(?:this|the) (?:\w+ ){1,2}(?:describes|outlines|provides|covers|discusses|defines)"),
    "counts options": _COUNTS_OPTIONS,
    "counts parts": any_of(r"\b(?:two|three|four|five|six|several|a set of|a number of|following|below)\b[^:]*$"),
    "concludes": any_of(r"^(?:thus|therefore|so|instead|hence|as a result|to (?:address|solve|fix)|for now)\b"),
    "proposes": any_of(r"\bpropos(?:e|es|al)\b|\bwe(?: now| would|['’]d)? (?:want|wish|like|intend|recommend)"),
    "introduces": any_of(r"\b(?:new|introduc(?:e|es|ing)|replac\w+|adopt\w*|instead of|rather than|us(?:e|es|ing))\b"),
    "is unfinished": any_of(r"[:：]$"),
    "sums up": any_of(
        r"\b(?:(?:main|key|core|basic) (?:idea|change|point)|in (?:short|a nutshell|summary)|high level)"
    ),
    "points elsewhere": any_of(r"\b(?:above|below|here|diagram|figure|https?)\b"),
    "is about the text": any_of(r"\b(?:document|section|adr|rfc)\b(?![- ]?\d)"),
    "names another record": any_of(r"\b(?:adr|rfc)[- ]?\d"),
    "is a condition": any_of(r"^(?:if|when|once|should|in case|in the future)\b"),
    "is a table": any_of(r" \| "),
}

_BOILERPLATE = any_of(
    r"[\w ]{1,30}: \[\w+\]\W*$|.{0,60}\S@\S+ v\d",
    # A diagram that was left outside a code block.
    r"[\u2500-\u257f]",
    r"\W*(?:tbd|tbc|tba|todo|n/a|wip|pending|none|undecided|to be (?:decided|determined|done))(?:\W*$|\s?[:(.—–-])",
    r"\W*(?:accepted|proposed|approved|rejected|implemented|draft)\W*(?:$|(?:on|by)\b|\d)",
    r".*(?:\brfc[ -]?2119\b|\bkey ?words\b.{0,20}must)|[^:]*\?$|(?:\{.*\}|\[[^\]]*\])\W*$|\W*\d{4}-\d\d-\d\d",
    r"(?:see|refer to|related to|cf|discussed in|tracked in|tracking (?:issue|ticket))\b|\(.*\)\.?$",
    r"(?:this|the following|the next) section\b|the following is a summary",
    r"(?:the decision has |the )?\w+ (?:sub-)?(?:decisions|components|parts)(?:\.$|,? (?:\w+ )?below)|specifics follow",
    r"(?:from|via|source):? (?-i:[A-Z])[^.]{0,90}(?<!\.)$|super[sc]edes\b",
    r"(?-i:\{[a-z-]+\})\S|.{0,60}\b(?:addressed|discussed|tracked) in the (?:\w+ ){0,2}(?:issues?|tickets?|threads?)\b",
    r"(?:pros|cons):|pending (?:\w+ )?review|.*because [\[{]justification|.*\bcomes out best(?: \(see below\))?\]",
    r".{0,90}\bthis (?:entire )?(?:decision )?section (?:de|is)|accepting (?:this|the) (?:adr|rfc)|(?-i:TODO)\b",
    r"the topic of this\b|.{0,60} (?:is|are) as follows\W*$",
    r"(?:the )?reasons (?:are|for)\b|the following decisions? (?:holds?|appl)",
    # Instructions that were left in from CometBFT's and Nygard's templates.
    r"it (?:should also describe|is best to record)|this aids in|if the proposed change will be large|\(?e\.g\.",
    r".{0,60}(?:superseded|amended|replaced) by (?:adr|rfc|\d)|a (?:separate|future|later) (?:adr|rfc)\b",
    r".{0,40}\bimplement (?:this (?:work|adr|proposal)|all \w+ (?:approaches|options))\b",
)
_POINTER = any_of(
    r"\b(?:section|below|above|described|outlined|following|follows|adr|rfc|this (?:work|proposal|change))\b",
    r"\b(?:options?|approach(?:es)?)\b|#\d|https?://",
)
_DESCRIBED_OPTION = any_of(r"chosen option: \W?(?!(?:option )?\w{1,2}\W*(?:$|because)|tbd)")
_CONTENTS_ENTRY = re.compile(r"\[[^\[\]]{1,200}\]\(#[^()]{0,200}\)")
_FACT = re.compile(r"[*_\s]*([^\W\d][\w ()/-]{1,28})[*_]*[:：]")
_FACT_NAME = any_of(
    r"\b(?:issues?|tickets?|pr|pull request|story|date|status|authors?|deciders?|owners?|reviewers?|related"
    r"|supersede[sd]|amends|updated|version|feature name|tags|links?|references?|depends on|tracking|epic|jira)\b",
    r"^name$",
)
_WORD = re.compile(r"[^\W\d_]{3,}|[a-z]{1,2}\d+\b")
_FILLER = frozenset(
    "the and for with that this these those from into will are was were has have been its our all not but per than "
    "adr rfc decision decided decide made implement implemented build adopt use using described describes outlined "
    "section next detailed design below above following follows option options approach approaches chosen chose "
    "choose because instead work proposal proposed propose two three four five both change changes first second third "
    "issue ticket see mvp".split()
)


def topic_stems(text: str) -> list[str]:
    """Return the words that carry meaning, cut short so that their endings do not count."""
    return [word.removesuffix("s")[:5] for word in _WORD.findall(text.lower()) if word not in _FILLER]


def topic_words(text: str) -> set[str]:
    return set(topic_stems(text))


def is_metadata(text: str) -> bool:
    """Return whether a block is a contents entry, a labelled fact such as `Tracking issue: #41`, or a fact table."""
    if _CONTENTS_ENTRY.fullmatch(text):
        return True
    if text.startswith("|"):
        # The labels may head its rows, or the columns of its one row.
        labels = re.findall(r"^\|([^|\n]{1,30})\|", text[:2000], re.MULTILINE)
        labels += text.partition("\n")[0].split("|")[2:] if text.count("\n") == 2 else []
        return sum(bool(_FACT_NAME.search(label)) for label in labels) > 1
    found = _FACT.match(text)
    return bool(found and len(found[1].split()) <= 3 and _FACT_NAME.search(found[1]))


def says_nothing(sentence: str) -> bool:
    """Return whether a sentence is a placeholder, boilerplate, a question, or a pointer to somewhere else."""
    if _BOILERPLATE.match(sentence) or not any(map(str.isalpha, sentence)):
        return True
    if _DESCRIBED_OPTION.match(sentence):
        return False
    return bool(_POINTER.search(sentence)) and len(topic_words(re.sub(r"https?://\S+", "", sentence))) < 2


def chooses(sentence: str) -> bool:
    """Return whether a sentence takes an option, and does not only discuss it."""
    return bool(_BARE_OPTION.match(sentence) or _wording(sentence) >= Wording.COMMITS) and not _REJECTS.search(sentence)


def names_choice(sentence: str) -> bool:
    """Return whether a sentence says what was chosen, and does not only give a label and a reason."""
    return len(topic_words(sentence.partition("because")[0])) > 1


def is_background(sentence: str) -> bool:
    return bool(_BACKGROUND.search(sentence[:100]))


def is_other_choice(sentence: str) -> bool:
    """Return whether a sentence tells another record's choice, or remarks on an option without taking it."""
    return bool(_NOT_TAKEN_HERE.match(sentence) or (_WEIGHS_OPTION.match(sentence) and not chooses(sentence)))


def describes_option(sentence: str) -> bool:
    return bool(_OPTION_LABEL.match(sentence))


def lists_options(sentence: str) -> bool:
    """Return whether a sentence leads in to options without taking them, as "We looked at three options:" does."""
    lead_in = sentence[:100].partition(":")[0]
    return bool(_COUNTS_OPTIONS.search(lead_in)) and not chooses(lead_in)


def may_announce(text: str) -> bool:
    """Return whether a text has a word of choosing. This is a quick test, for paragraphs that are otherwise skipped."""
    return bool(_CHOOSING.search(text[:1000].lower()))


def may_prescribe(text: str) -> bool:
    """Return whether a text says what will or must be done."""
    return bool(_MODAL.search(text[:1000]))


def is_statement(heading: str) -> bool:
    """Return whether a heading says what is done, and does not only name a topic."""
    has_verb = _COMMITS.search(heading) or _PRESCRIBES.search(heading) or _VERB.search(heading)
    return bool(has_verb) and len(heading.split()) > 2 and not re.match(r"(?i)what|why|how|where|when", heading)


def negates(heading: str) -> bool:
    """Return whether a heading, such as "We will not" or "Banned", reverses what stands under it."""
    return bool(_NEGATIVE_HEADING.search(heading[:100]))


def leans_back(sentence: str) -> bool:
    """Return whether a sentence needs the one before it, as "It is slow" and "But we wait" do."""
    return bool(_LEANS_BACK.match(sentence))


def refers_back(sentence: str) -> bool:
    """Return whether a sentence has a pronoun that, after another sentence, could be taken for something else."""
    return bool(_PRONOUN.search(sentence[:70]))


def is_decided_in(title: str) -> bool:
    """Return whether a title says what is done, as "Use queues" does, and does not only name a topic."""
    return bool(_ORDERS.match(title)) or is_statement(title)


def refuses(title: str, sentences: Sequence[str]) -> bool:
    """Return whether a title such as "Use queues" may be the question, and the sentences the refusal."""
    objections = [sentences[0], *filter(leans_back, sentences)]
    is_refusal = any(map(_NEGATES.search, objections)) or any(map(_REJECTS.search, sentences))
    return is_refusal and bool(_ORDERS.match(title)) and not _NEGATES.search(title)


def signs(sentence: str) -> tuple[Wording, list[str]]:
    """Return the wording of a sentence's main clause, and the names of its other signs."""
    start, rest = sentence[:160], _OPENING_CLAUSE.sub("", sentence)[:160]
    wording = _wording(start)
    if rest != start and _wording(rest) >= max(wording, Wording.PRESCRIBES):
        start, wording = rest, _wording(rest)
    return wording, [name for name, pattern in _SIGNS.items() if pattern.search(start[:100])]


def wording_of(sentence: str) -> Wording:
    return signs(sentence)[0]


def _wording(text: str) -> Wording:
    levels = {Wording.ANNOUNCES: _ANNOUNCES, Wording.COMMITS: _COMMITS, Wording.PRESCRIBES: _PRESCRIBES}
    return next((wording for wording, pattern in levels.items() if pattern.search(text)), Wording.PLAIN)
