"""`loreboard confirm`."""

import click

from loreboard.cli.caller import Caller, daily
from loreboard.cli.completion import node_argument
from loreboard.cli.terminal import echo_plain
from loreboard.client.code import drift


@click.command()
@node_argument
@click.option("--path", "paths", multiple=True, type=click.Path(), help="Replace its paths with this. Repeatable.")
@daily
def confirm(caller: Caller, node_id: str, paths: tuple[str, ...]) -> None:
    """Record that a node still holds, though its files or what it assumes have changed, or point it at other files."""
    repointed = [caller.path_in_project(path) for path in paths] or None
    reply = caller.fetch("POST /v1/nodes/{id}/confirm", id=node_id, paths=repointed)
    drift.record_sketches(caller.channel, caller.workspace, reply)
    done = f"pointed {node_id} at {', '.join(repointed)}" if repointed else f"confirmed {node_id}"
    caller.show(reply, lambda _: echo_plain(done))
    caller.warn(reply["warnings"])
