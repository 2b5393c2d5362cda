import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from loreboard.client.target import Login, save_login
from tests.support.hooks import Agent, commit, git
from tests.support.terminal import Terminal

ADR = "# 1. Hold seats for ten minutes\n\n## Status\n\nAccepted\n\n## Decision\n\nUnpaid seats are released.\n"


def user_of(folder, files, server=None, name="shop"):
    """A user in a repository of these files, with no agent on the PATH."""
    user = Terminal(folder, server)
    (folder / "bin").mkdir()
    (folder / "bin/git").symlink_to(shutil.which("git"))
    (folder / "bin/loreboard").symlink_to(Path(sys.executable).with_name("loreboard"))
    user.env["PATH"] = str(folder / "bin")
    # The server is shared, and knows a repository by its name and its first commit.
    user.cwd = folder / name
    user.cwd.mkdir(exist_ok=True)
    git(user.cwd, "init", "-b", "main")
    add_files(user.cwd, files, f"Start {name}")
    return user


def add_files(root, files, message):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git(root, "add", "-A")
    commit(root, message)


def titles(server):
    return {node["title"] for node in server.get("/v1/status?titles=true")["titles"]}


def test_init_imports_links_and_connects_from_a_subfolder_and_shows_what_the_hook_tells(tmp_path):
    files = {"docs/adr/0001-hold.md": ADR, "docs/guide.md": "# Guide\n\nBuy a seat.\n", "CLAUDE.md": ""}
    user = user_of(tmp_path, files | {"src/seats.py": "# See ADR-1.\n"})
    first = user.run("init", "--yes", cwd=user.cwd / "src").stdout
    assert f"Plan for the project shop, in the local home {user.home}:" in first
    assert "docs/adr: 1 imported" in first
    assert "guide" not in first
    assert "loreboard" in json.loads((user.cwd / ".mcp.json").read_text())["mcpServers"]
    told = Agent(user).context("PostToolUse", tool_name="Read", tool_input={"file_path": "src/seats.py"})
    assert "Unpaid seats are released" in told
    assert first.endswith(f"An agent that opens src/seats.py is told:\n\n{told}\n")

    again = user.run("init", "--yes").stdout
    assert "docs/adr: 1 unchanged" in again
    assert "Keep     Claude Code (CLAUDE.md): connected" in again
    assert again.endswith(f"{told}\n")


def test_with_no_terminal_init_shows_the_plan_and_changes_nothing(tmp_path):
    user = user_of(tmp_path, {"docs/adr/0001-hold.md": ADR, ".cursorrules": "", ".beads/config.yaml": ""})
    shown = user.run("init", stdin="y\n").stdout
    assert "Import   1 decision record from docs/adr" in shown
    assert "Cursor (.cursorrules): write .cursor/mcp.json" in shown
    assert "`bd export -o .beads/issues.jsonl`" in shown
    assert "Nothing was changed" in shown
    assert git(user.cwd, "status", "--porcelain", "--ignored") == ""
    assert not user.home.exists()


def test_on_a_terminal_init_asks_and_takes_no_for_an_answer(tmp_path):
    user = user_of(tmp_path, {"CLAUDE.md": ""})
    keyboard, stdin = pty.openpty()
    os.write(keyboard, b"n\n")
    shown = subprocess.check_output(["loreboard", "init"], stdin=stdin, cwd=user.cwd, env=user.env, text=True)
    os.close(keyboard)
    os.close(stdin)
    assert "Go ahead?" in shown
    assert git(user.cwd, "status", "--porcelain") == ""


def test_a_broken_source_or_settings_file_does_not_stop_the_rest(tmp_path, server):
    files = {"docs/adr/0001-hold.md": ADR, ".beads/issues.jsonl": "{oops\n", ".mcp.json": "{oops", "GEMINI.md": ""}
    user = user_of(tmp_path, files, server)
    done = user.run("init", "--yes", status=1)
    assert f"on the server {server.url}:" in done.stdout
    assert "Skip     Claude Code" in done.stdout
    assert "issues.jsonl" in done.stderr
    assert (user.cwd / ".mcp.json").read_text() == "{oops"
    assert (user.cwd / ".gemini/settings.json").exists()
    assert "Hold seats for ten minutes" in titles(server)
    assert "Unpaid seats are released" in done.stdout.partition('the prompt "Hold seats for ten minutes" is')[2]


def test_a_repository_that_has_not_joined_the_logins_server_stays_local(tmp_path, server):
    user = user_of(tmp_path, {"docs/adr/0001-hold.md": ADR, "CLAUDE.md": ""}, name="side")
    user.home.mkdir()
    save_login(user.home, Login(server.url, server.token, joins_by_name=False))
    before = titles(server)
    shown = user.run("init", "--yes").stdout
    assert f"has not joined {server.url}" in shown
    assert "docs/adr: 1 imported" in shown
    assert titles(server) == before
    assert user.json("whoami")["mode"] == "local"


