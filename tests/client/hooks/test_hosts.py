"""Conversations in each host's own events, through the command lines that `connect` wrote."""

import json
import tomllib

import jsonschema
import pytest

from benchmarks.harness import agent_session
from loreboard.client.hosts import HOSTS
from tests.support import call_tool, new_member, node, outside_data, put, read
from tests.support.hooks import Agent, repository
from tests.support.hosts import STAND_INS, Codex, Cursor, Gemini
from tests.support.terminal import Terminal

SEATS = "How long do we hold unpaid seats at checkout?"
FILES = ("fares.py", "tax rates.py", "mail.py")


@pytest.fixture(scope="module", autouse=True)
def known(server):
    put(
        server,
        node("brief-shop", body="We sell ferry tickets."),
        node("dec-hold", title="Hold unpaid seats at checkout", summary="For ten minutes.", project="shop"),
        node("task-refunds", title="Build refunds", project="shop", status="open"),
        *(node(f"norm-{name[:3]}", project="shop", paths=f"[{name}]") for name in FILES),
    )


def connected(folder, server, *keys):
    terminal = Terminal(folder, server)
    for name in FILES:
        (terminal.cwd / name).touch()
    (terminal.cwd / ".spor").write_text("repo: shop\n")
    repository(terminal.cwd)
    for key in keys:
        terminal.run("connect", key)
    return terminal


def converse(host):
    briefing = host.starts()
    assert all(part in briefing for part in ("ferry tickets", "task-refunds", "`Loreboard: <node id>`"))
    assert "dec-hold" in host.is_asked(SEATS)
    assert "norm-far" in host.reads("fares.py")
    edited = host.edits(*FILES)
    assert [name in edited for name in ("norm-far", "norm-tax", "norm-mai")] == [False, True, True]
    if host.subagent:
        told = host.delegates()
        assert ("ferry tickets" in told, "task-refunds" in told) == (True, False)

    again = host.compacts() + host.is_asked(SEATS)
    assert (again.count("ferry tickets"), again.count("dec-hold")) == (1, 1)
    assert host.is_asked(SEATS) == ""
    host.runs("git commit -am Fix")
    reminder = host.stops()
    assert "decided" in reminder
    assert host.is_asked(reminder) == host.stops() == ""


@pytest.mark.slow
@pytest.mark.parametrize("key", HOSTS)
def test_each_host_is_told_everything_once_when_all_are_connected(tmp_path, server, key):
    terminal = connected(tmp_path, server, *HOSTS)
    converse(STAND_INS[key](terminal))
    assert Agent(terminal).journal() == []


@pytest.mark.slow
@pytest.mark.parametrize("key", HOSTS)
def test_a_capture_takes_the_edited_file_and_puts_off_the_reminder(tmp_path, server, key):
    terminal = connected(tmp_path, server, key)
    host = STAND_INS[key](terminal)
    host.edits("mail.py")
    put(server, node(f"dec-{key}", title="Send mail through a queue", project="shop"))
    assert "mail.py" in host.uses(host.capture, {"text": "Send mail through a queue"}, f"captured dec-{key}")
    assert read(server, f"dec-{key}")["frontmatter"]["paths"] == "mail.py"
    server.post(f"/v1/nodes/dec-{key}/retract", {"reason": "Done with"})
    host.runs("git commit -am Fix")
    assert host.stops() == ""


@pytest.mark.slow
@pytest.mark.parametrize("key", HOSTS)
def test_a_claim_by_the_agents_mcp_server_is_renewed(tmp_path, server, key):
    host, task = STAND_INS[key](connected(tmp_path, server, key)), f"task-{key}"
    put(server, node(task, project="depot", status="open"))
    granted = call_tool(server, "claim", {"id": task, "session": "mcp-0123456789ab"})
    host.uses(host.capture.replace("capture", "claim"), {"id": task}, granted.content[0].text)
    # A claim that is refused shows the lease.
    refused = server.request("POST", f"/v1/nodes/{task}/claim", {}, token=new_member(server, f"bo-{key}"))
    assert refused.json()["holder"]["expires"] > granted.structured_content["lease"]["expires"]


@pytest.mark.slow
@pytest.mark.parametrize("key", ["cursor", "vscode", "copilot"])
def test_claude_codes_hooks_answer_a_host_that_has_none_of_its_own(tmp_path, server, key):
    host = STAND_INS[key](connected(tmp_path, server, "claude"))
    assert "ferry tickets" in host.starts()
    assert "dec-hold" in host.is_asked(SEATS)
    assert "norm-far" in host.reads("fares.py")


