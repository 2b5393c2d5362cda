"""The command line by which a host starts Loreboard."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

NAME = "loreboard"
# Without -P, a folder of this name in the project would be run instead.
_AS_MODULE = ("-P", "-m", NAME)


class Invocation(NamedTuple):
    program: tuple[str, ...]
    home: Path | None = None

    def argv(self, command: str) -> list[str]:
        return [*self.program, command, *(["--home", str(self.home)] if self.home else [])]

    @property
    def is_portable(self) -> bool:
        """Whether this command would also work on a teammate's machine."""
        return self == Invocation((NAME,))


def this_program() -> tuple[str, ...]:
    """Return the command that runs this installation: the bare name if the PATH finds it, else an absolute path."""
    script = Path(sys.argv[0] if Path(sys.argv[0]).name == NAME else Path(sys.executable).with_name(NAME)).absolute()
    if not script.is_file():
        return (sys.executable, *_AS_MODULE)
    found = shutil.which(NAME)
    return (NAME,) if found and Path(found).is_absolute() and script.samefile(found) else (str(script),)


def parse(argv: Sequence[str], command: str) -> Invocation | None:
    """Parse a command line that `Invocation.argv` made, on any machine. Return None for any other."""
    match list(argv):
        case [*program, last, "--home", home] if last == command:
            found = Invocation(tuple(program), Path(home))
        case [*program, last] if last == command:
            found = Invocation(tuple(program))
        case _:
            return None
    return found if program and Path(program[-1]).name == NAME else None
