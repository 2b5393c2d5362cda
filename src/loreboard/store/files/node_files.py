"""Node files outside the server: read from a folder or tarball, and written as a tarball."""

import lzma
import os
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, NoReturn

from loreboard import limits
from loreboard.errors import Invalid, NotFound, TooLarge
from loreboard.model.nodefile import revision_of

# One byte more than a file may have, which is enough to tell that it is too large.
_READ_BYTES = limits.IMPORT_FILE_BYTES + 1
_EXTENSIONS = (
    tarfile.XHDTYPE,
    tarfile.XGLTYPE,
    tarfile.SOLARIS_XHDTYPE,
    tarfile.GNUTYPE_LONGNAME,
    tarfile.GNUTYPE_LONGLINK,
)
# Every member gets a copy of these.
_GLOBAL_FIELDS = 64


class SourceFile(NamedTuple):
    name: str
    content: bytes
    # Why the file could not be read at all.
    fault: str = ""


def read_source(path: Path) -> list[SourceFile]:
    """Return the node files of a graph folder, its `nodes/` folder or an export tarball, in name order."""
    if not path.exists():
        raise NotFound(f"{path} does not exist")
    found, size = [], 0
    for file in _from_folder(path) if path.is_dir() else _from_tarball(path):
        found.append(file)
        size += len(file.content)
        check_totals(len(found), size)
    if not found:
        raise Invalid(f"{path} holds no node files: expected nodes/<id>.md")
    return sorted(found, key=lambda file: file.name)


def check_totals(count: int, size: int) -> None:
    if count > limits.IMPORT_FILES or size > limits.IMPORT_TOTAL_BYTES:
        raise TooLarge(f"an import takes at most {limits.IMPORT_FILES} files and {limits.IMPORT_TOTAL_BYTES} bytes")


def is_node_file(name: str) -> bool:
    # Dot files are what editors and macOS leave beside the real ones.
    return name.lower().endswith(".md") and not name.startswith(".")


def _from_folder(path: Path) -> Iterator[SourceFile]:
    folder = path / "nodes" if (path / "nodes").is_dir() else path
    return (read_file(file) for file in folder.iterdir() if is_node_file(file.name))


def read_file(file: Path) -> SourceFile:
    if file.is_symlink() or not file.is_file():
        return SourceFile(file.name, b"", "not a regular file")
    try:
        with file.open("rb") as stream:
            return SourceFile(file.name, stream.read(min(file.stat().st_size + 1, _READ_BYTES)))
    except OSError as error:
        return SourceFile(file.name, b"", f"cannot be read: {error.strerror}")


def source_id(path: Path) -> str:
    """Return the hash by which later imports recognise the same folder or tarball."""
    place = path.resolve()
    return revision_of(os.fsencode(place.parent if place.name == "nodes" else place))


def _from_tarball(path: Path) -> Iterator[SourceFile]:
    """Yield a tarball's node files. Nothing is extracted to disk, so a member's path can do no harm."""
    try:
        # Sizes first, so that a small archive that unpacks to too much is refused before any of it is held.
        for count, (_, member) in enumerate(_members(path), 1):
            check_totals(count, member.offset_data + member.size)
        for archive, member in _members(path):
            name = PurePosixPath(member.name)
            if name.parent.name != "nodes" or not is_node_file(name.name):
                continue
            stream = archive.extractfile(member) if member.isfile() else None
            if stream is None:
                yield SourceFile(name.name, b"", "not a regular file")
            else:
                yield SourceFile(name.name, stream.read(_READ_BYTES))
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, OSError, ValueError, RecursionError):
        raise Invalid(f"{path} is neither a folder nor a complete tarball") from None


def fits_tarball(node_id: str) -> bool:
    """Return whether an id fits the 100-byte name field of a tar header, which is all that clients read."""
    return len(node_id.encode()) <= limits.ID_CHARS


def tarball(pages: Iterable[Iterable[tuple[str, bytes]]], modified: int) -> Iterator[bytes]:
    """Yield a ustar archive of node ids and contents, one chunk for each page."""
    for page in pages:
        yield b"".join(_member(node_id, content, modified) for node_id, content in page)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _member(node_id: str, content: bytes, modified: int) -> bytes:
    info = tarfile.TarInfo(f"nodes/{node_id}.md")
    info.size, info.mtime = len(content), modified
    return info.tobuf(tarfile.USTAR_FORMAT, "utf-8") + content + bytes(-len(content) % tarfile.BLOCKSIZE)


def gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(level=1, wbits=31)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()


class _Member(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """Refuse an oversized header. `tarfile` calls this hook before it reads what a header announces."""
        if self.size < 0:
            raise tarfile.ReadError
        is_long = self.type in _EXTENSIONS and self.size > limits.TAR_HEADER_BYTES
        if is_long or len(archive.pax_headers) > _GLOBAL_FIELDS:
            raise TooLarge(
                f"a tarball's extended header may have at most {limits.TAR_HEADER_BYTES} bytes "
                f"and {_GLOBAL_FIELDS} global fields; unpack it and import the folder"
            )
        return super()._proc_member(archive)  # type: ignore[misc]

    def _refuse_sparse(self, *_: object) -> NoReturn:
        """Refuse a sparse file, whose map of holes has no stated length and would be read whole."""
        raise Invalid("the tarball holds a sparse file; unpack it and import the folder")

    _proc_sparse = _proc_gnusparse_00 = _proc_gnusparse_01 = _proc_gnusparse_10 = _refuse_sparse


def _members(path: Path) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
    """Walk an untrusted tarball in bounded memory. `tarfile` alone keeps every header, and believes their sizes."""
    with tarfile.open(path, tarinfo=_Member) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            if member.size < 0:
                raise tarfile.ReadError
            yield archive, member
        # tarfile takes a download that was cut at a header for a complete archive.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError
