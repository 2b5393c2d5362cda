"""Detect what an import's path holds (ADRs, issues, notes or a graph), and read it."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loreboard import limits
from loreboard.client import decision_logs, import_reverts, import_rules, import_trackers
from loreboard.client.import_dates import add_git_dates
from loreboard.client.import_ignores import Ignores
from loreboard.client.project import ask_git, checkout_of
from loreboard.errors import Invalid, NotFound, TooLarge, some
from loreboard.importers import adr, backlog, beads, formats, github, notes
from loreboard.importers.record import ParsedSource, Problem
from loreboard.model.nodefile import NodeFile
from loreboard.store.files.node_files import check_totals, is_node_file, read_file

STDIN = Path("-")
_ADR_FOLDERS = ("docs/adr", "doc/adr", "docs/decisions")
_CODE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|c|cc|cpp|cs|swift|dart|exs?|tf)$")
_OTHER_DOCUMENT = (".txt", ".org", ".tex", ".textile", ".html", ".pdf", ".doc", ".docx", ".odt")
_NAMED = 3
_SAMPLE_BYTES = 1024 * 1024
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*([\[{])")


class Skipped(NamedTuple):
    # Below the source's path. A folder's ends with a slash.
    name: str
    cause: str


class Source(NamedTuple):
    kind: str
    path: Path
    # None for a graph, whose files are nodes already.
    reading: ParsedSource | None = None
    # Goes before each record's key, so that two folders of one repository do not collide.
    scope: str = ""
    skipped: Sequence[Skipped] = ()


def kinds_in(folder: Path) -> dict[str, Path]:
    """Return the path of each kind of source found in a folder, the likeliest first. Several logs give the folder."""
    logs = logs_in(folder)
    places = {
        "graph": [folder] if _is_graph(folder) else [],
        "adr": [folder] if len(logs) > 1 else logs,
        "beads": import_trackers.beads_in(folder),
        "backlog": import_trackers.backlogs_in(folder),
    }
    return {kind: found[0] for kind, found in places.items() if found}


def logs_in(folder: Path) -> list[Path]:
    """Return a folder's decision logs: those in the usual places and, at a checkout's root, every tracked one.

    None is inside another. `open_source(folder, "adr")` reads them all as one source.
    """
    named = folder / ".adr-dir"
    custom = [named.read_text("utf-8-sig", "replace").strip().replace("\0", "")] if named.is_file() else []
    # A vault is imported whole, with its decisions.
    tracked = [] if (folder / ".obsidian").is_dir() else _tracked(folder)
    found = decision_logs.find(tracked, lambda name: read_file(folder / name).content)
    # A backlog's decisions are read with its tasks.
    backlogs = import_trackers.backlogs_in(folder)
    found = [name for name in found if not any(map((folder / name).is_relative_to, backlogs))]
    logs: dict[Path, Path] = {}
    for log in (folder / name for name in (*custom, *_ADR_FOLDERS, *found)):
        if log.is_dir() and log.resolve().is_relative_to(folder.resolve()):
            logs.setdefault(log.resolve(), log)
    return [log for real, log in logs.items() if logs.keys().isdisjoint(real.parents)]


def _tracked(folder: Path) -> list[str]:
    """Return the files that git tracks, if the folder is the root of a checkout."""
    try:
        return ask_git(folder, "ls-files", "-z").split("\0")[:-1] if (folder / ".git").exists() else []
    except OSError:
        # `Ignores` reports a git that fails.
        return []


def _is_code(folder: Path) -> bool:
    """Return whether a folder is a repository of code, whose pages are a manual and not the team's notes."""
    names = [name for name in _tracked(folder) if not name.startswith(".")]
    return 4 * sum(bool(_CODE.search(name)) for name in names) > sum(map(formats.is_readable, names))


def _refuse_if_empty(folder: Path, kind: str) -> None:
    if kind in ("", "beads") and import_trackers.missing_export(folder):
        raise Invalid(import_trackers.missing_export(folder))
    if not kind and _is_code(folder):
        raise Invalid(
            f"{folder} has no decision log or tracker; to import pages as notes, name their folder or add --kind notes"
        )


