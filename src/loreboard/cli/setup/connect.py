"""`loreboard connect`."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import click

from loreboard.cli.options import home_option, tools_option
from loreboard.cli.terminal import echo_plain
from loreboard.client import hosts
from loreboard.client.connect import files, tool_choice
from loreboard.client.connect.edits import edits_for
from loreboard.client.connect.program import Invocation, this_program
from loreboard.client.connect.settings import HostSettings, entry_in
from loreboard.client.project import is_user_home, project_of, project_root
from loreboard.client.workspace import Workspace
from loreboard.errors import Invalid
from loreboard.model.tool_sets import ToolSet

_KEYS = (*hosts.HOSTS, hosts.GENERIC)


@click.command()
@click.argument(
    "words",
    metavar="HOST",
    nargs=-1,
    required=True,
    shell_complete=lambda _context, _parameter, typed: [key for key in _KEYS if key.startswith(typed)],
)
@click.option("--http", is_flag=True, help="Have the host call the server's URL, with a token from its environment.")
@tools_option(None, shown="as connected before, else daily")
@click.option("--print", "printing", is_flag=True, help="Show what would be written, and change nothing.")
@click.option("--remove", "removing", is_flag=True, help="Take out what this command wrote.")
@home_option
def connect(
    words: tuple[str, ...], http: bool, tools: ToolSet | None, printing: bool, removing: bool, home: Path | None
) -> None:
    """Connect a coding agent to this project.

    HOST is claude, cursor, vscode, copilot (Copilot CLI), codex or gemini;
    or agents, for any other that reads AGENTS.md.
    """
    key = hosts.host_key(" ".join(words))
    if key is None:
        raise click.UsageError(f"{' '.join(words)!r} is not a host; give one of {', '.join(_KEYS)}")
    root = project_root(Path.cwd()) or Path.cwd()
    workspace = Workspace(root, home)
    target = workspace.configured
    if is_user_home(root):
        raise Invalid(f"run this in a project's folder: in {root} it would change a host's settings for every project")
    if http and not (target.server or removing):
        raise Invalid("--http needs a server, and this is local mode; run `loreboard login URL` first")
    run = Invocation(this_program(), target.home if home else None)
    url = f"{target.server}/mcp" if http else ""
    chosen = str(tools or "")
    connects = not (printing or removing)

    try:
        project = workspace.project if printing else project_of(root)
        changes = [files.plan(edit, removing=removing) for edit in edits_for(key, root, project, run, url, chosen)]
        # Only once the files are known to take our edits. Joining reserves the slug that the rules name.
        if connects and workspace.join() != project:
            changes = [
                files.plan(edit, removing=False) for edit in edits_for(key, root, workspace.project, run, url, chosen)
            ]
        if not printing:
            files.apply(changes, root)
    except Invalid as error:
        raise click.ClickException(f"{error.message}\nNothing was changed.") from None
    for change in changes:
        _report(change, root, printing=printing, removing=removing)
    if removing and all(change.before == change.after for change in changes):
        echo_plain(f"{key} is not connected in {root}, so there is nothing to remove.")
    for line in _next_steps(key, root, workspace, run, url, chosen) if connects else ():
        echo_plain(line)


def _report(change: files.Change, root: Path, *, printing: bool, removing: bool) -> None:
    path, what = change.edit.path, change.edit.what
    name = str(path.relative_to(root) if path.is_relative_to(root) else path)
    name += f" (a link to {path.resolve()})" if path.is_symlink() else ""
    if removing or change.edit.only_removes:
        if change.before != change.after:
            echo_plain(f"{'Would take' if printing else 'Took'} {what} out of {name}")
    elif change.before != change.after and not printing:
        echo_plain(f"Wrote {what} to {name}")
    # Only our own part is shown: the rest of the file may hold other servers' secrets.
    elif ours := change.edit.add(""):
        echo_plain(f"# {name}" if printing else f"{name} already has {what}")
        if printing:
            click.echo(ours)


def _tools_of(host: hosts.Host, root: Path) -> str:
    return tool_choice.chosen_in(entry_in(HostSettings(host.file, files.read_text(root / host.file)), host))


def _next_steps(key: str, root: Path, workspace: Workspace, run: Invocation, url: str, tools: str) -> Iterator[str]:
    host, target = hosts.HOSTS.get(key), workspace.target
    yield ""
    yield f"The graph is {'on the server' if target.server else 'in the local home'} {target.server or target.home}."
    yield f"This folder {'has joined it as' if workspace.needs_joining else 'is'} the project {workspace.project}."
    if host and not run.is_portable:
        cure = "connect without --home" if run.home else "put loreboard on your PATH and connect again"
        for name in host.files_with_command(over_http=bool(url)):
            yield f"{name} now names a path on this machine. Before you commit it for a team, {cure}."
    tools = _tools_of(host, root) if host else tools or tool_choice.DEFAULT
    yield "Next:"
    if host is None:
        server = f"{url}?tools={tools}" if url else f"the command `{shlex.join(tool_choice.command(run, tools))}`"
        yield f"  Add an MCP server named {hosts.SERVER_NAME} in your agent's settings, with {server}."
    else:
        if url and not host.inputs:
            yield f"  Set {hosts.TOKEN_VARIABLE} in the environment that {host.name} starts in."
        yield f"  Start {host.name} in {root}, or restart it. {host.note if url else host.approval}"
    home = f" --home {shlex.quote(str(run.home))}" if run.home else ""
    if tools in ("daily", "graph"):
        again = f"loreboard connect {key} --tools {tools},boards{' --http' if url else ''}{home}"
        yield f"  The agent gets the {tools} tools. To add those for boards: {again}"
    yield f"  Bring in what the team already knows: loreboard import PATH{home}"
    yield f"  Check that it all works: loreboard doctor{home}"
