"""The weighted phrases from which the classifier guesses a text's node type.

Each is matched against one lower-cased sentence. A weight of 3 decides the type unless another scores as high, 2 is
just enough alone (but not for an issue), and 1 only adds to others.
"""

import re


def _any(words: str) -> str:
    return "(?:" + "|".join(word.replace("_", " ") for word in words.split()) + ")"


_WORK = _any("""
    add adjust allow announce archive ask audit automate backfill backport benchmark book build bump change check
    clean collect configure confirm consider consolidate contact convert create decide define delete deploy deprecate
    design disable document draft drop email enable evaluate expose extend extract figure_out file find finish fix
    follow_up generate get handle harden implement improve increase install integrate introduce investigate look_at
    look_into lower make measure merge migrate monitor move optimi[sz]e pin port prepare profile provide publish raise
    rebuild reduce refactor regenerate remove rename renew reorgani[sz]e replace research restore retire revert review
    revisit rework rewrite roll_out rotate schedule send set_up ship simplify speed_up split support switch talk_to
    teach test tidy track translate try tune unify update upgrade validate verify wire write
""")
_HABIT = _any("use keep prefer avoid store put name run treat follow wrap include return log call pass")
_ADVICE = _any("use pass set run call wrap quote export restart clear always never don't do_not make_sure")
_DID = _any("""
    added built completed created documented drafted finished fixed implemented landed merged migrated patched
    published refactored released removed renamed resolved rewrote shipped updated upgraded wrote improved corrected
""")
_CHOSE = _any("""
    dropped switched moved replaced kept adopted deprecated retired reverted pinned capped disabled enabled stopped
    abandoned scrapped standardi[sz]ed raised lowered increased reduced changed limited removed cut split made set
""")
# What follows a verb when it opens a sentence as a noun: "Build times are ...", "Update from ...".
_NOT_AN_ORDER = (
    r"(?! (?:(?:of|from)\b|[(+]))(?!(?: (?!the |an? |that |if |why |whether |how |what |where |it |we )[\w'-]+){0,2}"
    r" (?:is|are|was|were|has|have|had|does|doesn't|don't|can't|cannot|must|should|will|fails?|takes?|sits|"
    r"crashes|breaks|returns|shows?|runs|lives|goes|comes|uses|contains|never|always)\b)"
)
# An unlisted verb is recognised by its position: "Debounce the search box".
_ANY_ORDER = (
    r"^(?!(?:\w+(?:ed|ing|ly|[^s]s)|i|we|you|they|it|in|on|at|for|from|with|without|to|of|by|as|if|when|while|where|"
    r"since|after|before|once|until|unless|because|and|but|or|so|then|now|all|both|half|only|not|maybe|today|"
    r"yesterday|what|why|how|are|were|do|did|can|could|should|would|will|have|had|about|over|under|though|although|"
    r"also|off|here|there|even|just|like|found|saw|got|made|took|wrote|built|chose|kept|left|met|ran|sent|see|note|"
    rf"{_HABIT})\b)[a-z-]{{3,}} (?:the|an?|all|this|these|our) "
)
_WE = r"\b(?:we|i|the team)(?:'ve| have| has| had)?(?: \w+ly| also| just| now| then)? "
_PAST_MOMENT = (
    r"\b(?:yesterday|last (?:night|week|month)|this (?:morning|afternoon)|overnight|over the weekend|today"
    r"|(?:on|last) \w+day|on \d{1,2} [a-z]{3,9}|on \d{4}-\d\d-\d\d|at \d\d?(?::\d\d| ?[ap]m))\b"
)
_SPAN = r"\bfor (?:about |nearly |over |almost )?(?:\S+ ){1,2}(?:seconds|minutes?|hours?)\b"
_HARM = r"\b(?:failed|crashed|lost|broke|delayed|locked|exhausted|leaked|expired|ran out|rolled back|returned 5\d\d)"

_OPENER = r"^(?:(?:please|also|then|let's|maybe|ideally|eventually|later),? )?(?:re-?)?"

