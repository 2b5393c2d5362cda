import json
import os
import shutil

import pytest

from loreboard.runtime.core import Core
from loreboard.services.queue import leases
from loreboard.settings import Settings
from tests.support import edit, new_member, node, put, read, write_graph
from tests.support.hooks import Agent, commit, git, repository
from tests.support.terminal import Terminal

SEATS = "How long do we hold unpaid seats at checkout?"
HOLD = node("dec-hold", title="Hold unpaid seats at checkout", summary="For ten minutes.", project="shop")


@pytest.fixture(scope="module", autouse=True)
def known(server):
    put(
        server,
        HOLD,
        node("dec-fax", title="Orders come by fax", project="shop", status="rejected"),
        node("dec-bins", title="Number the bins", project="depot"),
        node("norm-utc", title="Store times in UTC"),
        node("task-refunds", title="Build refunds", project="shop", status="open"),
        node("question-vat", title="Which VAT rate applies?", project="shop", status="open"),
    )


@pytest.fixture
def terminal(tmp_path, server):
    return Terminal(tmp_path, server)


@pytest.fixture
def agent(terminal):
    return Agent(terminal)


def test_a_conversation_starts_with_a_compiled_briefing_the_queue_and_the_standing_text(agent, server):
    text = agent.start()
    for part in ("**dec-hold", "**norm-utc", "task-refunds [do]", "question-vat", "loreboard add", 'project "shop"'):
        assert part in text
    assert "dec-fax" not in text
    assert "dec-bins" not in text
    assert "dec-hold" not in agent.prompt(SEATS)
    assert set(server.get("/v1/briefing/shop")) == {"found", "graph_status"}
    assert agent.journal() == []


def test_a_long_briefing_is_cut_between_nodes_and_says_what_is_left_out(tmp_path):
    terminal = Terminal(tmp_path)
    entries = [f"### dec-n{number} — Rule\n\n{'Why 🙂. ' * 60}\n\n- a point\n\nEnd {number}." for number in range(66)]
    body = "\n\n".join(entries)
    assert len(body) > 30_000
    terminal.run("import", write_graph(tmp_path / "graph", node("brief-shop", body=body), HOLD))
    agent = Agent(terminal)
    text = agent.start()
    kept = text.count("### dec-n")
    assert 7000 < len(text.encode("utf-16-le")) // 2 < 10_000
    assert f"End {kept - 1}.\n\n[" in text
    assert f"left out: dec-n{kept}, " in text
    assert f"and {66 - kept - 8} more. The node brief-shop has all of it" in text

    # Naming the home also wins over a server in the environment.
    elsewhere = Agent(terminal, LOREBOARD_SERVER="http://server.invalid", LOREBOARD_HOME=str(tmp_path / "none"))
    assert "dec-hold" in elsewhere.prompt(SEATS, f"--home={terminal.home}", "--unknown")
    assert agent.journal() == []


def test_a_node_is_told_once_until_the_conversation_forgets_it(terminal, server):
    # With a stored briefing, a conversation's start tells of no node.
    put(server, node("brief-elsewhere", body="Welcome."), node("dec-wait", title=SEATS, project="elsewhere"))
    terminal.cwd = terminal.cwd.parent / "elsewhere"
    terminal.cwd.mkdir()
    agent = Agent(terminal, "../../escape")
    assert "dec-wait" in agent.prompt(SEATS)
    assert agent.prompt(SEATS) == ""
    assert "dec-wait" in Agent(terminal, "another").prompt(SEATS)
    agent.start("resume")
    assert agent.prompt(SEATS) == ""
    for source in ("compact", "clear"):
        agent.start(source)
        assert "dec-wait" in agent.prompt(SEATS)
    assert not list(terminal.user.parent.rglob("*escape*"))


def test_a_node_that_changes_is_told_again_and_one_that_is_withdrawn_gets_a_line(agent, server):
    put(server, *(node(f"dec-{word}", title=f"Invoices go through {word}") for word in ("kafka", "pigeon")))
    question = "Do invoices go through kafka or pigeon?"
    assert "dec-pigeon" in agent.prompt(question)
    edit(server, "dec-kafka", "Nothing.", "Three partitions.")
    text = agent.prompt(question)
    assert "Three partitions" in text
    assert "dec-pigeon" not in text

    put(server, node("dec-post", "supersedes dec-kafka", title="Use letters"))
    server.post("/v1/nodes/dec-pigeon/retract", {"reason": "It was a joke"})
    text = agent.prompt("Tidy the stylesheet")
    assert "dec-pigeon, shown earlier, has since been retracted" in text
    assert "dec-kafka, shown earlier, has since been superseded by dec-post" in text
    assert agent.prompt("Tidy the stylesheet") == ""


def test_small_talk_and_commands_inject_nothing_and_a_huge_prompt_is_answered(agent):
    for prompt in ("thanks, carry on", f"/review {SEATS}", ""):
        assert agent.prompt(prompt) == ""
    assert "dec-hold" in agent.prompt("\ud83d" + "at line 12 of trace\n" * 100_000 + f"\n{SEATS}")


def transcript(path, *calls, failed=False):
    with path.open("a") as file:
        for number, (name, arguments) in enumerate(calls):
            use = {"type": "tool_use", "id": f"{name}{number} {file.tell()}", "name": name, "input": arguments}
            result = {"type": "tool_result", "tool_use_id": use["id"], "is_error": failed}
            file.writelines(json.dumps({"message": {"content": [block]}}) + "\n" for block in (use, result))
        file.write('{"tool_use": cut short\n')
    return str(path)