def open_source(path: Path, kind: str = "", *, include_ignored: bool = False, git_dates: bool = True) -> Source:
    if path != STDIN and not path.exists():
        raise NotFound(f"{path} does not exist")
    if kind in ("reverts", "rules"):
        return _of_repository(path, kind)
    ignores, is_folder = Ignores(ask=not include_ignored), path != STDIN and path.is_dir()
    logs: list[Path] = []
    if is_folder:
        found = kinds_in(path)
        kind = kind or next(iter(found), "")
        _refuse_if_empty(path, kind)
        logs = logs_in(path) if kind == "adr" and found.get(kind) == path else []
        path = found.get(kind, path)
    is_markdown = path != STDIN and (path.is_dir() or path.suffix.lower() in formats.SUFFIXES)
    # A tracker's export or a tarball is made to be imported, and a checkout of its own says itself what it ignores.
    if (is_folder or is_markdown) and not (path / ".git").exists() and ignores.by_git(path.resolve()):
        raise Invalid(f"git ignores {path}, and history is shared and kept; to import it anyway, add --include-ignored")
    if kind == "graph":
        return Source(kind, path, skipped=_ignored_nodes(path, ignores) if path.is_dir() else ())
    if kind in ("adr", "notes", "backlog") or (is_markdown and not kind):
        if not is_markdown:
            raise Invalid(f"{path} is neither a folder nor a Markdown file")
        source = _markdown(path, kind, ignores, logs)
        assert source.reading
        if git_dates:
            add_git_dates(source.reading, _folder(path))
        return source
    if path.is_dir():
        raise Invalid(f"{path} is a folder; name the file that holds the issues")
    return _issues(path, kind)


def project_folder(path: Path) -> Path:
    """Return the folder whose project a source belongs to: its own or, for a loose file, the working folder."""
    folder = _folder(path)
    if path != STDIN and checkout_of(folder):
        return folder
    if folder.name == ".beads" or folder in import_trackers.backlogs_in(folder.parent):
        return folder.parent
    if not path.is_dir():
        return Path.cwd()
    return folder.parent.parent if "/".join(folder.parts[-2:]) in _ADR_FOLDERS else folder


def _of_repository(path: Path, kind: str) -> Source:
    """Return a source that is spread over a whole repository, whichever of its folders is named."""
    checkout = checkout_of(path) if path.is_dir() else None
    if checkout is None:
        raise Invalid(f"--kind {kind} reads a git repository, and {path} is no folder of one")
    return Source(kind, checkout.root, (import_rules if kind == "rules" else import_reverts).read(checkout.root))


def _folder(path: Path) -> Path:
    return path.resolve() if path.is_dir() else path.resolve().parent


def _is_graph(folder: Path) -> bool:
    if folder.resolve().name == "nodes":
        return True
    if (folder / "nodes").is_dir():
        names = [file.name for file in (folder / "nodes").iterdir()]
        return not names or any(map(is_node_file, names))
    for file in folder.iterdir():
        with suppress(Invalid):
            header = NodeFile.decode(read_file(file).content if is_node_file(file.name) else b"")
            if header.get("id") == file.stem and header.get("type") and header.get("summary"):
                return True
    return False


def _issues(path: Path, kind: str) -> Source:
    name = "stdin" if path == STDIN else path.name
    if path.is_file():
        check_totals(1, path.stat().st_size)
    with sys.stdin.buffer if path == STDIN else path.open("rb") as stream:
        content = stream.read(4096)
        # Without its zero bytes UTF-16 is recognised too, and then refused for what it is.
        start = _JSON_START.match(content.replace(b"\0", b""))
        is_lines = path.suffix.lower() == ".jsonl"
        if not (kind or start or is_lines or path == STDIN or path.suffix.lower() == ".json"):
            return Source("graph", path)
        content += stream.read(limits.IMPORT_TOTAL_BYTES)
    if len(content) > limits.IMPORT_TOTAL_BYTES:
        raise TooLarge(f"an import takes at most {limits.IMPORT_TOTAL_BYTES} bytes")
    if not content.strip() and not is_lines:
        raise Invalid(f"{name} is empty")
    kind = kind or _tracker(content[:_SAMPLE_BYTES], is_object=start[1] == b"{" if start else is_lines)
    reading = (beads if kind == "beads" else github).read(name, content)
    if kind == "beads" and path != STDIN and import_trackers.stale_export(path):
        reading.problems.insert(0, Problem(name, import_trackers.stale_export(path), False))
    return Source(kind, path, reading)


