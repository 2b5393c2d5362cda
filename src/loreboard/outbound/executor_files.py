"""The files through which a task executor takes a fetch and returns its result, and the refs that name them."""

import base64
from pathlib import Path
from typing import Any

import orjson

from loreboard.errors import SourceFailed
from loreboard.outbound.results import RESULT_BYTES, Budget, parse_json


def ref(kind: str, value: object) -> str:
    written = orjson.dumps({"kind": kind, "value": str(value)})
    return "b64:" + base64.urlsafe_b64encode(written).decode().rstrip("=")


class FetchFiles:
    def __init__(self, folder: Path) -> None:
        self.given, self._out, self._err = (folder / name for name in ("in.json", "out.json", "err.txt"))

    @property
    def arguments(self) -> list[str]:
        named = {"--in-ref": self.given, "--out-ref": self._out, "--err-ref": self._err}
        return [word for option, path in named.items() for word in (option, ref("fs-path", path))]

    def is_out(self, reported: str) -> bool:
        """Return whether a ref names the out file. It is decoded, since an executor may encode it differently."""
        try:
            named = orjson.loads(base64.urlsafe_b64decode(reported.removeprefix("b64:") + "=="))
        except ValueError:
            return False
        return isinstance(named, dict) and named.get("value") == str(self._out)

    def result(self) -> Any:
        """Return the out file as JSON, or else as trimmed text."""
        content = _start_of(self._out, RESULT_BYTES + 1)
        if content is None:
            raise SourceFailed("the task executor wrote no result")
        Budget().spend(len(content))
        try:
            return parse_json(content)
        except orjson.JSONDecodeError:
            return content.decode(errors="replace").strip()

    def error(self) -> str:
        return (_start_of(self._err, 4096) or b"").decode(errors="replace").strip()


def _start_of(path: Path, max_bytes: int) -> bytes | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return file.read(max_bytes)
