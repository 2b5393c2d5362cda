"""`loreboard doctor`."""

import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from loreboard.cli.caller import unjoined
from loreboard.cli.options import home_option
from loreboard.cli.terminal import echo_json, echo_plain
from loreboard.client.connect.program import Invocation, this_program
from loreboard.client.doctor import Check, graph
from loreboard.client.doctor.hosts import HostChecks
from loreboard.client.workspace import Workspace
from loreboard.errors import LoreError

_COLOURS = {"ok": "green", "note": "yellow", "broken": "red"}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the checks as JSON, and ask nothing.")
@home_option
def doctor(as_json: bool, home: Path | None) -> None:
    """Check that the graph answers and that a digest reaches your agent. Exits with 1 if anything is broken."""
    checks = []
    for check in _examine(home, asking=not as_json and sys.stdin.isatty() and sys.stdout.isatty()):
        checks.append(check)
        if not as_json:
            _show(check)
    broken = [check.name for check in checks if check.status == "broken"]
    if as_json:
        echo_json({"ok": not broken, "checks": [check._asdict() for check in checks]})
    else:
        click.echo(f"\nBroken: {', '.join(broken)}." if broken else "\nNothing is broken.")
    sys.exit(bool(broken))


def _examine(home: Path | None, *, asking: bool) -> Iterator[Check]:
    try:
        workspace = Workspace(Path.cwd(), home)
        workspace.refresh()
        target = workspace.target
    except (LoreError, OSError) as error:
        yield Check("mode", "broken", str(error), "loreboard logout, then loreboard login URL")
        return
    own = Invocation(this_program(), target.home if home else None)
    hosts = HostChecks(workspace.root or Path.cwd(), target, own)
    yield from graph.check_machine(target)
    if workspace.unjoined_server:
        yield Check("login", "note", unjoined(workspace))
    found, status = graph.check_connection(target)
    if status and (spor := graph.spor_home(status)):
        detail, argv = f"{spor[0]} has nodes that are not in this graph: {spor[1]}", [*own.argv("import"), str(spor[0])]
        command = shlex.join(argv)
        if not (asking and click.confirm(f"{detail}. Import them into {target.server or target.home}?")):
            yield Check("SPOR_HOME", "note", detail, command)
        elif subprocess.run(argv).returncode:
            yield Check("SPOR_HOME", "broken", "not every node was imported", f"mend those above, then {command}")
        if asking:
            found, status = graph.check_connection(target)
    yield from found
    if status:
        yield from graph.check_contents(status, workspace.project, hosts.home_option)
    yield from hosts.checks()
    if status and (nodes := graph.knowledge_nodes(status)):
        yield hosts.digest(workspace.project, nodes)
    yield from graph.check_outbox(target)


def _show(check: Check) -> None:
    click.secho(f"{check.status:<8}", fg=_COLOURS[check.status], nl=False)
    echo_plain(f"{check.name:<14}{check.detail}")
    if check.fix:
        echo_plain(f"{'':<22}fix: {check.fix}")
