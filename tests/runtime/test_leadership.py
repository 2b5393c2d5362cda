"""Who leads, with several cores on one home in this process."""

import pytest

from loreboard.cards.state import CardState
from loreboard.runtime.core import Core
from loreboard.runtime.leadership import Leadership, Rank
from loreboard.services.boards.chat.log import SERVER
from loreboard.services.boards.live.registry import Boards, open_board
from loreboard.settings import Settings
from loreboard.store import boards, leader


@pytest.fixture
def cores(home):
    # Their clocks are years apart.
    with Core(Settings(home=home)) as one, Core(Settings(home=home), clock=lambda: 1e9) as other:
        yield one, other


def leading(cores):
    for core in cores:
        core.part(Leadership).poll()
    return [core.part(Leadership).is_leader for core in cores]


def test_an_agent_yields_to_a_server_and_leads_again_when_that_resigns(cores):
    agent, server = (core.part(Leadership) for core in cores)
    assert leading(cores) == [False, False]
    agent.campaign(Rank.AGENT)
    assert leading(cores) == [True, False]
    server.campaign(Rank.SERVER)
    agent.campaign(Rank.AGENT_WITH_BOARDS)
    assert leading(cores) == [False, True]
    server.resign()
    assert leading(cores) == [True, False]


def test_a_deposed_leaders_values_are_refused_and_it_shows_the_new_leaders(cores):
    old, new = cores
    old.part(Boards).tick()
    board = open_board(old, "default")
    board.change(SERVER, "a", lambda _: {"id": "a"}, action="add")
    with board.driver.locked() as engine:
        refused = engine.slots["a"].state.completed_at
    new.part(Leadership).campaign(Rank.SERVER)
    open_board(new, "default").driver.drive()
    new.part(Boards).save()
    old.part(Boards).save()
    with old.database.reading() as connection:
        [(_, saved)] = boards.states_since(connection, "default", 0)
    with open_board(old, "default").driver.locked() as engine:
        shown = engine.slots["a"].state.completed_at
    assert refused > shown == CardState.load(saved).completed_at == new.clock()
    assert not old.part(Boards).led()


def test_a_jobs_interval_runs_on_when_the_lead_moves(cores):
    ran = []

    def offer():
        leading(cores)
        for name, core in zip("ab", cores, strict=True):
            core.part(Leadership).when_due("sweep", 1000, lambda name=name: ran.append(name))

    def age(seconds):
        with cores[0].database.writing() as connection:
            leader.set_last_run(connection, "sweep", leader.last_run(connection, "sweep") - seconds)
        offer()

    cores[0].part(Leadership).campaign(Rank.AGENT)
    offer()
    age(600)
    cores[1].part(Leadership).campaign(Rank.SERVER)
    offer()
    assert ran == []
    age(600)
    offer()
    assert ran == ["b"]


@pytest.mark.sqlite_only
def test_a_lone_process_leaves_its_liveness_file_untouched_and_sweeps_up_after_the_dead(cores, home):
    lock = cores[0].database.kind.liveness_lock("lone", 5)
    lock.renew()
    (home / "processes" / "dead").touch()
    before = (home / "processes" / "lone").stat().st_mtime_ns
    lock.renew()
    assert [(path.name, path.stat().st_mtime_ns) for path in (home / "processes").iterdir()] == [("lone", before)]
    lock.release()