def _tracker(sample: bytes, *, is_object: bool) -> str:
    keys = set(re.findall(rb'"(\w+)"\s*:', sample.lower()))
    if b"issue_type" in keys:
        return "beads"
    return "beads" if b"number" not in keys and (is_object or b"status" in keys) else "github"


def _ignored_nodes(path: Path, ignores: Ignores) -> list[Skipped]:
    folder = (path / "nodes" if (path / "nodes").is_dir() else path).resolve()
    files = (file for file in sorted(folder.iterdir()) if is_node_file(file.name))
    return [Skipped(file.name, cause) for file in files if (cause := ignores.cause(file))]


def _markdown(path: Path, kind: str, ignores: Ignores, logs: list[Path]) -> Source:
    files: dict[str, bytes] = {}
    problems: list[Problem] = []
    skipped: list[Skipped] = []
    top, size = path.resolve(), 0
    folders = [log.resolve() for log in logs] or [top]
    for file in _walk(top, folders, ignores, problems, skipped) if path.is_dir() else [top]:
        name = file.relative_to(top).as_posix() if path.is_dir() else file.name
        _, content, fault = read_file(file)
        size += len(content)
        check_totals(len(files) + len(problems), size)
        if fault or len(content) > limits.IMPORT_FILE_BYTES:
            problems.append(Problem(name, fault or f"the file is larger than {limits.IMPORT_FILE_BYTES} bytes", True))
        else:
            files[name] = content
    if not files and not problems:
        but = f", apart from {some([one.name for one in skipped], _NAMED)} ({skipped[0].cause})" if skipped else ""
        raise Invalid(f"{path} holds no node files, Markdown files or beads issues{but}")
    kind = kind or ("adr" if adr.recognises(files) else "notes")
    checkout = checkout_of(_folder(path))
    place = _folder(path).relative_to(checkout.root).as_posix() if checkout else ""
    if kind == "backlog":
        reading = backlog.read(files, place, import_trackers.backlog_config(top))
        reading.problems += problems
        return Source(kind, path, reading, skipped=skipped)
    reading = (adr if kind == "adr" else notes).read(files, place)
    reading.problems += problems
    return Source(kind, path, reading, "" if place in ("", ".") else f"{place.casefold()}/", skipped)


def _walk(
    top: Path, folders: list[Path], ignores: Ignores, problems: list[Problem], skipped: list[Skipped]
) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        problems.append(Problem(str(error.filename), f"cannot be read: {error.strerror}", True))

    def is_taken(path: Path) -> bool:
        cause, name = ignores.cause(path), path.relative_to(top).as_posix()
        if cause and not path.is_dir():
            skipped.append(Skipped(name, cause))
        elif cause and any(formats.is_readable(file) for _, _, files in os.walk(path) for file in files):
            skipped.append(Skipped(f"{name}/", cause))
        return not cause

    taken = (folder for folder in folders if folder == top or is_taken(folder))
    for folder, inner, names in (step for one in taken for step in os.walk(one, onerror=unreadable)):
        inner[:] = [name for name in sorted(inner) if not name.startswith(".") and is_taken(Path(folder, name))]
        for name in sorted(names):
            if name.lower().endswith(_OTHER_DOCUMENT) and adr.is_numbered(name):
                cause = "records are read in Markdown, reStructuredText and AsciiDoc"
                skipped.append(Skipped(Path(folder, name).relative_to(top).as_posix(), cause))
        files = (Path(folder, name) for name in sorted(names) if formats.is_readable(name))
        yield from (file for file in files if not file.is_symlink() and is_taken(file))
