"""`loreboard connect`, on projects that already have settings of their own."""

import codecs
import json
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from loreboard.cli.main import main
from loreboard.client import onboarding
from loreboard.client.connect import jsonc
from loreboard.client.connect.hooks import FORMATS, GUARD
from loreboard.client.hosts import HOSTS
from tests.support import git
from tests.support.terminal import Terminal

THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "make lint"}]}
THEIRS = {
    ".mcp.json": '{"mcpServers": {"db": {"command": "db", "env": {"KEY": "their-secret"}}}}',
    ".claude/settings.json": json.dumps({"model": "é", "hooks": {"Stop": [THEIR_HOOK]}}, indent=4) + "\n",
    ".cursor/mcp.json": '{\n  "mcpServers": {}\n}\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "make lint"}]}}',
    ".vscode/mcp.json": '// ours\n{\n\t"servers": {\n\t\t"db": {"url": "http://db"}, // why\n\t\t/* gone */\n\t},\n}\n',
    ".codex/config.toml": '# top\nmodel = "x"\n\n[mcp_servers.db]\ncommand = "db" # why\n\n# next\n[tui]\nq = 1\n',
    ".gemini/settings.json": '{\n  "hooks": {"disabled": ["lint"]},\n  "theme": "dark" // why\n}',
    ".github/copilot-instructions.md": "",
    "AGENTS.md": "# Rules\n\nBe brief.",
}


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """A scratch user, whose commands run in this process."""
    terminal = Terminal(tmp_path)
    git(terminal.cwd, "init", "-q")
    monkeypatch.setattr(os, "environ", dict(terminal.env))
    monkeypatch.chdir(terminal.cwd)
    return terminal


def connect(*arguments, status=0):
    done = CliRunner().invoke(main, ["connect", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def write(files, encode=str.encode):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(encode(text))


def snapshot(root):
    paths = (path for path in root.rglob("*") if ".git" not in path.parts or path.name == "exclude")
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


def load(name):
    return (tomllib.loads if name.endswith(".toml") else jsonc.load)(Path(name).read_text("utf-8-sig"))


@pytest.mark.parametrize("windows", [False, True])
def test_connecting_twice_keeps_every_setting_and_removing_restores_every_byte(shell, windows):
    write(THEIRS, lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode() if windows else text.encode())
    Path("GEMINI.md").symlink_to("AGENTS.md")
    Path(".mcp.json").chmod(0o600)
    before = snapshot(shell.cwd)
    for key in (*HOSTS, "agents"):
        shown = connect(key, "--print")
        assert "loreboard" in shown
        assert "their-secret" not in shown
    assert snapshot(shell.cwd) == before

    for key in (*HOSTS, "agents"):
        assert "loreboard doctor" in connect(key)
    once = snapshot(shell.cwd)
    for spelling in (["claude-code"], ["Cursor"], ["VS Code"], ["vs", "code"], ["codex"], ["gemini-cli"]):
        assert "already has" in connect(*spelling)
    assert snapshot(shell.cwd) == once
    assert all(once[path][0] == mode for path, (mode, _) in before.items())

    for host in HOSTS.values():
        entry = load(host.file)[host.section]["loreboard"]
        assert (entry["command"], entry["args"]) == ("loreboard", ["mcp", "--tools", "daily"])
    assert "LOREBOARD_TOKEN" in load(".codex/config.toml")["mcp_servers"]["loreboard"]["env_vars"]
    hooks = load(".claude/settings.json")["hooks"]
    assert hooks["Stop"][0] == THEIR_HOOK
    for name in FORMATS["claude"].events:
        assert hooks[name][-1]["hooks"] == [{"type": "command", "command": f"loreboard hook{GUARD}", "timeout": 5}]
    assert Path("AGENTS.md").read_text().count("This project is `shop`") == 1
    assert '\n\t\t"loreboard": {\n\t\t\t"command"' in Path(".vscode/mcp.json").read_text()
    if windows:
        assert all(
            b"\n" not in Path(name).read_bytes().replace(b"\r\n", b"") for name in THEIRS if "\n" in THEIRS[name]
        )

    for key in HOSTS:
        connect(key, "--remove")
    assert "query_graph" in Path("AGENTS.md").read_text()
    connect("agents", "--remove")
    assert snapshot(shell.cwd) == before


def test_every_host_gets_the_onboarding_prompt_as_a_skill_until_the_last_that_shares_it_is_removed(shell):
    for key, host in HOSTS.items():
        connect(key)
        _, header, text = Path(host.skills, "loreboard-onboard/SKILL.md").read_text().split("---\n")
        assert yaml.safe_load(header) == {"name": "loreboard-onboard", "description": onboarding.DESCRIPTION}
        assert onboarding.TEXT in text
    for key in ("claude", "codex", "cursor", "vscode", "copilot"):
        connect(key, "--remove")
    assert [path.parts[0] for path in Path().rglob("SKILL.md")] == [".agents"]


def test_a_skills_folder_that_leads_out_of_the_project_is_left_alone(shell, tmp_path):
    (tmp_path / "skills").mkdir()
    Path(".claude").mkdir()
    Path(".claude/skills").symlink_to(tmp_path / "skills")
    assert "Wrote the hooks" in connect("claude")
    assert not any((tmp_path / "skills").iterdir())


@pytest.mark.parametrize(("other", "shared"), [("claude", ".mcp.json"), ("vscode", ".github/hooks/loreboard.json")])
def test_a_file_that_copilot_cli_shares_stays_until_both_hosts_are_removed(shell, other, shared):
    for first, second in (("copilot-cli", other), (other, "copilot-cli")):
        connect(first)
        connect(second)
        connect(first, "--remove")
        assert "loreboard" in Path(shared).read_text()
        connect(second, "--remove")
        assert [path.name for path in Path().iterdir()] == [".git"]


def test_connecting_again_updates_older_hooks_and_keeps_the_users_variables_and_timeout(shell):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "A=1 loreboard hook", "timeout": 9}]}]}
    write({".claude/settings.json": json.dumps({"hooks": hooks})})
    connect("claude")
    [group] = load(".claude/settings.json")["hooks"]["Stop"]
    assert group["hooks"] == [{"type": "command", "command": f"A=1 loreboard hook{GUARD}", "timeout": 9}]

    for own, wanted in (("", 120), ("tool_timeout_sec = 300\n", 300)):
        write({".codex/config.toml": f'[mcp_servers.loreboard]\ncommand = "loreboard"\n{own}'})
        connect("codex")
        assert load(".codex/config.toml")["mcp_servers"]["loreboard"]["tool_timeout_sec"] == wanted


