"""Words that name no topic. A small graph cannot learn them from its own frequencies."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Never indexed or searched for. Spelled as `terms.fold` leaves them.
STOP_WORDS = _words("""
    a about after again all also am an and any are aren as at be because been before being both but by
    can cannot could couldn d did didn do does doesn doing don each else for from had hadn has hasn have
    haven having he her here him his how i if in into is isn it its just let ll m may me might more most
    much must my no nor not now of off on onto or other our ours out over re s shall she should shouldn
    so some still such t than that the their them then there these they this those though to too up us
    ve very was wasn we were weren what when where whether which while who whom whose why will with won
    would wouldn yet you your yours e.g i.e etc
    ah hello hey hi hm hmm lgtm nope oh ok okay please pls sorry thank thanks thx yeah yep yes

    а бы был была были было в вот все вы да для до если есть еще же за и из или к как когда ли мне мы на
    не нет но о об он она они от по при про с со так то только ты у уже что чтобы это этот я
    пожалуиста спасибо

    我们 你们 他们 这个 那个 什么 怎么 可以 一下 一个 没有 谢谢 好的
    する して した しま ます です さい くだ ださ この その ない ある いる から こと あり りが がと とう
""")

# The small talk of working with an agent. A prompt made only of these asks about nothing.
FILLER_WORDS = _words("""
    actually afternoon agree ahead almost already amazing another answer anything anyway appreciate ask
    away back bad best better bit break call carry change check clear come day decide decided different
    earlier either english enough even evening ever everything explain fair far finish finished first
    fix forget get give go goes going got guess hang happen happened happy help hold idea instead job
    keep know last later leave left less like little long longer look looking looks lot love lunch made
    make makes matter maybe mean meant mind minute mistake moment morning move need never night nothing
    once one option pause pick plain point pretty probably put question quick quite ready really redo
    remember remind repeat rest revert run said same say sec second see seems sense ship short shorter
    show skip something soon sound sounds start step stuff summarise summarize take talk tell thing
    things think thought time today tomorrow took try two understand undo want wanted way well whatever
    work worked working works worries worry wrap けて 続け
""")

# Filler that is a whole reply, not a keyword, even when it stands alone.
REPLIES = _words("""
    agreed alright approved awesome brilliant bye cheers continue cool correct done exactly excellent
    fine good great next nice perfect proceed right stop sure wait wonderful wrong даваи дальше
    продолжаи хорошо 继续
""")
