"""Carry out the plan of `loreboard init`, and show what an agent is then told."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager

from loreboard.cli.caller import counted
from loreboard.cli.daily import sync
from loreboard.cli.setup import import_run, init_sample
from loreboard.cli.setup.import_warnings import warning_lines
from loreboard.cli.setup.init_plan import Plan, changes_for, host_name
from loreboard.cli.terminal import echo_plain, echo_text
from loreboard.client import hosts, onboarding
from loreboard.client.channel import Channel, open_channel
from loreboard.client.connect import files
from loreboard.client.doctor.graph import knowledge_nodes
from loreboard.client.import_sources import Source
from loreboard.client.workspace import Workspace
from loreboard.errors import LoreError, some
from loreboard.model.api.imports import Choices
from loreboard.model.code_paths import PATHS
from loreboard.model.header import split_items

_LISTED = 3
_NAMED = 8
_ONBOARD = f"run the skill /{onboarding.SKILL_NAME}, or the MCP prompt `{onboarding.PROMPT_NAME}`"
_OUTCOMES = {"created": "imported", "differs": "changed in the source"}


def carry_out(plan: Plan) -> bool:
    """Do every step that can be done, and return whether all were."""
    # Registering the repository reserves its slug. It does not join a server that the plan left out.
    workspace = Workspace(plan.workspace.folder, plan.run.home, registers=True)
    workspace.target = plan.workspace.target
    workspace.refresh()
    plan.workspace = workspace
    echo_plain("")
    for name, source in plan.sources:
        with _step(plan, name):
            _import(plan, name, source)
    for key in plan.hosts:
        with _step(plan, host_name(key)):
            _connect(plan, key)
    if plan.hosts:
        again = plan.command("connect", plan.hosts[0], "--tools", "daily,boards")
        echo_plain(f"To give an agent the tools for boards too: {again}")
    with _step(plan, "the graph"), closing(open_channel(workspace.target)) as channel:
        with _step(plan, "linking the code"):
            result = sync.scan_checkout(channel, workspace, workspace.project, with_sources=True)
            for line in (*sync.source_changes(result), sync.described(result)):
                echo_plain(line)
        _show_digest(plan, channel)
    return not plan.has_errors


@contextmanager
def _step(plan: Plan, name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (LoreError, OSError) as error:
        echo_plain(f"error: {name}: {error}", err=True)
        plan.has_errors = True


def _import(plan: Plan, name: str, source: Source) -> None:
    """Import a source, and say how it went."""
    results, warnings = import_run.run(plan.workspace.target, source, plan.workspace.project, Choices())
    counts = Counter(_OUTCOMES.get(result.outcome, result.outcome) for result in results)
    told = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())
    if told:
        echo_plain(f"{name}: {told}")
    errors = [f"error: {one.origin}: {one.cause}" for one in results if one.outcome in ("broken", "refused")]
    plan.has_errors |= bool(errors)
    skipped = [one.name for one in source.skipped] + [one.origin for one in warnings if one.cause.startswith("skipped")]
    others = [one for one in warnings if not one.cause.startswith("skipped")]
    lines = [*errors[:_LISTED], *([f"skipped: {some(skipped, _NAMED)}"] if skipped else [])]
    if len(errors) > _LISTED or len(skipped) > _NAMED:
        lines.append(f"{plan.command('import', source.path, '--kind', source.kind, '--dry-run')} lists them all")
    # The line that counts routine warnings asks nothing of the user.
    doubts = [line for line in warning_lines(others) if line.startswith("warning")]
    lines += doubts[:_NAMED]
    if len(doubts) > _NAMED:
        lines.append(f"and {counted(len(doubts) - _NAMED, 'more warning')}")
    for line in lines:
        echo_plain(f"  {line}", err=True)


def _connect(plan: Plan, key: str) -> None:
    # Worked out again, since hosts share files, and the slug is only now certain.
    files.apply(changes_for(key, plan.workspace, plan.run), plan.root)
    host = hosts.HOSTS.get(key)
    if host is None:
        server = plan.command("mcp", "--tools", "daily")
        echo_plain(f"{hosts.GENERIC_RULES} has the rules. Give your agent the MCP server {server}.")
    else:
        names = [] if plan.run.is_portable else host.files_with_command()
        local = "".join(f" {name} names a path on this machine, so do not commit it." for name in names)
        echo_plain(f"{host.name}: connected. Restart it. {host.approval}{local}")


def _show_digest(plan: Plan, channel: Channel) -> None:
    status = channel.send("GET /v1/status", {"titles": True})
    nodes = [node for node in knowledge_nodes(status) if node["project"] == plan.workspace.project]
    nodes.sort(key=lambda node: node["type"] != "decision")
    prompts = (node["title"] for node in nodes)
    sample = init_sample.find(plan.workspace, channel, _stated_paths(plan), prompts, plan.told) if nodes else ""
    if not any(node["type"] in ("decision", "norm") for node in nodes):
        echo_plain("")
        echo_plain("No decisions or rules are recorded yet. To start:")
        echo_plain(f"  Have your agent record what the code cannot tell it: {_ONBOARD}")
        echo_plain(f"  Or record one yourself: {plan.command('add', 'Rule: ...', '--path', 'FILE')}")
    elif not sample:
        echo_plain(f"No file or title that was tried brings a digest. {plan.command('brief')} shows what is known.")
    if sample:
        echo_text(f"\n{sample}")


def _stated_paths(plan: Plan) -> Iterator[str]:
    for _, source in plan.sources:
        for record in source.reading.records if source.reading else ():
            stated = record.fields.get(PATHS, [])
            yield from split_items(stated) if isinstance(stated, str) else stated
