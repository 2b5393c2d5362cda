"""Apply edits to the user's files, all or none, keeping each file's encoding, mode and links."""

import codecs
import hashlib
import json
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from loreboard.disk import atomic_write, write_private
from loreboard.errors import Invalid
from loreboard.paths import default_home

FILE_BYTES = 1024 * 1024


class Edit(NamedTuple):
    """How to add our part to one file and remove it. Both work on text with LF endings; a missing file is ""."""

    path: Path
    what: str
    add: Callable[[str], str]
    remove: Callable[[str], str]

    @property
    def only_removes(self) -> bool:
        return self.add is self.remove


class Change(NamedTuple):
    edit: Edit
    # None where there is no file.
    before: bytes | None
    after: bytes | None
    # See `_undo_note`.
    undo_note: str = ""


class _Encoding(NamedTuple):
    bom: bytes
    newline: str

    def encode(self, text: str) -> bytes:
        return self.bom + text.replace("\n", self.newline).encode()


@contextmanager
def naming_in_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError, OSError) as error:
        raise Invalid(f"{path}: {error.strerror if isinstance(error, OSError) else error}") from None


def read_text(path: Path) -> str:
    return _decode(_read(path) or b"")[0]


def plan(edit: Edit, *, removing: bool) -> Change:
    """Work out an edit's result without writing it. Raises `Invalid`, naming the file and the cause."""
    with naming_in_errors(edit.path):
        before = _read(edit.path)
        text, encoding = _decode(before or b"")
        removing = removing or edit.only_removes
        wanted = edit.remove(text) if removing else edit.add(text)
        if wanted == text:
            return Change(edit, before, before)
        if before is not None and not os.access(edit.path, os.W_OK):
            raise ValueError("it is read-only")
        if not removing:
            undo_note = "" if before is None else _undo_note(edit, text, wanted)
            return Change(edit, before, encoding.encode(wanted), undo_note)
        restored = _restored(edit.path, wanted)
        return Change(edit, before, encoding.encode(restored or wanted) if wanted or restored is not None else None)


def apply(changes: Sequence[Change], root: Path) -> None:
    for change in changes:
        path = change.edit.path
        # A cloned repository chooses its own links, and could aim one at a shell's start-up file.
        if change.before != change.after and _is_in(path, root) and not _is_in(path.resolve(), root.resolve()):
            cure = "`loreboard connect HOST --print` shows what to add by hand"
            raise Invalid(f"{path}: a link leads out of the project, to {path.resolve()}; {cure}")
    done: list[Change] = []
    try:
        for change in changes:
            if change.before != change.after:
                with naming_in_errors(change.edit.path):
                    _write(change.edit.path, change.after, root)
                done.append(change)
    except BaseException:
        for change in done:
            _write(change.edit.path, change.before, root)
        raise
    for change in done:
        # If the note is lost, removal only fails to restore an empty section or some white space.
        with suppress(OSError):
            if change.undo_note:
                write_private(_undo_note_path(change.edit.path), change.undo_note)
            elif change.before is None:
                _undo_note_path(change.edit.path).unlink(missing_ok=True)


def _is_in(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) and ".git" not in path.relative_to(root).as_posix().lower().split("/")


def _read(path: Path) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file():
        raise ValueError("it is not a file")
    if path.stat().st_size > FILE_BYTES:
        raise ValueError(f"it has more than {FILE_BYTES} bytes")
    return path.read_bytes()


def _decode(content: bytes) -> tuple[str, _Encoding]:
    if b"\0" in content:
        raise ValueError("it is in UTF-16, or is not text; save it as UTF-8")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"byte {error.start} is not UTF-8; save it as UTF-8") from None
    # Mixed endings are left as they are.
    endings = set(re.findall(r"\r\n|\r|\n", text))
    newline = endings.pop() if len(endings) == 1 else "\n"
    return text.replace(newline, "\n"), _Encoding(codecs.BOM_UTF8 * content.startswith(codecs.BOM_UTF8), newline)


def _write(path: Path, content: bytes | None, root: Path) -> None:
    real = Path(os.path.realpath(path))
    if content is None:
        real.unlink()
        with suppress(OSError):
            for folder in real.parents:
                if root in folder.parents:
                    folder.rmdir()
        return
    real.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(real.stat().st_mode) if real.exists() else None
    with atomic_write(real, fsync="file and folder", mode=mode) as file:
        file.write(content)


def _undo_note(edit: Edit, before: str, after: str) -> str:
    """Return a note of what removal must restore, since it cannot tell the user's empty file or section from ours."""
    bare = edit.remove(after)
    if edit.remove(before) != before or (bare == before and before):
        return ""
    head = len(os.path.commonprefix([bare, before]))  # noqa: RUF071 - text, not paths
    tail = len(os.path.commonprefix([bare[head:][::-1], before[head:][::-1]]))  # noqa: RUF071
    missing = before[head : len(before) - tail]
    # Only words that we write ourselves, so that it can never hold a secret.
    ours = edit.add("")
    if not all(word in ours for word in re.findall(r"\w+", missing)):
        return ""
    return json.dumps([_digest(bare), head, len(bare) - tail, missing])


def _restored(path: Path, bare: str) -> str | None:
    with suppress(OSError, ValueError):
        digest, start, stop, missing = json.loads(_undo_note_path(path).read_bytes())
        if digest == _digest(bare):
            return f"{bare[:start]}{missing}{bare[stop:]}"
    return None


def _undo_note_path(path: Path) -> Path:
    return default_home() / "connected" / f"{_digest(os.path.realpath(path))}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
