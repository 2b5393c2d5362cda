"""The outbox on disk: a file for each write, named so that one server's sort in the order they were made."""

import json
import os
import re
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from loreboard.client import journal
from loreboard.client.target import Target
from loreboard.disk import make_folder, write_private
from loreboard.errors import Invalid, TooLarge

MAX_WAITING = 10_000


class Write(NamedTuple):
    server: str
    route: str
    fields: dict[str, Any]
    key: str
    # Why it is dead.
    error: str = ""


class Pause(NamedTuple):
    """What every process knows of a server's last failures."""

    failures: int = 0
    until: float = 0
    # The server named the time, so not even a person's command goes sooner.
    asked: bool = False


def parse(path: Path) -> Write:
    with suppress(ValueError, TypeError):
        write = Write(**json.loads(path.read_bytes()))
        if list(map(type, write)) == [str, str, dict, str, str] and re.fullmatch(r"[A-Z]+ /[!-~]+", write.route):
            return write
    raise Invalid("the file is damaged")


class Spool:
    def __init__(self, target: Target) -> None:
        self._home, self._server = target.home, target.server
        self._tag = f"{zlib.crc32(target.server.encode()):08x}"
        self.folder, self.dead = target.home / "outbox", target.home / "outbox" / "dead"
        self.lock, self._pause = self.folder / f".{self._tag}.lock", self.folder / f".{self._tag}.pause"

    def files(self, folder: Path) -> list[Path]:
        return sorted(folder.glob(f"[0-9]*-{self._tag}.json"))

    def add(self, write: Write) -> Path:
        waiting = self.files(self.folder)
        if len(waiting) >= MAX_WAITING:
            raise TooLarge(f"the outbox is full, with {MAX_WAITING} writes; run `loreboard outbox drain`")
        # The clock may have been set back.
        order = max(time.time_ns(), int(waiting[-1].name.partition("-")[0]) + 1 if waiting else 0)
        path = self.folder / f"{order:020}-{os.urandom(4).hex()}-{self._tag}.json"
        write_private(path, json.dumps(write._asdict()))
        return path

    def read(self, path: Path) -> Write:
        if (write := parse(path)).server != self._server:
            raise Invalid("the file is for another server")
        return write

    def bury(self, path: Path, write: Write | None, why: str) -> None:
        if write:
            write_private(path, json.dumps(write._replace(error=why)._asdict()))
        make_folder(self.dead)
        path.replace(self.dead / path.name)
        journal.note(self._home, f"NOT DELIVERED to {self._server or 'the local home'}: outbox/dead/{path.name}: {why}")

    def pause(self) -> Pause:
        try:
            failures, until, asked = json.loads(self._pause.read_bytes())
            return Pause(int(failures), float(until), bool(asked))
        except (FileNotFoundError, ValueError, TypeError):
            return Pause()

    def set_pause(self, pause: Pause | None) -> None:
        if pause:
            write_private(self._pause, json.dumps(pause))
        else:
            self._pause.unlink(missing_ok=True)
