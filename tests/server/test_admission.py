"""The order in which requests start."""

import asyncio

import pytest

from loreboard.server import admission as turns


async def started_after_each_ending(count):
    """Ask for many turns, and end them one by one. Return who had started before each ending."""
    started, seen = [], []
    ends = [asyncio.get_running_loop().create_future() for _ in range(count)]

    def start(number):
        started.append(number)
        return ends[number]

    tasks = [asyncio.create_task(turns.in_turn(lambda number=number: start(number))) for number in range(count)]
    for number, task in enumerate(tasks):
        await asyncio.sleep(0)
        seen.append(list(started))
        if number == 0:
            task.cancel()
        elif number == 1:
            ends[number].set_exception(ValueError())
        else:
            ends[number].set_result(None)
        await asyncio.wait([task])
    assert isinstance(tasks[1].exception(), ValueError)
    return seen


def test_requests_start_in_order_as_others_end_however_they_end(monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 1000)
    seen = asyncio.run(started_after_each_ending(10))
    assert seen == [list(range(min(ended + turns.AT_ONCE, 10))) for ended in range(10)]


@pytest.mark.parametrize("hung", [turns.AT_ONCE, 3 * turns.AT_ONCE])
def test_work_that_hangs_does_not_stop_the_next_from_starting(hung):
    async def behind_hung_work():
        loop = asyncio.get_running_loop()
        waiting = [asyncio.create_task(turns.in_turn(loop.create_future)) for _ in range(hung)]
        await asyncio.sleep(0)
        answer = await asyncio.wait_for(turns.in_turn(lambda: loop.run_in_executor(None, str, "answered")), 20)
        return answer, any(task.done() for task in waiting)

    assert asyncio.run(behind_hung_work()) == ("answered", False)
