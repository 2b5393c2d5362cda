import pytest

from tests.support import call_tool, node, put
from tests.support.hooks import Agent, git, repository
from tests.support.terminal import Terminal


@pytest.fixture(scope="module")
def terminal(server, tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("files"), server)
    (repository(terminal.cwd) / "billing").mkdir()
    (terminal.cwd / "billing" / "fares.py").touch()
    put(
        server,
        *(node(f"norm-fare-{n}", project="shop", paths="[billing/fares.py]") for n in range(3)),
        node("dec-receipts", title="Receipt mail retries three times", project="shop"),
    )
    return terminal


def opens(agent, path, tool="Read", **fields):
    opened = {"file_path": str(agent.terminal.cwd / path)}
    return agent.context("PostToolUse", tool_name=tool, tool_input=opened, **fields)


def test_a_files_rules_are_told_once_to_each_agent_and_inform_a_follow_up(terminal):
    agent = Agent(terminal)
    assert opens(agent, "billing/fares.py").count("- **norm-fare") == 2
    assert opens(agent, "billing/fares.py", "Edit") == opens(agent, "../elsewhere/billing/fares.py") == ""
    assert opens(agent, "billing/fares.py", agent_id="helper").count("- **norm-fare") == 2
    assert agent.prompt("update the readme title") == ""
    follow_up = agent.prompt("ok, now fix it")
    assert [name in follow_up for name in ("norm-fare-0", "norm-fare-2")] == [False, True]


def test_compaction_forgets_which_files_were_told(terminal, server):
    put(server, node("note-cache", project="shop", paths="[billing]"))
    agent = Agent(terminal, "two")
    (terminal.cwd / "billing" / "tax.py").touch()
    assert "note-cache" in opens(agent, "billing/tax.py")
    agent.start("compact")
    assert "note-cache" in opens(agent, "billing/tax.py")


def test_a_conversation_keeps_each_repositorys_files_apart(terminal, server, tmp_path):
    put(server, node("norm-yen", project="kiosk", paths="[billing/fares.py]"))
    kiosk, agent = repository(tmp_path / "kiosk"), Agent(terminal, "four")
    (kiosk / "billing").mkdir()
    (kiosk / "billing" / "fares.py").touch()
    opens(agent, "billing/fares.py", "Edit")
    assert agent.context("UserPromptSubmit", prompt="ok, now fix it", cwd=str(kiosk)) == ""
    printed = terminal.run("add", "Decision: mail goes through a queue, because SMTP is slow.", cwd=kiosk).stdout
    added = {"tool_name": "Bash", "tool_input": {"command": "loreboard add x"}, "tool_response": {"stdout": printed}}
    assert agent.context("PostToolUse", cwd=str(kiosk), **added) == ""
    assert "norm-yen" in opens(agent, kiosk / "billing/fares.py", cwd=str(kiosk))


def test_a_file_in_another_worktree_is_told_its_rules_as_they_stand_there(terminal, server):
    put(server, node("norm-new", project="shop", paths="[new.py]"))
    git(terminal.cwd, "worktree", "add", "--detach", "trees/one")
    (terminal.cwd / "trees/one/new.py").touch()
    told = opens(Agent(terminal, "five"), "trees/one/new.py")
    assert ("norm-new" in told, "⚠" in told) == (True, False)


def test_a_hosts_own_message_gets_nothing_but_a_prompt_after_one_does(terminal):
    agent = Agent(terminal, "three")
    assert agent.prompt("<task-notification><summary>receipt mail retries</summary></task-notification>") == ""
    assert "dec-receipts" in agent.prompt("<system-reminder>Plan mode</system-reminder>\nreceipt mail retries?")


def test_brief_and_the_tool_take_files(terminal, server):
    assert "norm-fare-2" in terminal.run("brief", "--file", "fares.py", cwd=terminal.cwd / "billing").stdout
    assert "outside" in terminal.run("brief", "--file", "../x.py", status=1).stderr
    reply = call_tool(server, "query_graph", {"files": ["billing/fares.py"], "project": "shop"})
    assert "norm-fare-2" in reply.content[0].text
