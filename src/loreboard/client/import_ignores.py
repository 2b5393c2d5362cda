"""Decide which files an import leaves out, because they were never meant for shared history."""

import os
import unicodedata
from pathlib import Path

from loreboard.client.project import ask_git, checkout_of
from loreboard.errors import Invalid

_PACKAGE_FOLDERS = ("node_modules", "venv", "site-packages")


class Ignores:
    """Asks git, once for each checkout, what it ignores there. A tracked file is never among that."""

    def __init__(self, *, ask: bool) -> None:
        self._ask = ask
        self._roots: dict[Path, Path | None] = {}
        self._ignored: dict[Path, set[str]] = {}

    def cause(self, path: Path) -> str:
        """Return why a file or folder that was found is left out, if it is. Paths are absolute and resolved."""
        if self.by_git(path):
            return "git ignores it"
        is_packages = path.name in _PACKAGE_FOLDERS or os.access(path / "pyvenv.cfg", os.F_OK)
        return "it holds installed packages" if is_packages else ""

    def by_git(self, path: Path) -> bool:
        """Return whether the checkout around a path ignores it, or a folder that it is in."""
        root = self._root(path.parent) if self._ask else None
        if root is None:
            return False
        if root not in self._ignored:
            self._ignored[root] = _ignored_in(root)
        inside = Path(_spelling(os.fsencode(path.relative_to(root)).decode(errors="replace")))
        return any(one.as_posix() in self._ignored[root] for one in (inside, *inside.parents))

    def _root(self, folder: Path) -> Path | None:
        if folder not in self._roots:
            checkout = checkout_of(folder)
            self._roots[folder] = checkout.root if checkout else None
        return self._roots[folder]


def _ignored_in(root: Path) -> set[str]:
    try:
        listed = ask_git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    except OSError as error:
        raise Invalid(f"cannot ask git what it ignores in {root} (--include-ignored does not ask): {error}") from None
    return {_spelling(name).rstrip("/") for name in listed.split("\0") if name}


def _spelling(name: str) -> str:
    # On macOS git composes the accents that the file system may keep apart.
    return unicodedata.normalize("NFC", name)