@pytest.mark.slow
def test_one_mcp_server_answers_the_hooks_of_every_host(tmp_path, server):
    terminal = connected(tmp_path, server, *HOSTS)
    with agent_session(terminal.cwd, Codex(terminal).env):
        for key, kind in STAND_INS.items():
            assert "norm-far" in kind(terminal, key).reads("fares.py")
        event = json.dumps(Codex(terminal).event("SessionStart", "", {}))
        env = Codex(terminal, PYTHONPROFILEIMPORTTIME="1").env
        # On a busy machine a hook may give up on the server, and load the handlers itself.
        runs = (terminal.run("hook", "--host", "codex", stdin=event, **env) for _ in range(20))
        assert any("ferry tickets" in done.stdout and "json" not in done.stderr.split() for done in runs)


@pytest.mark.slow
def test_codexs_mcp_server_answers_hooks_although_it_gets_few_variables(tmp_path, server):
    terminal = connected(tmp_path, server, "codex")
    entry = tomllib.loads((terminal.cwd / HOSTS["codex"].file).read_text())["mcp_servers"]["loreboard"]
    usual = {"GIT_ASKPASS": "ask", "GIT_EDITOR": "vi", "no_proxy": "127.0.0.1", "LOREBOARD_CAPTURE_REMINDER": "off"}
    env = Codex(terminal, XDG_CONFIG_HOME=str(tmp_path), PYTHONPROFILEIMPORTTIME="1", **usual).env
    dropped = {*usual, "XDG_CONFIG_HOME", "PYTHONPROFILEIMPORTTIME"} - {*entry["env_vars"]}
    event = json.dumps(Codex(terminal).event("SessionStart", "", {}))
    with agent_session(terminal.cwd, {name: value for name, value in env.items() if name not in dropped}):
        runs = (terminal.run("hook", "--host", "codex", stdin=event, **env) for _ in range(20))
        assert any("ferry tickets" in done.stdout and "json" not in done.stderr.split() for done in runs)


@pytest.mark.slow
@pytest.mark.parametrize("path", ["/usr/bin:/bin", "/nowhere"])
def test_a_teammate_without_loreboard_sees_nothing(tmp_path, server, path):
    terminal = connected(tmp_path, server, *HOSTS)
    for kind in STAND_INS.values():
        host = kind(terminal, PATH=path)
        assert host.starts() == host.is_asked("seats " * 50_000) == host.reads("fares.py") == host.stops() == ""


@pytest.mark.slow
def test_a_rule_is_told_only_to_the_hosts_that_do_not_load_it(tmp_path, server):
    terminal = connected(tmp_path, server, *HOSTS)
    (terminal.cwd / ".spor").write_text("repo: kiosk\n")
    rule = "Always count parcels in whole grams."
    (terminal.cwd / "CLAUDE.md").write_text(f"- {rule}\n")
    terminal.run("import", ".", "--kind", "rules")
    told = {key for key, kind in STAND_INS.items() if rule in kind(terminal, key).starts()}
    assert told == {"codex", "gemini"}


@pytest.mark.slow
def test_an_aborted_turn_a_failed_tool_and_a_check_for_compression_change_nothing(tmp_path, server):
    terminal = connected(tmp_path, server, "cursor", "gemini")
    cursor, gemini = Cursor(terminal), Gemini(terminal, "two")
    cursor.edits(*FILES)
    assert cursor.stops("aborted") == ""
    assert "decided" in cursor.stops()

    failure = {"tool_input": {"file_path": "fares.py"}, "tool_response": {"error": {"message": "No"}}}
    assert gemini.send("AfterTool", tool_name="read_file", **failure) == ""
    gemini.send("PreCompress", trigger="auto")
    assert gemini.is_asked("thanks") == ""


@pytest.mark.slow
def test_codex_accepts_every_answer_by_its_published_schemas(tmp_path, server):
    schemas = {}
    for path in outside_data("codex-hooks").glob("*.command.output.schema.json"):
        schemas[path.name.partition(".")[0].title().replace("-", "")] = json.loads(path.read_text())
    host = Codex(connected(tmp_path, server, "codex"))
    converse(host)
    assert {name for name, _ in host.outputs} == set(schemas)
    for name, output in host.outputs:
        jsonschema.validate(output, schemas[name])