_CUES: dict[str, list[tuple[float, str]]] = {
    "decision": [
        (4, r"(?<!n't )(?<!not )(?<!be )(?<!yet )\b(?:decided|chose|opted|settled on|signed off on|ruled out)\b"),
        (4, r"\b(?:(?:going|went|go|sticking|stick|staying) with|agreed (?:to|on|that)|consensus|won't fix)\b"),
        (3, rf"(?:^|{_WE})(?:picked|selected|rejected|adopted|approved|accepted|switched)\b"),
        (3, r"\b(?:was|were) (?:chosen|picked|selected|rejected|adopted|preferred)\b"),
        (3, r"^(?:use|keep|store|run|we (?:can't|cannot) use) .*\b(?:because|since|instead of|rather than)\b"),
        (1, r"\b(?:is|are) (?:\w+ed|kept|held|set|built|run|sent|written)\b.*\b(?:because|so that|, since)\b"),
        (3, rf"{_WE}{_CHOSE}\b|\b(?:the|our) (?:decision|choice) (?:is|was)\b"),
        (2, rf"^{_CHOSE}(?<=ed)\b|\b(?:was|were|is being|are being) {_CHOSE}\b"),
        (3, r"\bwe(?:'re| are) (?:\w+ )?(?:moving|switching|keeping|dropping|using|adopting|replacing|not \w+ing)\b"),
        (3, r"\b(?:will|we'll) (?:now |not |no longer )?(?:use|keep|stay|remain|adopt)\b|\bwe (?:will not|won't)\b"),
        (3, r"^we(?: no longer \w+| (?:aren't|are not) going to|'re not going to)\b"),
        (2, r"\bwe (?:now |no longer |don't |do not )?(?:use|keep|store|run|hold|cache|host|support|deploy)\b"),
        (2, r"\b(?:on purpose|deliberately|intentionally|by design|trade-?off|in favou?r of|we considered)\b"),
        (2, r"\bwe(?: will|'ll)\b|\b(?:not|n't) worth\b|\bgood enough\b|^let's (?:keep|use|not|stay)\b"),
        (1, r"\b(?:instead of|rather than)\b"),
        (1, r"\b(?:because|since|so that|to (?:save|cut|avoid|reduce|keep))\b|, (?:so|as)\b"),
        (1, r"\b(?:now|stays?|remains?)\b"),
        (3, r"决定|決定|采用|採用|ことにし|결정|решили|выбрали|entschieden|décidé|choisi|decidi(?:mos|do)|elegimos"),
    ],
    "task": [
        (3, rf"{_OPENER}{_WORK}(?= ){_NOT_AN_ORDER}"),
        (2, _ANY_ORDER),
        (2, r"^(?:th\w+|it) .*\b(?:should|could|can) (?:\w+ )?be (?:refactor|remov|replac|mov|renam|merg|unif|fix)"),
        (
            3,
            rf"\b(?:might|may|would) (?:want|like|need) to\b|\bmust {_WORK}\b.* by "
            r"|(?:\bconsider|(?<!never )(?<!not )(?<!n't )\bworth) (?!knowing|noting)\w+ing\b",
        ),
        (1, r"^(?:we|i) (?:should|could|must)\b(?! (?:always|never|not))|\b(?:probably|ideally|hack|for now)\b"),
        (1, r"^(?:we|i) should\b(?! (?:always|never|not))"),
        (3, r"\b(?:(?:still|we|i|someone|somebody) (?:\w+ )?(?:needs?|have to|has to)|^needs?|needs? \w+ing)\b"),
        (4, r"\b(?:todo|still to do|remember to|next steps?|action item|follow[- ]up|deferred|postponed)\b"),
        (4, r"(?:n't|not) forget\b|\bput off\b|\bpunt(?:ed|ing)\b|\bin a (?:later|separate|future) (?:pr|change)\b"),
        (
            3,
            r"\b(?:for later|at some point|out of scope|would be (?:nice|good|useful)|nice to have|plan(?:ning)? to)\b",
        ),
        (3, rf"\b(?:we|i|someone|somebody) (?:should|could|ought to|want to) (?:\w+ )?{_WORK}\b"),
        (3, r"\b(?:not|n't) (?:yet )?(?:been )?(?:implemented|written|done|migrated|covered|documented)\b"),
        (
            2,
            rf"\b(?:will|'ll|(?<!not )going to) {_WORK}\b"
            r"|\bneeds? (?:an?|to|more|some)\b|\b(?:ought|remains?|yet) to\b",
        ),
        (2, r"\b(?:can|should|has to|have to) be \w+(?:ed|en)\b.*\b(?:once|after|before|when)\b"),
        (1, r"\b(?:next (?:sprint|week|quarter|release)|this (?:week|sprint)|by \w+day|eventually|later|yet)\b"),
        (3, r"需要|待办|必要がある|해야|нужно|надо|müssen noch|il faut|hay que|tenemos que|precisamos"),
    ],
    "issue": [
        (3, r"\b(?:bug(?:gy)?|broken|regression(?! test| suite)|flaky|race condition|deadlocks?|segfaults?|n\+1)\b"),
        (3, r"\b(?:leaks|(?:is|are) leaking|(?:memory|connection|a) leak)\b|\bmisconfigured\b"),
        (3, r"\b(?:fails(?! closed| open| fast)|crashes|hangs|breaks|panics|freezes|times out|mangles|corrupts)\b"),
        (3, r"\b(?:is|are|been|keeps?|started|still) (?:failing|crashing|hanging|timing out|throwing)\b"),
        # What would go wrong, or is kept from going wrong, is no open bug.
        (-2, r"\b(?:would|rather than|instead of|on purpose|deliberately|by design|prevents?|avoids?|guards?)\b"),
        (3, r"(?:n't|not|no longer|never|stopped) (?:work|load|match|render|start|open|update|fire|reach|finish|show)"),
        (3, r"\b(?:does nothing|(?<!ed )(?<!cut )(?<!set )off by|incorrect(?:ly)?|wrong(?:ly)?|vulnerab\w+)\b"),
        (3, r"\b(?:users?|customers?|people|admins?) (?:can't|cannot|are unable|report|complain)"),
        (2, r"\b(?:silently|throws|failing|crashing)\b"),
        (2, r"\b(?:ignores|corrupted|overwrites|truncates|loses|skips|swallows|garbled|orphaned)\b"),
        (2, r"\b(?:fail|crash|error out|time out|stuck|stale|(?:is|are) missing|too (?:slow|long)|is slow|problem)\b"),
        (2, r"\b(?:(?:doesn't|does not) (?:handle|check|respect|validate|close|escape)|flawed|dies|is red|misses)\b"),
        (3, r"\bsays? .* but\b|\bcan (?:see|read|edit|delete) (?:an)?other\b"),
        (1, r"\bsince (?:v?\d|last |yesterday|\w+day|the \w+ (?:upgrade|deploy|release|update))"),
        (2, r"\b(?:even (?:when|though|if|after)|twice|but (?:\w+ ){1,3}actually|without (?:any )?warning)\b"),
        (2, r"\b(?:returns?|gives?|gets?|with) (?:an? )?(?:http )?(?:5\d\d|40[0-9])s?\b|\w(?:error|exception)\b"),
        (1, r"\b(?:can't|cannot|doesn't|don't|isn't|aren't|does not|unable to|errors?|duplicate[sd]?|still)\b"),
        (1, r"\b(?:when|whenever|if|sometimes|intermittently|randomly|on (?:ios|android|safari|firefox|windows))\b"),
        (3, r"崩溃|报错|失败|クラッシュ|不具合|バグ|오류|ошибк|падает|не работает|stürzt|funktioniert nicht|\bfalla\b"),
    ],
    "norm": [
        (4, r"^(?:we |please )?(?:always|never)\b"),
        (3, r"^(?:please )?(?:avoid|prefer|(?:do not|don't)(?! forget| know))\b|^(?:make sure|ensure) (?:every|each) "),
        # A norm is general and goes into every briefing, so words that point at one place count against it.
        (-2, r"\b(?:here|this (?!repo|project|team|codebase)|these|probably|ideally|as well)"),
        (4, r"\b(?:by convention|as a rule|(?:our|the|team) (?:policy|rule|convention) is|from now on|going forward)"),
        (3, r"\b(?:must|shall|may not|should (?:always|never)|forbidden|prohibited|mandatory|not allowed)\b"),
        (3, r"^(?:every|each|all|any|only|no)\b.*\b(?:needs?|requires?|ha(?:s|ve) to|should|may|gets?|go(?:es)?)\b"),
        (2, rf"^{_HABIT}(?= ){_NOT_AN_ORDER}|^(?:when|whenever|before|if) (?:you|\w+ing)\b[^,]*, (?!the |it |an? )"),
        (2, r"\b(?:(?:is|are) required|belongs? in|(?:before|after) (?:every|each))\b"),
        (1, r"\b(?:always|requires?|(?:on|for) (?:every|each))\b"),
        (2, r"^(?!we |i |someone |somebody |it |the )(?:\S+ ){1,4}should\b"),
        (1, r"^(?:every|each|all|any|no)\b|\bnever\b|, not\b"),
        (3, r"禁止|必须|不得|てはいけない|금지|нельзя|запрещено|всегда|niemals|toujours|jamais|siempre|nunca"),
    ],
    "question": [
        (7, r"^(?:\S+ ){3,}\S*(?<!\?)\?$|.{6}？$"),
        (6, r"\b(?:open question|undecided|(?:unclear|not sure|unsure|wondering) (?:if|whether|how|why|what|who|wh))"),
        (6, r"(?:n't|not) (?:yet )?(?:know|decided)(?: yet)? (?:if|whether|how|why|what|who|which|when|on)\b"),
        (3, r"^(?:how|why|what|who|where|when|which) (?:do|does|did|should|can|is|are) (?:\S+ ){2}|^(?:should|do) we "),
    ],
    "incident": [
        (5, r"\b(?:post-?mortem|sev ?-?[0-3]|(?:was|were|went) (?:down|offline|unavailable)|got paged|took down)"),
        (4, r"\btook out\b.*\b(?:api|site|service|production|cluster|database)\b"),
        (3, r"\b(?:an|the|\w+'s) (?:\w+ )?(?:outage|incident|breach)\b"),
        (4, rf"^(?=.*(?:{_PAST_MOMENT}|{_SPAN}))(?=.*{_HARM})"),
        (1, rf"{_PAST_MOMENT}|{_SPAN}"),
        (1, r"\b(?:production|prod|on-call|rolled back|customers)\b"),
    ],
    # A plain statement is a note without any cue. These keep a gotcha, which tells of a failure, from being a bug.
    "note": [
        (6, r"^(?:(?:it )?turns out|watch out|beware|be (?:careful|aware)|careful|heads up|til|fyi|note|apparently)\b"),
        (6, r"\b(?:(?:keep|bear) in mind|remember that|good to know|worth (?:knowing|noting)|gotcha|the hard way)\b"),
        (
            6,
            r"^(?:(?:we|i|today i) )?(?:learn(?:ed|t)|noted) that\b"
            r"|\b(?:the trick is|(?:is|that's) (?:expected|normal))\b",
        ),
        # The text gives the way round the failure, or the condition under which there is none.
        (4, rf"\b(?:unless|otherwise|by default|you (?:need|have) to|you must)\b|(?:[;:]|,? so) (?:just )?{_ADVICE} "),
        (3, r"\b(?:if|when|until) you\b|^to \w+ [^,]+, "),
    ],
    "artifact": [
        (6, rf"(?:^|{_WE})(?:fixed|resolved|patched)\b(?! (?:by|size|width))"),
        (6, r"\b(?:been|was|is now) (?:fixed|resolved)\b"),
        (3, rf"(?:^|{_WE}){_DID}\b"),
        (3, r"\b(?:is|are) (?:documented|described|written up|specified|recorded) (?:in|at|on)\b"),
        (1, r"\b(?:spec|specification|runbook|doc|diagram|report|rfc|contract|guide|wiki|write-?up)\b"),
        (1, r"\b(?:describes|specifies|documents|(?:lives?|is|are|it's) (?:in|at)|ready for review)\b"),
        (1, r"https?://|\.(?:md|pdf|rst|docx)\b"),
    ],
}

