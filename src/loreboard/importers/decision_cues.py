"""The English wording that shows whether a heading or a sentence states a decision."""

import re
from collections.abc import Sequence


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Headings are matched in lower case, without punctuation.
DECISION_HEADING = _any(
    r"(?:the |key |architectur\w+ |design )?decisions?$",
    r"decision (?:and \w+|\d+)\b|.{0,8}decision statement",
    r"what (?:we decided|was decided)",
    r"(?:chosen|selected|preferred) (?:approach|design|option|solution|alternative)",
)
PROPOSAL_HEADING = _any(
    r"(?:the |our )?(?:proposal|solution|recommendation|what|outcomes?|conclusion|resolution|ruling|verdict)$",
    r"decision details?$|what this decides",
    r"proposal\b|what ?(?:was|is|s|we) propose",
    r"(?:proposed|recommended) (?:solution|change|design|approach|architecture)",
    r"(?:overview of the )?(?:possible|suggested|proposed) solution$|solution overview$",
)
SUMMARY_HEADING = _any(r"(?:executive )?summary$|abstract$|tl ?dr\b|synopsis$|in short$|y statement$")
DESIGN_HEADING = _any(
    r"(?:detailed |high level |technical )?(?:design|architecture|specification|implementation|overview|approach|how)$",
    r"what it is$|how it works$",
    r"(?:guide|reference) level explanation",
)
OPTIONS_HEADING = _any(
    r"(?:considered |possible |other |rationale and )?(?:options|alternatives?|approaches)\b",
    r"option \w\b|pros and cons",
)
NEVER_HEADING = _any(
    r"change ?log|(?:revision |version |change )?history$|definitions$|terminology|glossary|conventions$|todo$",
    r"(?:table of )?contents$|(?:\w+ )?consequences|positive$|negative$|neutral$|drawbacks|risks$|prior art|appendix",
    r"(?:decision )?drivers|rejected|non goals|out of scope|(?:open|unresolved) questions",
    r"addendum|amendments?\b|future (?:work|\w+s$)|why not|authors?\b",
    r"what (?:\w+ ){1,3}not\b",
)
ASIDE_HEADING = _any(r"introduction|(?:\w+ and )?definitions|legend|examples?|requirements|goals|discussion|see also")
CHOSEN = _any(r"\s*[(\[—–-]\s*\**(chosen|selected|accepted|recommended|preferred|favou?red)\**[)\]]?\W*$")
BEFORE_OTHER_OPTION = _any(r"\boption \w{1,2}\b|\(|\b(?:over|than|not|of|unlike|against) $")
OPTION_NUMBER = _any(r"^(?:option|alternative) \w{1,2}\W+|^proposal: ")
# What comes before the choice in a one-sentence record: "In the context of A, facing B, we decided for C".
PREAMBLE = _any(r"^in the context of .*?(?=we decided)")
# MADR's stock reason, and pointers into the record, which mean nothing outside it.
EMPTY_REASON = _any(r",? because (?:it )?comes out \w+(?: \(see below\))?(?=\.?$)| \(see (?:below|above)\)")
# A subheading that closes a discussion.
VERDICT_HEADING = _any(r"(?:final )?(?:decision|verdict|conclusion)$")
BOLD_STATEMENT = re.compile(r"\*\*(?:[^\s*]+\s+){4}")

ORDINALS = ["first", "second", "third", "fourth", "fifth"]
# An option that is named only by its number or letter.
OPTION_REFERENCE = _any(
    r"[\"“]?(?:(?:\b(?:option|alternative|approach|solution) #?|(?<=option: )"
    r"|(?:(?<=choose )|(?<=chose )|(?<=adopt ))(?=\(?\w\)))"
    r"(?:\((?=\w\)))?(?P<name>\d{1,2}|(?-i:[A-H])|[a-h](?=\)))\b\)?+"
    rf"|\bthe (?P<ordinal>{'|'.join(ORDINALS)})(?: (?:option|alternative|approach|solution)\b|(?: one)?(?=\.$)))"
    r"(?![\"”]?(?: ?[:(—–+]| -| of\b|\.\d|\. \w|['’]s))[\"”]?"
)

