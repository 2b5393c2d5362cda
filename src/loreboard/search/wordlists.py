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

# The small talk of working with an agent. These count beside a topical word, but not on their own.
FILLER_WORDS = _words("""
    actually afternoon agree agreed ahead almost alright already amazing another answer anything anyway
    appreciate approved ask away awesome back bad best better bit break brilliant bye call carry change
    check cheers clear come continue cool correct day different done earlier either english enough even
    evening ever everything exactly excellent explain fair far fine finish finished first fix forget get
    give go goes going good got great guess hang happen happened happy help hold idea instead job keep
    know last later leave left less like little long longer look looking looks lot love lunch made make
    makes matter maybe mean meant mind minute mistake moment morning move need never next nice night
    nothing once one option pause perfect pick plain point pretty probably proceed put question quick quite
    ready really redo repeat rest revert right run said same say sec second see seems sense ship short
    shorter show skip something soon sound sounds start step stop stuff summarise summarize sure take
    talk tell thing things think thought time today tomorrow took try two understand undo wait want
    wanted way well whatever wonderful work worked working works worries worry wrap wrong
    даваи дальше продолжаи хорошо 继续 続け けて
""")