def test_from_a_subfolder_it_writes_at_the_top_and_removes_the_folders_it_made(shell, monkeypatch):
    (shell.cwd / "src").mkdir()
    monkeypatch.chdir("src")
    before = snapshot(shell.cwd)
    for key in HOSTS:
        connect(key)
        assert (shell.cwd / HOSTS[key].file).exists()
    assert (shell.cwd / HOSTS["cursor"].rules).read_text().startswith("---\n")
    for key in HOSTS:
        connect(key, "--remove")
    assert snapshot(shell.cwd) == before
    assert "nothing to remove" in connect("claude", "--remove")


def test_a_path_of_this_machine_goes_in_the_file_that_git_ignores_and_runs(shell, tmp_path):
    connect("claude")
    os.environ["PATH"] = os.defpath
    home = tmp_path / "my graph"
    assert "names a path on this machine" in connect("claude", "--home", home)
    assert not Path(".claude/settings.json").exists()
    assert git(shell.cwd, "status", "--porcelain", "-uall", ":!.claude/skills") == b"?? .mcp.json\n"
    command = load(".claude/settings.local.json")["hooks"]["Stop"][0]["hooks"][0]["command"]
    assert shlex.split(command.removesuffix(GUARD)) == [
        str(Path(sys.executable).with_name("loreboard")),
        "hook",
        "--home",
        str(home),
    ]
    subprocess.run(["sh", "-c", command], input=b"{}", env=os.environ, check=True)


def test_http_writes_the_address_and_never_the_token_and_keeps_what_the_user_added(shell):
    assert "loreboard login" in connect("codex", "--http", status=1)
    os.environ.update(LOREBOARD_SERVER="https://lore.example.test", LOREBOARD_TOKEN="spor_pat_secret")
    write({".gemini/settings.json": '{"mcpServers": {"loreboard": {"command": "old", "timeout": 9}}}'})
    for key, host in HOSTS.items():
        said = connect(key) + connect(key, "--http")
        wanted = host.config("https://lore.example.test/mcp?tools=daily")
        wanted[host.section]["loreboard"] |= {"timeout": 9} if key == "gemini" else {}
        assert load(host.file) | {"hooks": {}} == wanted | {"hooks": {}}
        assert "spor_pat_secret" not in said + str(snapshot(shell.cwd))
    connect("vscode")
    assert "inputs" not in load(".vscode/mcp.json")


