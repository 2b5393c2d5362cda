"""Find where beads and Backlog.md keep their records in a repository."""

from contextlib import suppress
from pathlib import Path

from loreboard.importers.backlog import TASK_FOLDERS, settings_in

BEADS_EXPORT = "bd export -o .beads/issues.jsonl"
_BEADS_FILES = (".beads/issues.jsonl", ".beads/beads.jsonl", "issues.jsonl")
_BEADS_DATABASES = ("*dolt/*/.dolt/noms/*", "*dolt", "beads.db", "beads.db-wal")
# Where beads exports by itself, it does so once a minute at most.
_EXPORT_LAG_SECONDS = 120
_BACKLOG_ROOT_CONFIG = "backlog.config.yml"
_BACKLOG_FOLDERS = ("backlog", ".backlog")


def beads_in(folder: Path) -> list[Path]:
    """Return the exports of beads in a folder, the likeliest first."""
    return [folder / name for name in _BEADS_FILES if (folder / name).is_file()]


def missing_export(folder: Path) -> str:
    """Return what to do if a folder uses beads and has no export to read, or ""."""
    if beads_in(folder) or not (folder.resolve().name == ".beads" or (folder / ".beads").is_dir()):
        return ""
    return f"beads keeps its issues in a database, and .beads has no export of it; run `{BEADS_EXPORT}` first"


def stale_export(export: Path) -> str:
    """Return what to do if the database beside an export has changed since it was written, or ""."""
    # beads may remove a file while we look.
    with suppress(OSError):
        files = (file for pattern in _BEADS_DATABASES for file in export.parent.glob(pattern))
        if any(file.stat().st_mtime > export.stat().st_mtime + _EXPORT_LAG_SECONDS for file in files):
            return f"it is older than the beads database beside it; run `{BEADS_EXPORT}`, and import with --update"
    return ""


def backlogs_in(folder: Path) -> list[Path]:
    """Return the Backlog.md folders in a folder, or the folder itself if it is one."""
    custom = settings_in(_text(folder / _BACKLOG_ROOT_CONFIG)).get("backlog directory", [])
    places = [*(folder / name.replace("\0", "") for name in (*custom, *_BACKLOG_FOLDERS)), folder]
    return [one for one in places if _is_backlog(one) and one.resolve().is_relative_to(folder.resolve())]


def backlog_config(backlog: Path) -> str:
    """Return the settings of a Backlog.md folder. A file at the project's root comes before its own."""
    backlog = backlog.resolve()
    for root in backlog.parents:
        config = _text(root / _BACKLOG_ROOT_CONFIG)
        names = settings_in(config).get("backlog directory") or _BACKLOG_FOLDERS
        if config and backlog in (root / name for name in names):
            return config
    return _text(backlog / "config.yml") or _text(backlog / "config.yaml")


def _is_backlog(folder: Path) -> bool:
    has_tasks = any((folder / name).is_dir() for name in TASK_FOLDERS)
    return has_tasks and not {"project name", "statuses"}.isdisjoint(settings_in(backlog_config(folder)))


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""
