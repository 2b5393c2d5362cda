"""Check which agent hosts are connected in this project, and whether their configured commands work."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from loreboard.client import hosts
from loreboard.client.connect import blocks, hooks, program, tool_choice
from loreboard.client.connect.edits import has_other_owner, is_connected
from loreboard.client.connect.files import naming_in_errors, read_text
from loreboard.client.connect.program import Invocation
from loreboard.client.connect.settings import HostSettings, entry_in
from loreboard.client.doctor import Check, probes
from loreboard.client.target import Target
from loreboard.errors import LoreError


class HostChecks:
    def __init__(self, root: Path, target: Target, own: Invocation) -> None:
        self._root, self._target, self._own = root, target, own
        self.home_option = f" --home {shlex.quote(str(own.home))}" if own.home else ""
        self._hook: Invocation | None = None
        # Hosts mostly share a command, which is then started once.
        self._tried: dict[str, int] = {}

    def checks(self) -> Iterator[Check]:
        found = [check for key in (*hosts.HOSTS, hosts.GENERIC) for check in self._host(key)]
        yield from found
        if not found:
            fix = f"loreboard connect HOST{self.home_option}, where HOST is one of {', '.join(hosts.HOSTS)}"
            yield Check("hosts", "note", f"none is connected in {self._root}", fix)
        if not self._tried:
            yield self._tools("mcp", self._own, "mend the cause, or install Loreboard again")

    def digest(self, project: str, nodes: Sequence[Mapping[str, Any]]) -> Check:
        """Check that the hook gives a digest. Call it after `checks`, which finds the installed hook."""
        likeliest = sorted(nodes, key=lambda node: (node["type"] != "decision", node["project"] != project))
        argv = (self._hook or self._own).argv("hook")
        how = "the installed hook" if self._hook else "`loreboard hook`"
        if found := probes.digest_for(argv, self._root, project, [node["title"] for node in likeliest]):
            return Check("digest", "ok", f'{how} answered the prompt "{found[0]}" in {found[1]:.2f} s')
        fix = "the journal's last line has the cause; if the hook gave up, raise LOREBOARD_HOOK_SECONDS"
        return Check("digest", "broken", f'{how} gave nothing for the prompt "{likeliest[0]["title"]}"', fix)

    def _host(self, key: str) -> Iterator[Check]:
        try:
            if key in hosts.HOSTS:
                yield from self._configured(key, hosts.HOSTS[key])
            elif self._has_rules(key, hosts.GENERIC_RULES):
                yield Check(key, "ok", f"{hosts.GENERIC_RULES} has the rules")
        except LoreError as error:
            # A file that never was ours is not our failure.
            yield Check(key, "broken" if self._is_ours(key) else "note", error.message, "mend the file")

    def _is_ours(self, key: str) -> bool:
        names = [hosts.HOSTS[key].file, hosts.HOSTS[key].hooks] if key in hosts.HOSTS else []
        paths = (self._root / name for name in names if os.access(self._root / name, os.R_OK))
        return any(path.is_file() and hosts.SERVER_NAME.encode() in path.read_bytes() for path in paths)

    def _configured(self, key: str, host: hosts.Host) -> Iterator[Check]:
        fix = f"loreboard connect {key}{self.home_option}"
        # Hosts share files. An entry that no host owns counts as Claude Code's.
        is_known = is_connected(self._root, key)
        shares_entry = key != hosts.DEFAULT_HOST and host.file == hosts.HOSTS[hosts.DEFAULT_HOST].file
        if not is_known and (shares_entry or has_other_owner(self._root, key, self._root / host.file)):
            return
        with naming_in_errors(self._root / host.file):
            entry = entry_in(HostSettings(host.file, read_text(self._root / host.file)), host)
        if "url" in entry:
            yield self._http(key, host, str(entry["url"]), fix)
        elif entry:
            yield self._stdio(key, host, entry, fix)
        if entry or is_known:
            yield from self._hooks(key, fix)
        if entry and host.rules and not self._has_rules(key, host.rules):
            yield Check(f"{key} rules", "note", f"{host.rules} does not say when to query and capture", fix)

    def _has_rules(self, key: str, file: str) -> bool:
        with naming_in_errors(self._root / file):
            return key in blocks.owners(read_text(self._root / file))

    def _http(self, key: str, host: hosts.Host, url: str, fix: str) -> Check:
        if url.partition("?")[0].rstrip("/") != f"{self._target.server}/mcp":
            return Check(key, "broken", f"{host.file} names a server that is not the one in use here", fix)
        if not (host.inputs or os.environ.get(hosts.TOKEN_VARIABLE)):
            detail = f"it takes its token from {hosts.TOKEN_VARIABLE}, which is not set here"
            return Check(key, "broken", detail, f"set the variable, or use your login: {fix}")
        return Check(key, "ok", f"it calls {self._target.server}/mcp itself")

    def _stdio(self, key: str, host: hosts.Host, entry: Mapping[str, Any], fix: str) -> Check:
        words, tools = tool_choice.split_command(entry)
        run = program.parse(words, "mcp")
        if run is None:
            return Check(key, "note", f"{host.file} has a command that we did not write, so it was not tried", fix)
        for field in ("env", "env_vars"):
            needed = (name for name in host.stdio.get(field, ()) if os.environ.get(name))
            if lost := [name for name in needed if name not in str(entry.get(field))]:
                return Check(key, "broken", f"{host.name} would not pass on {', '.join(lost)}", fix)
        return self._reason_not_to_run(key, run, fix) or self._tools(key, run, fix, tools)

    def _hooks(self, key: str, fix: str) -> Iterator[Check]:
        name, wanted = f"{key} hooks", hooks.FORMATS[key].events
        installed: dict[str, hooks.Installed] = {}
        for file in hooks.files_of(key):
            with naming_in_errors(self._root / file):
                settings = HostSettings(file, read_text(self._root / file))
                installed |= {one.event: one for one in hooks.hooks_in(settings)}
                if installed and settings.at([], dict).get("disableAllHooks"):
                    yield Check(name, "broken", f"{file} turns every hook off", "take disableAllHooks out of it")
        faults = (self._reason_not_to_run(name, one.run, fix) for one in installed.values())
        fault = next(filter(None, faults), None)
        if installed and fault is None:
            self._hook = self._hook or next(iter(installed.values())).run
        missing = [event for event in wanted if event not in installed]
        if fault:
            yield fault
        elif missing:
            # A host with rules, or with the hooks of an earlier release, still works.
            is_working = installed or hosts.HOSTS[key].rules
            yield Check(name, "note" if is_working else "broken", f"there is none for {', '.join(missing)}", fix)
        else:
            yield Check(name, "ok", ", ".join(installed))

    def _reason_not_to_run(self, name: str, run: Invocation, fix: str) -> Check | None:
        """Return why a command must not be run, if so. A project's files are untrusted: only our own program is run."""
        found = shutil.which(run.program[0])
        if found is None:
            where = "is not there" if "/" in run.program[0] else "is not on the PATH"
            return Check(name, "broken", f"its command, {run.program[0]}, {where}", fix)
        is_us = len(run.program) == 1 and Path(found).samefile(shutil.which(self._own.program[0]) or "/")
        if not (is_us or run.program in ((program.NAME,), self._own.program)):
            return Check(name, "note", f"{shlex.join(run.program)} is not this installation, so it was not tried", fix)
        if run.home and (self._target.server or run.home != self._target.home):
            return Check(name, "note", f"it uses another graph, in {run.home}", f"check that with --home, or {fix}")
        if self._own.home and not run.home:
            return Check(name, "note", "it was connected without --home, so it may use another graph", fix)
        return None

    def _tools(self, name: str, run: Invocation, fix: str, tools: str = "") -> Check:
        argv = tool_choice.command(run, tools)
        command = shlex.join(argv)
        try:
            if command not in self._tried:
                self._tried[command] = 0
                self._tried[command] = probes.count_tools(argv, self._root)
        except (LoreError, OSError) as error:
            return Check(name, "broken", f"`{command}` failed: {error}", fix)
        if not self._tried[command]:
            return Check(name, "broken", f"`{command}` lists no tools", fix)
        return Check(name, "ok", f"`{command}` lists {self._tried[command]} tools")
