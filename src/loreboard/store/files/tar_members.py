"""Walk a tarball that anyone may have made. `tarfile` alone keeps every header, and believes the sizes in them."""

import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from loreboard import limits
from loreboard.errors import Invalid, TooLarge

_EXTENSIONS = (
    tarfile.XHDTYPE,
    tarfile.XGLTYPE,
    tarfile.SOLARIS_XHDTYPE,
    tarfile.GNUTYPE_LONGNAME,
    tarfile.GNUTYPE_LONGLINK,
)
# Every member gets a copy of these.
_GLOBAL_FIELDS = 64


class _Member(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """The hook that `tarfile` offers subclasses, called before it reads what a header announces."""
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
        """A map of holes has no stated length, and is read whole."""
        raise Invalid("the tarball holds a sparse file; unpack it and import the folder")

    _proc_sparse = _proc_gnusparse_00 = _proc_gnusparse_01 = _proc_gnusparse_10 = _refuse_sparse


def members(path: Path) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
    """Raises whatever `tarfile` and the decompressors do."""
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