CUES = {kind: [(weight, re.compile(pattern)) for weight, pattern in cues] for kind, cues in _CUES.items()}

# A sentence that records nothing.
CHATTER = re.compile(
    r"^good (?:morning|afternoon|evening)\b|^(?:thanks|thank you|ok(?:ay)?|hi|hello|hey|hm+|lgtm|sounds good)\b"
    r"(?:\W+\w+){0,3}\W*$|[?？]$"
)

# The author's own taste. "We prefer" is the team's, and "I like that we ..." or "I'd like to ..." is no taste.
PERSONAL = re.compile(
    r"^(?:(?:personally|btw|fyi|also|remember(?: that)?|(?:for|in|when|with) [^,]{1,60}),? )?"
    r"(?:i(?: \w+ly| much| always| do)? (?:prefer|(?:like|love|dislike|hate|(?:don't|do not) like|can't stand)"
    r"(?! (?:that|how|the idea)\b))|i (?:always|never) want|i(?:'d| would) (?:rather|prefer)"
    r"|my (?:own |personal )?(?:preference|preferred|taste))\b(?!.*\?$)"
)
PERSONAL_LABELS = ("preference", "pref", "my-preference", "personal-preference")

# Words that name a type when a text opens with one and a colon. A type's own name does too.
LABELS = {
    label: kind
    for kind, labels in {
        "decision": "decided adr",
        "task": "todo to-do deferred defer later follow-up followup action action-item next chore",
        "issue": "bug fixme defect problem known-issue regression",
        "norm": "rule convention policy guideline",
        "question": "q open-question",
        "incident": "outage postmortem",
        "artifact": "spec doc done",
        "note": "gotcha lesson lesson-learned lessons-learned learned fact til tip fyi nb caveat pitfall heads-up "
        + " ".join(PERSONAL_LABELS),
    }.items()
    for label in labels.split()
}
