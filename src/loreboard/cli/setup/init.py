"""`loreboard init`. The slow imports are inside the command, to keep help and completion quick."""

import sys
from pathlib import Path

import click

from loreboard.cli.options import home_option
from loreboard.cli.terminal import echo_plain
from loreboard.client.connect.program import Invocation, this_program
from loreboard.client.project import checkout_of, is_user_home
from loreboard.client.workspace import Workspace
from loreboard.errors import Invalid


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Carry out the plan without asking.")
@home_option
def init(yes: bool, home: Path | None) -> None:
    """Set up this repository: import its decisions, tracker and reverts, link them to the code, and connect agents.

    It shows the plan and asks first. With no terminal and no --yes, it changes nothing. It is safe to run again.

    Exits 1 if a step failed; the other steps are still done.
    """
    from loreboard.cli.setup import init_plan, init_run

    checkout = checkout_of(Path.cwd())
    if checkout is None or is_user_home(checkout.root):
        raise Invalid("run this in a project's git repository; elsewhere, use `loreboard import` and `connect`")
    workspace = Workspace(Path.cwd(), home)
    workspace.refresh()
    plan = init_plan.make(workspace, Invocation(this_program(), workspace.configured.home if home else None))
    for line in plan.lines():
        echo_plain(line)
    if not (yes or (sys.stdin.isatty() and click.confirm("Go ahead?", default=True))):
        echo_plain(f"Nothing was changed. {plan.command('init', '--yes')} carries out this plan.")
        return
    sys.exit(0 if init_run.carry_out(plan) else 1)
