"""Several `loreboard mcp` processes of one person, sharing a backlog."""

import asyncio
import json
import random
from collections import defaultdict

import pytest

from loreboard.runtime.core import Core
from loreboard.services.queue import leases
from loreboard.settings import Settings
from tests.server.mcp.test_stdio import called, host
from tests.support import node, write_graph
from tests.support.hooks import Agent
from tests.support.terminal import Terminal

pytestmark = pytest.mark.slow

# How hosts show a hook the result of a tool.
REPLIES = {
    "text": lambda result: result.content[0].text,
    "blocks": lambda result: [{"type": "text", "text": result.content[0].text}],
    "json": lambda result: json.dumps(result.structured_content),
    "whole": lambda result: result.model_dump(mode="json", by_alias=True),
}


def with_tasks(tmp_path, *names):
    terminal = Terminal(tmp_path)
    tasks = (node(f"task-{name}", project="shop", status="open") for name in names)
    terminal.run("import", write_graph(tmp_path / "graph", *tasks))
    return terminal


def expiries(terminal):
    with Core(Settings(home=terminal.home)) as core:
        return {lease.node_id: lease.expires for lease in leases.live(core)}


async def refused(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error
    return result.content[0].text


def test_a_task_passes_to_another_process_only_once_the_first_has_ended(tmp_path):
    terminal = with_tasks(tmp_path, "a", "b")

    async def agents():
        async with host(terminal) as two:
            async with host(terminal) as one:
                first = (await called(one, "claim", id="task-a"))["lease"]["session"]
                assert (await called(one, "claim", id="task-a"))["lease"]["session"] == first
                for arguments in ({}, {"session": first}):
                    assert first in await refused(two, "claim", id="task-a", **arguments)
                    assert first in await refused(two, "release", id="task-a", **arguments)
                assert (await called(two, "set_status", id="task-a", status="active"))["lease"]["error"] == "conflict"
                assert [item["id"] for item in (await called(two, "my_queue"))["items"]] == ["task-b"]
            assert "release it, giving that session" in await refused(two, "claim", id="task-a")
            await called(two, "release", id="task-a", session=first)
            assert (await called(two, "claim", id="task-a", session=first))["lease"]["session"] != first
            assert (await called(two, "claim", id="task-b", session="mine"))["lease"]["session"] == "mine"
            # The person outranks their agents.
            terminal.run("done", "task-a", "Done by hand.")
            terminal.run("release", "task-b")

    asyncio.run(agents())
    assert expiries(terminal) == {}


def test_closing_a_task_that_another_process_holds_warns(tmp_path):
    terminal = with_tasks(tmp_path, "a", "b", "c")

    async def agents():
        async with host(terminal) as one, host(terminal) as two:
            for name in "abc":
                session = (await called(one, "claim", id=f"task-{name}"))["lease"]["session"]
            assert (await called(one, "done", id="task-a", reason="Mine."))["warnings"] == []
            [warning] = (await called(two, "done", id="task-b", reason="Not mine."))["warnings"]
            assert f"(session {session}) had claimed task-b" in warning
            assert (await called(two, "done", id="task-b", reason="Not mine."))["warnings"] == []
            [warning] = (await called(two, "set_status", id="task-c", status="abandoned"))["warnings"]
            assert "had claimed task-c" in warning

    asyncio.run(agents())
    assert expiries(terminal) == {}


def test_hooks_renew_what_their_own_process_claimed_even_after_it_restarts(tmp_path):
    terminal = with_tasks(tmp_path, *REPLIES, "status", "next", "theirs")
    agent = Agent(terminal)

    async def use(client, shown, name, **arguments):
        agent.use(f"mcp__loreboard__{name}", shown(await client.call_tool(name, arguments)), **arguments)

    async def agents():
        async with host(terminal) as two:
            theirs = (await called(two, "claim", id="task-theirs"))["lease"]["session"]
            async with host(terminal) as one:
                for name, shown in REPLIES.items():
                    await use(one, shown, "claim", id=f"task-{name}")
                    await use(one, shown, "claim", id="task-theirs", session=theirs)
                    await use(one, shown, "set_status", id="task-theirs", status="active")
                await use(one, REPLIES["text"], "set_status", id="task-status", status="active")
                await use(one, REPLIES["text"], "claim_next")
            await use(two, REPLIES["json"], "claim", id="task-text")

    asyncio.run(agents())
    before = expiries(terminal)
    for path in (terminal.home / "hooks" / "conversations").iterdir():
        path.write_text(json.dumps(json.loads(path.read_text()) | {"looked": 0}))
    agent.use("Edit")
    renewed = {node_id for node_id, expires in expiries(terminal).items() if expires > before[node_id]}
    assert renewed == {f"task-{name}" for name in (*REPLIES, "status", "next")}


def backlog():
    """Return 20 epics of 9 tasks each, and for each of the 200 what must be finished before it starts."""
    chance, edges, before = random.Random(1), defaultdict(list), {}
    for number in range(20):
        epic, children = f"task-{number}", [f"task-{number}-{part}" for part in range(9)]
        blockers = [f"task-{chance.randrange(number)}"] if number % 3 == 2 else []
        before[epic] = {*blockers, *children}
        for blocker in blockers:
            edges[blocker].append(f"blocks {epic}")
        for part, child in enumerate(children):
            siblings = chance.sample(children[:part], min(part, chance.randrange(3)))
            before[child] = {*blockers, *siblings}
            edges[child].append(f"child-of {epic}")
            for sibling in siblings:
                edges[sibling].append(f"blocks {child}")
    # What must wait is the most urgent, so that priority alone would hand it out too soon.
    files = [node(task, *edges[task], status="open", priority="p1" if before[task] else "p3") for task in before]
    return files, before


def test_eight_processes_drain_a_backlog_each_task_once_and_none_before_its_blockers(tmp_path):
    terminal, (files, before) = Terminal(tmp_path), backlog()
    terminal.run("import", write_graph(tmp_path / "graph", *files))
    taken, finishing, finished = [], set(), set()

    async def work(started, progress):
        async with host(terminal, options=("--tools", "daily")) as client:
            await client.list_tools()
            await started.wait()
            while len(finished) < len(before):
                seen, reply = len(finished), await called(client, "claim_next")
                if reply["status"] == "empty":
                    async with progress:
                        await progress.wait_for(lambda seen=seen: len(finished) > seen)
                    continue
                task = reply["item"]["id"]
                assert before[task] <= finishing
                taken.append((task, reply["lease"]["session"]))
                await called(client, "comment", id=task, text="Started.")
                finishing.add(task)
                assert (await called(client, "done", id=task, reason=f"Did {task}."))["warnings"] == []
                async with progress:
                    finished.add(task)
                    progress.notify_all()

    async def agents():
        started, progress = asyncio.Barrier(8), asyncio.Condition()
        async with asyncio.timeout(600), asyncio.TaskGroup() as group:
            for _ in range(8):
                group.create_task(work(started, progress))

    asyncio.run(agents())
    assert sorted(task for task, _ in taken) == sorted(before)
    assert len(before) == 200
    assert len({session for _, session in taken}) > 1
    assert expiries(terminal) == {}
    assert terminal.json("next")["items"] == []