def test_with_no_adrs_init_imports_reverts_and_says_how_to_onboard(tmp_path, server):
    user = user_of(tmp_path, {"fares.py": "cache = None\n"}, server, "fares")
    add_files(user.cwd, {"fares.py": "cache = shared_fare_cache()\n"}, "Cache fares")
    reason = "The cache served stale prices after midnight, because it ignores the tariff's date."
    add_files(user.cwd, {"fares.py": "cache = None\n"}, f'Revert "Cache fares"\n\n{reason}')
    shown = user.run("init", "--yes").stdout
    assert "Import   1 revert from git history" in shown
    assert "onboard" in shown
    assert "stale prices" in shown.partition("An agent that opens fares.py is told:")[2]

    add_files(user.cwd, {"fares.py": "cache = shared_fare_cache()\n"}, "Speed up fares")
    again = user.run("init", "--yes").stdout
    assert "removed" in again
    assert "An agent that opens" not in again


@pytest.mark.parametrize(
    ("files", "connected", "left"),
    [
        ({"a.py": ""}, "Gemini CLI (installed)", "Claude"),
        ({"CLAUDE.md": ""}, "Claude Code (CLAUDE.md)", "Gemini"),
        ({".mcp.json": '{"mcpServers": {"loreboard": {"url": "x"}}}'}, "connected over HTTP", "write"),
    ],
)
def test_hosts_are_known_by_the_repositorys_files_else_by_what_is_installed(tmp_path, files, connected, left):
    user = user_of(tmp_path, files)
    (user.user / ".gemini").mkdir()
    steps = user.run("init").stdout.partition("\n")[2]
    assert connected in steps
    assert left not in steps


def test_the_files_that_copilot_cli_shares_are_no_sign_of_other_hosts(tmp_path):
    user = user_of(tmp_path, {"a.py": ""})
    user.run("connect", "copilot-cli")
    shown = user.run("init").stdout
    assert [name in shown for name in ("Keep     Copilot CLI", "Claude", "VS Code")] == [True, False, False]


def test_rule_files_are_left_until_the_command_that_the_plan_names_is_run(tmp_path, server):
    rule = "Never round a fare before tax is added, because the totals drift."
    user = user_of(tmp_path, {"AGENTS.md": f"# Rules\n\n- {rule}\n", "src/a.py": ""}, server, "rules")
    shown = user.run("init", "--yes", cwd=user.cwd / "src").stdout
    assert "Leave    1 rule in agents' rule files; `loreboard import .. --kind rules` imports them" in shown
    assert "No decisions or rules are recorded yet" in shown
    assert "1 created" in user.run("import", "..", "--kind", "rules", cwd=user.cwd / "src").stdout


def test_init_finds_every_decision_log_and_a_backlog_but_no_product_docs(tmp_path, server):
    task = "---\nid: task-1\ntitle: Sell seats\nstatus: To Do\n---\n\n## Description\n\nSell them online.\n"
    files = {
        ".decisions/0001-hold.md": ADR.replace("ten", "five"),
        "services/pay/adr/0001-hold.md": ADR.replace("ten", "six"),
        "docs/adr/.gitkeep": "",
        "docs/01-install.md": "# Installing\n\nRun it.\n",
        "docs/02-use.md": "# Using\n\nBuy a seat.\n",
        "backlog/config.yml": "project_name: Shop\n",
        "backlog/tasks/task-1 - Sell.md": task,
    }
    user = user_of(tmp_path, files, server, "mono")
    user.run("init", "--yes")
    assert {"Hold seats for five minutes", "Hold seats for six minutes", "Sell seats"} <= titles(server)
    assert not {"Installing", "Using"} & titles(server)

    add_files(user.cwd, {"services/pay/adr/0001-hold.md": ADR.replace("ten", "nine")}, "Hold longer")
    assert "1 imported record updated" in user.run("init", "--yes").stdout
    assert "Hold seats for nine minutes" in titles(server)
    assert not {"Hold seats for six minutes", "Installing", "Using"} & titles(server)


def test_outside_a_repository_init_says_what_to_use(tmp_path):
    assert "git repository" in Terminal(tmp_path).run("init", "--yes", status=1).stderr


def test_the_digest_shown_is_for_a_file_that_cites_its_record_and_not_a_busier_one(tmp_path, server):
    user = user_of(tmp_path, {"docs/adr/0001-hold.md": ADR, "src/seats.py": "# See ADR-1.\n"}, server, "busy")
    for number in range(3):
        add_files(user.cwd, {"src/version.py": f"version = {number}\n"}, "Release what ADR-1 decided")
    assert "An agent that opens src/seats.py is told" in user.run("init", "--yes").stdout


def test_a_record_of_a_logs_own_series_is_imported_whatever_its_shape(tmp_path):
    draft = "# ENG-002: Releases\n\n## Status\n\nProposal\n\n## Decisions\n\nWe release from a branch.\n"
    user = user_of(tmp_path, {"records/ENG-001-hold.md": ADR, "records/ENG-002-releases.md": draft})
    assert "Import   2 decision records from records" in user.run("init").stdout
