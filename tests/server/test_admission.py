"""The order in which requests start."""

import asyncio
import threading

import pytest

from loreboard.model.api.capture import CAPTURE
from loreboard.model.api.nodes import PUT_NODE
from loreboard.model.api.queue import QUEUE
from loreboard.server import admission


async def started_after_each_ending(count):
    """Ask to admit many requests, and end them one by one. Return who had started before each ending."""
    started, seen = [], []
    ends = [asyncio.get_running_loop().create_future() for _ in range(count)]

    def start(number):
        started.append(number)
        return ends[number]

    tasks = [asyncio.create_task(admission.admit(lambda number=number: start(number))) for number in range(count)]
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
    monkeypatch.setattr(admission, "SLOT_SECONDS", 1000)
    seen = asyncio.run(started_after_each_ending(10))
    assert seen == [list(range(min(ended + admission.SLOTS, 10))) for ended in range(10)]


@pytest.mark.parametrize("hung", [admission.SLOTS, 3 * admission.SLOTS])
def test_work_that_hangs_does_not_stop_the_next_from_starting(hung):
    async def behind_hung_work():
        loop = asyncio.get_running_loop()
        waiting = [asyncio.create_task(admission.admit(loop.create_future)) for _ in range(hung)]
        await asyncio.sleep(0)
        answer = await asyncio.wait_for(admission.admit(lambda: loop.run_in_executor(None, str, "answered")), 20)
        return answer, any(task.done() for task in waiting)

    assert asyncio.run(behind_hung_work()) == ("answered", False)


@pytest.mark.parametrize("other", [None, PUT_NODE, QUEUE], ids=["read", "write", "another slow operation"])
def test_other_work_is_admitted_while_captures_hold_every_slot_of_their_gate(monkeypatch, other):
    monkeypatch.setattr(admission, "SLOT_SECONDS", 1000)
    started, model_answers = [], threading.Event()

    def capture():
        started.append(None)
        model_answers.wait()

    async def beside_hung_captures():
        captures = asyncio.gather(*(admission.in_thread(capture, CAPTURE) for _ in range(100)))
        await asyncio.sleep(0)
        try:
            return await asyncio.wait_for(admission.in_thread(lambda: len(started), other), 20)
        finally:
            model_answers.set()
            await captures

    assert asyncio.run(beside_hung_captures()) <= admission.SLOTS
    assert len(started) == 100
