"""The index file: a zip of plain arrays, whose checksums reveal damage."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from sys import intern
from typing import Any
from zipfile import ZipFile

import numpy as np

from loreboard.disk import atomic_write
from loreboard.search.postings import Postings
from loreboard.search.segment import Columns, Segment

# Raise this whenever the same document would be indexed differently: terms, impacts, vectors or layout.
FORMAT = 4
_ABANDONED_AFTER_SECONDS = 600


def write(path: Path, segments: Sequence[Segment], mark: str) -> None:
    header = {"format": FORMAT, "mark": mark, "ids": [segment.ids for segment in segments]}
    arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    for number, segment in enumerate(segments):
        named = {"alive": segment.alive, **segment.columns._asdict(), **segment.postings._asdict()}
        arrays |= {f"{number}-{name}": array for name, array in named.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path)
    scratch = path.with_name(f".{path.name}-{os.urandom(8).hex()}")
    # No fsync: a file torn by a power cut fails its checksums and is rebuilt.
    with atomic_write(path, fsync=None, mode=0o600, scratch=scratch) as file, ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            # As `np.savez` does, but without copying each array first.
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, np.lib.format.header_data_from_array_1_0(array))
                member.write(array.ravel("A").data)


def read(path: Path) -> tuple[list[Segment], str] | None:
    """Return the segments and the mark, or None if the file is missing, damaged or of another format."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            if arrays.zip is None or arrays.zip.testzip():
                return None
            header = json.loads(arrays["header"].tobytes())
            if header["format"] != FORMAT:
                return None
            return [_segment(arrays, number, ids) for number, ids in enumerate(header["ids"])], header["mark"]
    except Exception:  # noqa: BLE001 - damage surfaces as any of a dozen errors, and rebuilding cures them all
        return None


def _remove_abandoned(path: Path) -> None:
    """Delete scratch files left by a process that was killed while saving."""
    for scratch in path.parent.glob(f".{path.name}-*"):
        with suppress(FileNotFoundError):
            if time.time() - scratch.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                scratch.unlink()


def _segment(arrays: np.lib.npyio.NpzFile, number: int, ids: list[str]) -> Segment:
    columns = Columns(*(arrays[f"{number}-{name}"] for name in Columns._fields))
    postings = Postings(*(arrays[f"{number}-{name}"] for name in Postings._fields))
    # The graph holds the same ids.
    ids = list(map(intern, ids))
    return replace(Segment.of(ids, columns, postings), alive=arrays[f"{number}-alive"])
