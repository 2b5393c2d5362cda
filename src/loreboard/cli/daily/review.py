"""`loreboard review`."""

import click

from loreboard.cli.caller import Caller, daily
from loreboard.cli.daily.review_text import as_markdown
from loreboard.cli.terminal import echo_text
from loreboard.client.code.review import review_since
from loreboard.client.project import checkout_of
from loreboard.errors import Invalid


@click.command()
@click.argument("base", default="", required=False)
@daily
def review(caller: Caller, base: str) -> None:
    """List the decisions and rules that a diff touches or may have outdated, as Markdown for a pull request.

    The diff runs from where HEAD left BASE, by default the default branch, to the working tree, so uncommitted and
    untracked files count. It writes nothing, and a read-only token will do.
    """
    workspace = caller.workspace
    checkout = checkout_of(workspace.folder)
    if checkout is None:
        raise Invalid(f"{workspace.folder} is not in a git repository")
    found = review_since(caller.channel, checkout.root, workspace.project, base)
    caller.show(found, lambda _: echo_text(as_markdown(found)))
    if not found["changed_files"]:
        caller.note(f"Nothing differs from {found['base'][:8]}. To review earlier commits, give a BASE.")
    elif not found["is_scanned"]:
        caller.note(f"The project {workspace.project} has no scan, so history does not count. Run `loreboard sync`.")
