"""`loreboard export`."""

import re
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from loreboard.cli.caller import Caller, daily
from loreboard.cli.terminal import echo_plain
from loreboard.disk import atomic_write
from loreboard.errors import Conflict, Invalid, NotFound

_ROUTE = "GET /v1/export"
_FILES = {".tar": {}, ".tar.gz": {"gzip": True}, ".tgz": {"gzip": True}, ".bundle": {"history": True}}
_NODE_FILE = re.compile(r"nodes/[^/\\]+\.md")


@click.command()
@click.argument("destination", metavar="[PATH]", default="-", type=click.Path(allow_dash=True))
@daily
def export(caller: Caller, destination: str) -> None:
    """Write every node's file to PATH, which appears whole or not at all.

    \b
    NAME.tar, NAME.tar.gz, NAME.tgz  a tarball
    NAME.bundle                      a git bundle of every version, for admins
    NAME, NAME/                      a new or empty folder
    - or none                        a tarball, down a pipe
    """
    if destination == "-":
        if sys.stdout.isatty() or caller.as_json:
            raise click.UsageError("name a file or a folder, such as graph.tar.gz")
        sys.stdout.buffer.writelines(caller.channel.download(_ROUTE, {}))
        sys.stdout.buffer.flush()
        return
    path = Path(destination).resolve()
    is_folder = destination.endswith("/") or path.is_dir() or not path.suffix
    fields = {} if is_folder else next((one for end, one in _FILES.items() if path.name.lower().endswith(end)), None)
    if fields is None:
        raise click.UsageError(f"end PATH with {', '.join(_FILES)}, or with / for a folder")
    if not path.parent.is_dir():
        raise NotFound(f"there is no folder {path.parent}")
    if is_folder and path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise Conflict(f"{destination} is not an empty folder, and an export never mixes with other files")
    size = (_write_folder if is_folder else _write_file)(caller.channel.download(_ROUTE, fields), path)
    reply = {"path": str(path), "folder": is_folder, "bytes": size}
    caller.show(reply, lambda _: echo_plain(f"exported to {destination} ({size:,} bytes)"))


def _write_file(chunks: Iterator[bytes], path: Path) -> int:
    with atomic_write(path, fsync="file") as file:
        return sum(map(file.write, chunks))


def _write_folder(chunks: Iterator[bytes], path: Path) -> int:
    # Beside the destination, because a rename is atomic only within one file system.
    with tempfile.TemporaryDirectory(prefix=".export-", dir=path.parent) as scratch:
        download, nodes = Path(scratch, "download"), Path(scratch, "graph", "nodes")
        with download.open("wb") as file:
            file.writelines(chunks)
        size = _unpack(download, nodes)
        # A folder that is there stays, since a shell may stand in it.
        if path.exists():
            nodes.rename(path / nodes.name)
        else:
            nodes.parent.rename(path)
        return size


def _unpack(tarball: Path, nodes: Path) -> int:
    nodes.mkdir(parents=True)
    size = 0
    try:
        with tarfile.open(tarball) as archive:
            for member in archive:
                if member.isdir():
                    continue
                file = archive.extractfile(member) if member.isfile() and _NODE_FILE.fullmatch(member.name) else None
                if file is None:
                    raise Invalid(f"the export holds {member.name}, which is no node file")
                size += (nodes.parent / member.name).write_bytes(file.read())
    except tarfile.TarError as error:
        raise Invalid(f"the export is no sound tarball: {error}") from None
    return size