_VERBS = (
    "add|adopt|allow|apply|ban|build|change|combine|consolidate|convert|create|define|delete|deprecate|disable|drop"
    "|emit|enable|enforce|establish|expose|extend|extract|give|implement|include|integrate|introduce|keep|make|merge"
    "|migrate|model|move|permit|provide|publish|put|refactor|reject|remove|rename|replace|require|restructure|retire"
    "|rewrite|run|separate|ship|split|stabili[sz]e|standardi[sz]e|stop|store|support|switch|treat|unify|update|use"
    "|accept|automate|avoid|centrali[sz]e|complete|continue|decouple|deduplicate|deploy|eliminate|follow|generate|limit"
    "|maintain|pin|prefer|rely|restrict|simplify|transition|upgrade|write"
)
_ANNOUNCES = _any(
    r"\b(?:we|team)(?: ha(?:ve|s)|['’]ve)? (?:\w+ly |therefore |thus |now )?"
    r"(?:decided?|chosen?|choose|agreed?|selected|opted|propose)\b",
    r"\bwe(?: have|['’]ve)? (?:\w+ )?(?:settled (?:up)?on|went with|picked|recommend)\b",
    r"^\w+ proposed solution (?!is\b)\w+s\b",
    r"\b(?:is|(?:seems|appears) (?:to be|like)) (?:the|a) (?:best|better) (?:option|choice|fit|solution|approach)\b",
    r"\b(?:was|is|has been|has) (?:the )?(?:decided|chosen|selected|agreed|picked|preferred)\b(?!-)",
    r"^(?:accepted|recommended|preferred|favou?red): |^decided on\b",
    r"^(?:choo?sen?|selected|preferred option)\b|\bdecisions? (?:\w+ ){0,4}(?:is|made) to\b",
    r"(?<!what )\b(?:this|the) (?:adr|rfc|doc|document|proposal|record) (?!also)(?:\w+ )?"
    r"(?:propos|introduc|add|defin|establish|adopt|suggest|recommend|decid|allow|extend)",
    r"\b(?:proposal|solution|idea) is to\b|\bit is proposed\b|\blike to (?:suggest|propose)|\bdecided to\b",
)
_COMMITS = _any(
    rf"\bwe(?:['’]ll| will| shall| should| are going to| are \w+ing| plan| (?:now |can )?(?:{_VERBS}))\b",
    r"\b(?:will|shall) (?:be (?:used|adopted|replaced)|use|adopt)\b",
    r"^let['’]s (?!start|look|say|see|consider|assume|take a)",
    rf"^(?:[^,:]{{1,60}}[,:] )?(?:to )?(?:{_VERBS}|do not|never) (?!of\b|is\b|are\b)",
)
# A title such as "Use queues" or "Using queues".
_ORDERS = _any(rf"(?:do not|don['’]t|never|{_VERBS}|(?:{_VERBS.replace('e|', '|')})\w?ing) (?!of\b|is\b|are\b)")
_UNNAMED_OPTION = _any(
    r"^(?:\w+:? ){0,2}(?:(?:option|solution|approach) (?:number )?\w(?:[,.]|$)|(?-i:[A-Z] ?\+ ?[A-Z])\b)"
)
_DECIDER = _any(r"\bwe\b(?! can)|\b(?:made to|decided to|propos\w+|chosen|selected|best|better)\b")
_NAMES_OPTIONS = _any(
    r"\b(?:two|three|four|five|several|following|popular|few)\b[^.]{0,30}"
    r"\b(?:options|alternatives|candidates|choices|available|considered)\b"
)
_NEGATES = _any(r"\b(?:not?|never|against|instead|enough)\b|n['’]t\b")
# A reason or a concession that comes before the main clause.
_OPENING_CLAUSE = _any(
    r"^(?:even though|although|though|while|after|given|due to|because|since|based on|in order to|having|despite)\b"
    r"[^,]{1,200}, (?=.{15})"
)
_PRESCRIBES = _any(
    r"\b(?:will|must|shall|should|required|becomes?|(?<= )now|no longer|never|instead of|rather than|replaces?)\b"
)
_VERB = _any(r"\b(?:is|are|has|have|not|no|only|as|via|stays?|[a-z]+s (?:the|an?|its|in|on|to|from))\b")
_BACKGROUND = _any(
    r"^(?:in the context of|facing)\b|^(?:[^\s(]+ ){1,3}(?:today|already)\b",
    r"^this (?:\w+ ){1,2}(?:documents|focuses|describes|outlines|presents|discusses|is about)\b(?!.*decision to)",
    r"^(?:[\w'’-]+ ){1,4}(?:was|were|had|(?<!is )(?<!are )(?<!be )used to)\b(?! \w+ed\b)|^(?!we )\w+ needs?\b",
    r"^(?:currently|previously|today|at present|at the (?:moment|time)|historically|originally|until now)",
    r"^this (?:adr|record) (?:supersedes|amends|replaces)\b|^there (?:is|are|was|were) (?!no\b)",
    r"^(?:note\b|for example)|\bwe are (?:evaluating|considering)\b|\b(?:outlined|described|mentioned) above\b",
    r"^(?:[\w-]+ ){1,3}(?:currently|previously)\b|\bthe (?:problem|issue|question|rationale)s? (?:is|behind|of|with)\b",
    r"\bwe(?: have|['’]ve)? (?:considered|discussed|looked|evaluated|tested|tried|explored|compared|outlined)\b",
    r"\bthere (?:are|were) (?:\w+ ){1,2}(?:options|approaches|ways|alternatives)",
)
_REJECTS = _any(
    r"\b(?:was|were|been) (?:\w+ )?(?:rejected|considered|discounted|dismissed|ruled out)\b",
    r"\bwe rejected\b|^rejected\b|^(?:and )?(?:neglected|discarded|against)\b",
    r"\bdecided against (?:this|it|that)\b",
)
_OTHER_RECORD = _any(r"(?:adr|rfc)[- ]?\d+ (?:has )?(?:decided|chose|selected)")
_WEIGHS_OPTION = re.compile(r"(?:Option|Alternative|Approach) \w{1,2} (?!is (?:adopted|accepted))[a-z]")
_HEDGES = _any(r"\b(?:would|could|might|seems?)\b(?! like)")
_UNCHANGED = _any(r"\b(?:stays?|remains?) (?:as|the same|unchanged)|\bnot change\b|\b(?:is|are) unchanged")
_LEANS_BACK = _any(
    r"(?:it|this(?! (?:adr|rfc|doc|proposal))|these|that|they)\b",
    r"(?:also|however|but|and|similarly|additionally|secondly|notice|then|in particular|in addition|furthermore)\b",
)