def test_stop_asks_after_substantial_work_and_again_after_much_more(agent, terminal):
    agent.use("Edit")
    assert agent.send("Stop") is None
    agent.use("Bash", command="git commit -am Fix")
    assert agent.send("Stop", stop_hook_active=True) is None
    assert Agent(terminal, LOREBOARD_CAPTURE_REMINDER="off").send("Stop") is None
    assert "decided" in agent.context("Stop", stop_hook_active=False)
    agent.start("compact")
    for _ in range(4):
        agent.use("Bash", command="git commit -am More")
    assert agent.send("Stop") is None
    agent.use("Edit")
    assert "decided" in agent.context("Stop")
    assert agent.send("Stop") is None


@pytest.mark.parametrize("server_name", ["loreboard", "spor"])
def test_a_capture_puts_the_reminder_off_until_much_more_work_follows(agent, tmp_path, server_name):
    work, capture = [("Bash", {"command": "git commit"})] * 5, (f"mcp__{server_name}__capture", {})

    def stop_after(*calls):
        for name, arguments in calls:
            if "spor" not in name:
                agent.use(name, **arguments)
        return agent.context("Stop", transcript_path=transcript(tmp_path / "transcript", *calls))

    assert stop_after(*work, capture) == ""
    assert "decided" in stop_after(*work)


@pytest.mark.parametrize("call", [("mcp__loreboard__capture", {}), ("Bash", {"command": "cd x && loreboard add Hi"})])
def test_stop_is_quiet_once_something_is_captured(terminal, tmp_path, call):
    edits = [("Write", {})] * 3
    with (tmp_path / "long").open("wb") as file:
        file.seek(1 << 30)
        file.write(b"\n")
    transcript(tmp_path / "long", *edits)
    path = transcript(tmp_path / "long", call, failed=True)
    assert "decided" in Agent(terminal, "failed").context("Stop", transcript_path=path)
    told = Agent(terminal, "told")
    told.use(call[0], **call[1])
    assert told.send("Stop", transcript_path=path) is None
    assert Agent(terminal, "read").send("Stop", transcript_path=transcript(tmp_path / "long", call)) is None


def test_hooks_renew_their_own_claims_and_no_others(agent, terminal, server):
    sessions = {"bound": "one", "named": "my-name", "bare": "", "byhand": "", "theirs": "two", "theirbare": ""}
    sessions |= {"reserved": "one"}
    put(server, *(node(f"task-{name}", project="shop", status="open") for name in sessions))
    for name, session in sessions.items():
        server.post(f"/v1/nodes/task-{name}/claim", {"session": session})
    server.post("/v1/nodes/task-reserved/reserve", {})
    other = Agent(terminal, "two")
    other.use("Bash", {"stdout": "Claimed task-theirbare"}, command="loreboard next --claim")
    agent.use("mcp__loreboard__claim", id="task-named", session="my-name")
    agent.use("mcp__loreboard__claim", id="task-bare")

    def expiries():
        # A claim that is refused shows the lease, and leaves it as it is.
        replies = {name: server.request("POST", f"/v1/nodes/task-{name}/claim", {}, token=bo) for name in sessions}
        return {name: reply.json()["holder"] for name, reply in replies.items()}

    bo = new_member(server, "bo")
    before = expiries()
    agent.use("Edit")
    assert expiries() == before
    for path in (terminal.home / "hooks" / "conversations").iterdir():
        path.write_text(json.dumps(json.loads(path.read_text()) | {"looked": 0}))
    agent.use("Edit")
    after = expiries()
    assert {name for name in sessions if after[name] != before[name]} == {"bound", "named", "bare", "byhand"}
    assert after["bare"]["session"] is None


def test_commits_are_linked_once_wherever_they_were_made(agent, terminal, server):
    shop = repository(terminal.cwd)
    put(server, node("task-a"), node("task-b"), node("repo-shop", slugs="[shop]"))
    earlier = commit(shop, "Earlier\n\nSpor: task-a, task-b\n\nCo-Authored-By: Bo <bo@example.test>")
    agent.start()
    assert "root:" in read(server, "repo-shop")["raw"]
    git(shop, "switch", "-c", "side")
    aside = commit(shop, "Aside\n\nsubstrate: task-a\nLoreboard: is well-liked here")
    git(shop, "switch", "main")
    assert agent.prompt("thanks") == ""
    own = commit(shop, "Own\n\nLoreboard: task-missing\nLoreboard: task-a")
    agent.use("Bash", command="git commit")
    assert read(server, "task-a")["frontmatter"]["commits"] == [f"shop@{sha}" for sha in (earlier, aside, own)]
    assert read(server, "task-b")["frontmatter"]["commits"] == [f"shop@{earlier}"]

    commit(shop, "Later")
    agent.send("Stop")
    [line] = agent.journal()
    assert "task-missing" in line


def test_old_conversations_are_forgotten(agent, terminal):
    agent.prompt(SEATS)
    [old] = (terminal.home / "hooks" / "conversations").iterdir()
    kept = shutil.copy(old, old.with_name("recent.json"))
    os.utime(old, (0, 0))
    Agent(terminal, "two").start()
    assert not old.exists()
    assert kept.exists()


def test_on_the_local_home_a_hook_renews_a_claim_and_links_a_commit(tmp_path):
    agent = Agent(terminal := Terminal(tmp_path))
    terminal.run("import", write_graph(tmp_path / "graph", node("task-a", project="shop", status="open")))
    lease = terminal.json("claim", "task-a")["lease"]
    sha = commit(repository(terminal.cwd), "Fix\n\nSpor: task-a")
    agent.use("Bash", command="git commit")
    assert "task-a" in terminal.run("blame", sha).stdout
    with Core(Settings(home=terminal.home)) as core:
        [renewed] = leases.live(core)
    assert renewed.expires > lease["expires"]
