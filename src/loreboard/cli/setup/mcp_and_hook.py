"""`loreboard mcp` and `hook`, which agent hosts run. `hook` is here for its help: `__main__` runs it without click."""

import os
import signal
import time
from functools import partial
from pathlib import Path

import click

from loreboard.cli.options import home_option, tools_option
from loreboard.client.hosts import DEFAULT_HOST, HOSTS, MODE_VARIABLES
from loreboard.client.workspace import Workspace
from loreboard.model.tool_sets import ToolSet


@click.command()
@tools_option("all", shown="all")
@home_option
def mcp(tools: ToolSet, home: Path | None) -> None:
    """Serve the tools to an agent over standard input and output."""
    from loreboard.server.mcp.stdio import serve

    # Hosts pass an unset variable on as "" or as a literal "$NAME".
    for name in MODE_VARIABLES:
        if os.environ.get(name) in ("", f"${name}"):
            del os.environ[name]
    # Python would wait for the thread that reads standard input. Every acknowledged write is already durable.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve(partial(Workspace, Path.cwd(), home, registers=True), home, tools)


@click.command()
@click.option("--host", type=click.Choice(list(HOSTS)), default=DEFAULT_HOST, help="The host that sends the event.")
@home_option
def hook(host: str, home: Path | None) -> None:
    """Answer an agent host's event, read from stdin.

    It adds the briefing to a new conversation and a digest to each prompt, renews task claims and links commits.
    `loreboard connect` installs it. It always exits with 0; its troubles go to journal/remote.log.
    """
    from loreboard.client.hooks.run import main

    main(host, ["--home", str(home)] if home else [], bytearray(), time.monotonic())
