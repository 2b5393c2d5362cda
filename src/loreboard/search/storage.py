"""The index file: a zip of plain arrays, whose checksums reveal damage."""

import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from loreboard.search.postings import Postings
from loreboard.search.segment import Columns, Segment

# Raise this whenever the same document would be indexed differently: terms, impacts, vectors or layout.
FORMAT = 1


def write(path: Path, segments: Sequence[Segment], mark: str) -> None:
    header = {"format": FORMAT, "mark": mark, "ids": [segment.ids for segment in segments]}
    arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    for number, segment in enumerate(segments):
        named = {"alive": segment.alive, **segment.columns._asdict(), **segment.postings._asdict()}
        arrays |= {f"{number}-{name}": array for name, array in named.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, scratch = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}-")
    try:
        # No fsync: a file torn by a power cut fails its checksums and is rebuilt.
        with os.fdopen(descriptor, "wb") as file:
            np.savez(file, **arrays)
        Path(scratch).replace(path)
    finally:
        Path(scratch).unlink(missing_ok=True)


def read(path: Path) -> tuple[list[Segment], str] | None:
    """Return the segments and the mark, or None if the file is missing, damaged or of another format."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            header = json.loads(arrays["header"].tobytes())
            if header["format"] != FORMAT:
                return None
            return [_segment(arrays, number, ids) for number, ids in enumerate(header["ids"])], header["mark"]
    except (OSError, EOFError, BadZipFile, KeyError, ValueError, RuntimeError):
        return None


def _segment(arrays: np.lib.npyio.NpzFile, number: int, ids: list[str]) -> Segment:
    columns = Columns(*(arrays[f"{number}-{name}"] for name in Columns._fields))
    postings = Postings(*(arrays[f"{number}-{name}"] for name in Postings._fields))
    return replace(Segment.of(ids, columns, postings), alive=arrays[f"{number}-alive"])