@pytest.mark.parametrize(
    ("key", "name", "content", "cause"),
    [
        ("claude", ".claude/settings.json", b'{\n"a": 1\n"b": 2}', "line 3"),
        ("claude", ".claude/settings.json", b'{"hooks": {"Stop": {}}}', "hooks.Stop must be a list"),
        ("claude", ".mcp.json", b"[]", "must be an object"),
        ("claude", ".mcp.json", b"[" * 5000, "deep"),
        ("cursor", ".cursor/mcp.json", "{}".encode("utf-16"), "UTF-16"),
        ("codex", ".codex/config.toml", b"model = ", "Invalid value"),
        ("codex", "AGENTS.md", b"<!-- loreboard:begin codex -->\nmine", "loreboard:end"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_nothing_changes(shell, key, name, content, cause):
    write({name: content}, bytes)
    before = snapshot(shell.cwd)
    said = connect(key, status=1)
    assert name in said
    assert cause in said
    assert snapshot(shell.cwd) == before


def test_a_write_that_fails_undoes_the_earlier_ones(shell):
    write({".claude": "a file where the folder should be"})
    before = snapshot(shell.cwd)
    assert "Nothing was changed" in connect("claude", status=1)
    assert snapshot(shell.cwd) == before


@pytest.mark.parametrize(
    "text",
    [
        'model = "x"',
        "[mcp_servers]\n",
        'mcp_servers = { db = { command = "db" } }\n',
        'mcp_servers.db.command = "db"\nmodel = "x"\n\n[tui]\na = 1\n',
        "[mcp_servers.a]\nx = 1\n[tui]\ny = 1\n[mcp_servers.b]\nz = 1\n# end\n",
    ],
)
def test_each_way_to_write_a_toml_table_survives(shell, text):
    write({".codex/config.toml": text})
    connect("codex")
    now = load(".codex/config.toml")
    assert now["mcp_servers"].pop("loreboard")["args"] == ["mcp", "--tools", "daily"]
    assert now == {"mcp_servers": {}} | tomllib.loads(text)
    connect("codex", "--remove")
    assert Path(".codex/config.toml").read_text() == text


def test_a_toml_table_added_below_ours_keeps_its_comment(shell):
    connect("codex")
    path = Path(".codex/config.toml")
    path.write_text(path.read_text() + "\n# why\n[tui]\nquiet = true\n")
    connect("codex", "--remove")
    assert path.read_text() == "# why\n[tui]\nquiet = true\n"


def test_an_unknown_host_and_the_users_own_folder_are_refused(shell, monkeypatch):
    assert "claude, cursor" in connect("emacs", status=2)
    monkeypatch.chdir(shell.user)
    assert "project's folder" in connect("claude", status=1)


_TEXT = st.text('a/*",{}\\\né', max_size=5)
_VALUES = st.recursive(st.none() | st.integers() | _TEXT, lambda inner: st.lists(inner, max_size=3), max_leaves=5)


@given(st.dictionaries(_TEXT, _VALUES, min_size=1, max_size=3), _VALUES, st.sampled_from([None, 2, "\t"]))
def test_a_json_edit_means_what_it_says_and_can_be_undone(document, value, indent):
    text = json.dumps(document, indent=indent)
    edited = jsonc.put(text, ["new", "list", 0], value)
    assert json.loads(edited) == document | {"new": {"list": [value]}}
    assert jsonc.drop(edited, ["new"]) == text
    first = next(iter(document))
    assert json.loads(jsonc.drop(text, [first])) == {key: one for key, one in document.items() if key != first}


@pytest.mark.parametrize("aim", ["../user/.bashrc", ".git/config"])
def test_a_link_that_leads_out_of_the_project_is_refused(tmp_path, aim):
    terminal = Terminal(tmp_path)
    git(terminal.cwd, "init", "-q")
    (terminal.cwd / aim).touch()
    (terminal.cwd / "AGENTS.md").symlink_to(aim)
    before = (terminal.cwd / aim).read_bytes()
    assert "leads out of the project" in terminal.run("connect", "codex", status=1).stderr
    assert (terminal.cwd / aim).read_bytes() == before
    assert not (terminal.cwd / ".codex").exists()


def test_connecting_says_how_to_add_boards_and_keeps_that_choice(shell):
    assert "loreboard connect codex --tools daily,boards" in connect("codex")
    assert "the sets are daily, graph" in connect("codex", "--tools", "bords", status=2)
    connect("codex", "--tools", "boards, daily")
    assert "--tools" not in connect("codex")
    assert load(".codex/config.toml")["mcp_servers"]["loreboard"]["args"] == ["mcp", "--tools", "daily,boards"]
    os.environ.update(LOREBOARD_SERVER="https://lore.example.test", LOREBOARD_TOKEN="spor_pat_secret")
    for _ in range(2):
        connect("codex", "--http")
        assert load(".codex/config.toml")["mcp_servers"]["loreboard"]["url"].endswith("/mcp?tools=daily,boards")


@pytest.mark.parametrize("is_shared", [False, True])
def test_connecting_again_adds_the_tools_that_only_our_own_matcher_lacks(shell, is_shared):
    handlers = [{"type": "command", "command": "loreboard hook"}, *THEIR_HOOK["hooks"] * is_shared]
    settings = json.dumps({"hooks": {"PostToolUse": [{"matcher": "Bash|Edit|Grep", "hooks": handlers}]}})
    write(dict.fromkeys((".claude/settings.json", ".claude/settings.local.json"), settings))
    connect("claude")
    groups = [
        group
        for path in Path(".claude").glob("settings*.json")
        for group in load(str(path))["hooks"]["PostToolUse"]
        if GUARD in group["hooks"][0]["command"]
    ]
    added = () if is_shared else FORMATS["claude"].events["PostToolUse"]["matcher"].split("|")
    assert [sorted(group["matcher"].split("|")) for group in groups] == [sorted({"Bash", "Edit", "Grep", *added})]
    assert "Wrote" not in connect("claude")