_BOILERPLATE = _any(
    r"\W*(?:tbd|tbc|tba|todo|n/a|wip|pending|none|undecided|to be (?:decided|determined|done))(?:\W*$|\s?[:(.—–-])",
    r"\W*(?:accepted|proposed|approved|rejected|implemented|draft)\W*(?:$|(?:on|by)\b|\d)",
    r".*(?:\brfc[ -]?2119\b|\bkey ?words\b.{0,20}must)|.*\?$|\{.*\}\W*$|\W*\d{4}-\d\d-\d\d",
    r"(?:see|refer to|related to|cf|discussed in|tracked in|tracking (?:issue|ticket))\b|\(.*\)\.?$",
    r"(?:this|the following|the next) section\b|the following is a summary",
    r"(?:the decision has |the )?\w+ (?:sub-)?(?:decisions|components|parts)(?:\.$|,? (?:\w+ )?below)|specifics follow",
    r"(?:from|via|source):? (?-i:[A-Z])[^.]{0,90}(?<!\.)$|super[sc]edes\b",
    r"(?-i:\{[a-z-]+\})\S|.{0,60}\b(?:addressed|discussed|tracked) in the (?:\w+ ){0,2}(?:issues?|tickets?|threads?)\b",
    r"(?:pros|cons):|pending (?:\w+ )?review",
    r".{0,90}\bthis (?:entire )?(?:decision )?section (?:de|is)|accepting (?:this|the) (?:adr|rfc)|(?-i:TODO)\b",
    r"(?:the )?reasons (?:are|for)\b|the following decisions? (?:holds?|appl)",
    # Instructions that were left in from CometBFT's and Nygard's templates.
    r"it (?:should also describe|is best to record)|this aids in|if the proposed change will be large|\(?e\.g\.",
    r".{0,60}(?:superseded|amended|replaced) by (?:adr|rfc|\d)|a (?:separate|future|later) (?:adr|rfc)\b",
    r".{0,40}\bimplement (?:this (?:work|adr|proposal)|all \w+ (?:approaches|options))\b",
)
_POINTER = _any(
    r"\b(?:section|below|above|described|outlined|following|follows|adr|rfc|this (?:work|proposal|change))\b",
    r"\b(?:options?|approach(?:es)?)\b|#\d|https?://",
)
_DESCRIBED_OPTION = _any(r"chosen option: \W?(?!(?:option )?\w{1,2}\W*(?:$|because)|tbd)")
_FACT = re.compile(r"[*_\s]*([^\W\d][\w ()/-]{1,28})[*_]*[:：]")
_FACT_NAME = _any(
    r"\b(?:issues?|tickets?|pr|pull request|story|date|status|authors?|deciders?|owners?|reviewers?|related"
    r"|supersede[sd]|amends|updated|version|feature name|tags|links?|references?|depends on|tracking|epic|jira)\b"
)
_FILLER = frozenset(
    "the and for with that this these those from into will are was were has have been its our all not but per than "
    "adr rfc decision decided decide made implement implemented build adopt use using described describes outlined "
    "section next detailed design below above following follows option options approach approaches chosen chose "
    "choose because instead work proposal proposed propose two three four five both change changes first second third "
    "issue ticket see mvp".split()
)


