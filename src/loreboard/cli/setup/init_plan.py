"""What `loreboard init` finds in a repository, and how it shows that. Nothing here changes the graph or a file."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from loreboard.cli.caller import counted, unjoined
from loreboard.client import hosts, import_rules, import_sources, import_trackers
from loreboard.client.connect import detect, files
from loreboard.client.connect.edits import edits_for
from loreboard.client.connect.program import Invocation
from loreboard.client.connect.settings import HostSettings, entry_in
from loreboard.client.import_sources import Source
from loreboard.client.workspace import Workspace
from loreboard.errors import LoreError
from loreboard.importers import formats

_NOUNS = {"adr": "decision record", "beads": "beads record", "backlog": "Backlog.md record", "reverts": "revert"}


@dataclass
class Plan:
    workspace: Workspace
    run: Invocation
    # Each with its name in the output.
    sources: list[tuple[str, Source]] = field(default_factory=list)
    # The host whose hooks the sample shows, or "" if agents here must ask.
    told: str = hosts.DEFAULT_HOST
    # The keys of the hosts to connect.
    hosts: list[str] = field(default_factory=list)
    # A verb, and what it applies to.
    steps: list[tuple[str, str]] = field(default_factory=list)
    has_errors: bool = False

    @property
    def root(self) -> Path:
        return self.workspace.code_root

    def command(self, *words: str | Path) -> str:
        """Return a command, in backticks, that works from the working folder and on the same graph."""
        typed = [os.path.relpath(word) if isinstance(word, Path) else word for word in words]
        return f"`{shlex.join(['loreboard', *typed, *(['--home', str(self.run.home)] if self.run.home else [])])}`"

    def leave_out(self, name: str, error: Exception) -> None:
        self.steps.append(("Skip", f"{name}: {error}"))
        self.has_errors = True

    def lines(self) -> Iterator[str]:
        target = self.workspace.target
        where = f"on the server {target.server}" if target.server else f"in the local home {target.home}"
        yield f"Plan for the project {self.workspace.project}, {where}:"
        yield from (f"  {verb:<8} {what}" for verb, what in self.steps)


def make(workspace: Workspace, run: Invocation) -> Plan:
    plan = Plan(workspace, run)
    if workspace.unjoined_server:
        plan.steps.append(("Stay", f"local, as {unjoined(workspace)}"))
    _add_sources(plan)
    sent = "; the server gets paths and commit subjects, not the code" if workspace.target.server else ""
    plan.steps.append(("Link", f"the files and commits that cite a record{sent}"))
    _add_hosts(plan)
    _mention_rules(plan)
    return plan


def _places(root: Path) -> Iterator[tuple[str, Path, str]]:
    """Yield the kind, path and name of each source that there may be."""
    logs = [log for log in import_sources.logs_in(root) if any(formats.is_readable(one.name) for one in log.rglob("*"))]
    if logs:
        # As one source, so that a record can supersede one in another log.
        yield "adr", root, ", ".join(log.relative_to(root).as_posix() for log in logs)
    # Outside .beads, a file of that name may be anything.
    exports = [path for path in import_trackers.beads_in(root) if path.parent != root]
    for kind, paths in (("beads", exports[:1]), ("backlog", import_trackers.backlogs_in(root))):
        yield from ((kind, path, path.relative_to(root).as_posix()) for path in paths)
    yield "reverts", root, "git history"


def _add_sources(plan: Plan) -> None:
    for kind, path, name in _places(plan.root):
        try:
            source = import_sources.open_source(path, kind)
        except (LoreError, OSError) as error:
            plan.leave_out(name, error)
            continue
        if source.reading and (source.reading.records or any(one.is_error for one in source.reading.problems)):
            plan.sources.append((name, source))
            plan.steps.append(("Import", f"{counted(len(source.reading.records), _NOUNS[kind])} from {name}"))
        elif kind == "reverts":
            # Importing none still has sync follow the history.
            plan.sources.append((name, source))
            plan.steps.append(("Follow", f"{name}, for reverts that state a reason"))
        if kind == "beads" and import_trackers.stale_export(path):
            plan.steps.append(("", f"It is older than its database; `{import_trackers.BEADS_EXPORT}` renews it"))
    missing = import_trackers.missing_export(plan.root)
    if missing:
        plan.steps.append(("Skip", missing))


def _add_hosts(plan: Plan) -> None:
    found = detect.hosts_in_use(plan.root)
    if found:
        plan.told = ""
    else:
        plan.steps.append(("Connect", f"no agent, as none was found; {plan.command('connect', 'HOST')} adds one"))
    for key, sign in found.items():
        name = f"{host_name(key)} ({sign})"
        try:
            if _calls_a_url(plan.root, key):
                plan.steps.append(("Keep", f"{name}: it is connected over HTTP"))
                plan.told = plan.told or key
                continue
            changes = changes_for(key, plan.workspace, plan.run)
        except LoreError as error:
            plan.leave_out(name, error)
            continue
        paths = dict.fromkeys(os.path.relpath(one.edit.path, plan.root) for one in changes if one.before != one.after)
        plan.told = plan.told or (key if key in hosts.HOSTS else "")
        plan.hosts += [key] if paths else []
        plan.steps.append(("Connect", f"{name}: write {', '.join(paths)}") if paths else ("Keep", f"{name}: connected"))


def _mention_rules(plan: Plan) -> None:
    try:
        count = len(import_rules.read(plan.root).records)
    except (LoreError, OSError) as error:
        plan.leave_out("rule files", error)
        return
    if count:
        command = plan.command("import", plan.root, "--kind", "rules")
        plan.steps.append(("Leave", f"{counted(count, 'rule')} in agents' rule files; {command} imports them"))


def host_name(key: str) -> str:
    return hosts.HOSTS[key].name if key in hosts.HOSTS else "any agent"


def changes_for(key: str, workspace: Workspace, run: Invocation) -> list[files.Change]:
    return [files.plan(edit, removing=False) for edit in edits_for(key, workspace.code_root, workspace.project, run)]


def _calls_a_url(root: Path, key: str) -> bool:
    host = hosts.HOSTS.get(key)
    if host is None:
        return False
    with files.naming_in_errors(root / host.file):
        return "url" in entry_in(HostSettings(host.file, files.read_text(root / host.file)), host)
