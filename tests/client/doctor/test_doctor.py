"""`loreboard doctor`, on set-ups that work and that do not."""

import json
import os
import pty
import subprocess

from tests.support import forked, git, node, put, write_graph
from tests.support.terminal import Terminal

DECISION = node("dec-redis", title="Keep sessions in Redis", summary="Redis survives a restart.", project="shop")


def examine(terminal, **options):
    report = terminal.json("doctor", **options)
    assert all(check["fix"] for check in report["checks"] if check["status"] != "ok")
    return {check["name"]: check for check in report["checks"]}


def test_a_new_user_is_led_from_nothing_to_a_digest(tmp_path):
    terminal, spor = Terminal(tmp_path), write_graph(tmp_path / "spor", DECISION)
    git(terminal.cwd, "init", "-q")
    checks = examine(terminal, SPOR_HOME=str(spor))
    assert "loreboard import" in checks["graph"]["fix"]
    assert "loreboard connect" in checks["hosts"]["fix"]
    assert checks["SPOR_HOME"]["fix"] == f"loreboard import {spor}"

    terminal.run("connect", "claude")
    keyboard, screen = pty.openpty()
    os.write(keyboard, b"y\n")
    env = terminal.env | {"SPOR_HOME": str(spor), "LOREBOARD_HOOK_SECONDS": "9"}
    command = forked.command("doctor")
    done = subprocess.run(command, stdin=screen, stdout=screen, cwd=terminal.cwd, env=env, timeout=120)
    os.close(screen)
    shown = ""
    while "roken" not in shown:
        shown += os.read(keyboard, 4096).decode()
    os.close(keyboard)
    assert done.returncode == 0, shown
    assert 'the installed hook answered the prompt "Keep sessions in Redis"' in shown
    assert "`loreboard mcp --tools daily` lists" in shown
    assert not (terminal.home / "hooks").exists()


def test_on_a_server_each_fault_is_named_and_a_strangers_command_is_not_run(tmp_path, server):
    terminal = Terminal(tmp_path, server)
    put(server, DECISION)
    terminal.run("connect", "codex")
    checks = examine(terminal, LOREBOARD_HOOK_SECONDS="9")
    assert {checks[name]["status"] for name in ("server", "token", "mirror", "codex", "digest", "outbox")} == {"ok"}

    stranger = terminal.cwd / "loreboard"
    stranger.write_text("#!/bin/sh\ntouch ran\n")
    stranger.chmod(0o755)
    for folder, command in ((".cursor", stranger), (".", tmp_path / "gone" / "loreboard")):
        path = terminal.cwd / folder / (".mcp.json" if folder == "." else "mcp.json")
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"mcpServers": {"loreboard": {"command": str(command), "args": ["mcp"]}}}))
    checks = examine(terminal, status=1, LOREBOARD_TOKEN="spor_pat_wrong")
    assert [name for name in checks if checks[name]["status"] == "broken"] == ["token", "claude", "claude hooks"]
    assert "spor_pat_wrong" not in str(checks)
    assert "not tried" in checks["cursor"]["detail"]
    assert not (terminal.cwd / "ran").exists()