def topic_words(text: str) -> set[str]:
    """Return the words that carry meaning, cut short so that their endings do not count."""
    words = re.findall(r"[^\W\d_]{3,}", text.lower())
    return {word.removesuffix("s")[:5] for word in words if word not in _FILLER}


def is_metadata(text: str) -> bool:
    """Return whether a block is a labelled fact, such as `Tracking issue: #41`, or a table of them."""
    if text.startswith("|"):
        labels = re.findall(r"^\|([^|\n]{1,30})\|", text[:2000], re.MULTILINE)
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
    is_bare = OPTION_REFERENCE.fullmatch(re.split(r"[.,]", sentence)[0])
    return bool(is_bare or _ANNOUNCES.search(sentence) or _COMMITS.search(sentence)) and not _REJECTS.search(sentence)


def is_statement(heading: str) -> bool:
    """Return whether a heading says what is done, and does not only name a topic."""
    has_verb = _COMMITS.search(heading) or _PRESCRIBES.search(heading) or _VERB.search(heading)
    return bool(has_verb) and len(heading.split()) > 2 and not re.match(r"(?i)what|why|how|where|when", heading)


def is_neutral(sentence: str) -> bool:
    """Return whether a sentence has no wording of a choice, so that it may as well be a reason or a fact."""
    return not _wording(_main_clause(sentence)) and not _wording(sentence[160:])


def names_options(text: str) -> bool:
    """Return whether a text opens a comparison, as "There are two alternatives" does."""
    return bool(_NAMES_OPTIONS.search(text[:200]))


def concludes(sentence: str, topic: set[str], *, is_bold: bool) -> bool:
    """Return whether a sentence says outright what was chosen. A plain "we will" off the topic may be a detail."""
    start = _main_clause(sentence)
    if _LEANS_BACK.match(sentence) or _NEGATES.search(start[:60]):
        return False
    is_central = is_bold or len(topic & topic_words(sentence)) > 1
    return _wording(start) >= (2 if is_central else 3) and bool(_DECIDER.search(start))


def needs_title(sentences: Sequence[str], title: str, *, is_sure: bool) -> bool:
    """Return whether the title says what was decided, where the summary's first sentence gives a part or a reason."""
    opening, topic = sentences[0], topic_words(title)
    covered = len(topic & topic_words(opening)) / (len(topic) or 1)
    if _UNNAMED_OPTION.search(opening):
        return covered < 1
    if chooses(opening) or OPTION_NUMBER.match(opening):
        # "Deprecate and remove" and "We will adopt this flow" do not say what.
        is_bare = len(topic_words(" ".join(sentences))) < 3 and covered < 1 / 2
        return is_bare and bool(_ORDERS.match(title) and (covered or re.search(r"\b(?:this|that|it)\b", opening)))
    if not _ORDERS.match(title):
        return is_statement(title) and not is_sure and covered < 1 / 3
    # Such a title may be the question, and the text the refusal.
    objections = [opening, *filter(_LEANS_BACK.match, sentences)]
    if any(map(_NEGATES.search, objections)) or any(map(_REJECTS.search, sentences)):
        return False
    return bool(_HEDGES.search(opening[:160])) or covered < (1 / 2 if is_sure else 2 / 3)


def _main_clause(sentence: str) -> str:
    rest = _OPENING_CLAUSE.sub("", sentence)[:160]
    return rest if _wording(rest) >= max(_wording(sentence[:160]), 1) else sentence[:160]


def _wording(text: str) -> int:
    return 3 if _ANNOUNCES.search(text) else 2 if _COMMITS.search(text) else 1 if _PRESCRIBES.search(text) else 0


def score(sentence: str, topic: set[str]) -> float:
    """Return how surely a sentence states a choice about the topic, up to 5. Below 0, it is about something else."""
    start = _main_clause(sentence)
    shared = len(topic_words(sentence) & topic)
    wording = _wording(start)
    total = wording + 2 * min(shared / min(len(topic), 3), 1) if topic else wording
    if wording < 3 and (_BACKGROUND.search(start[:90]) or (not shared and _UNCHANGED.search(start))):
        total -= 3
    if _REJECTS.search(start[:120]) or _OTHER_RECORD.match(start) or (wording < 3 and _WEIGHS_OPTION.match(start)):
        total -= 5
    if sentence.endswith((":", "：")):
        total -= 1.5
    return total - bool(_LEANS_BACK.match(start)) - bool(_HEDGES.search(start[:90])) / 2
