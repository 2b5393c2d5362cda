"""Find a folder's checkout and project. Git's files are read directly where possible, since every prompt asks."""

import os
import re
import unicodedata
import zlib
from pathlib import Path
from typing import NamedTuple

from loreboard.paths import child_environment

MARKER = ".spor"
SLUG_CHARS = 60
ROOT_COMMITS = 3
_FILE_BYTES = 64 * 1024

_MARKED = re.compile(r"^[ \t]*repo[ \t]*:([^#\n]*)", re.MULTILINE)
_REMOTE_URL = re.compile(r"^\s*\[remote [^\n]*\][^\[]*?^\s*url\s*=\s*\"?([^\s\"]+)", re.MULTILINE)
# Both scheme://user@host:port/path and user@host:path. A folder on this machine is neither.
_ADDRESS = re.compile(r"(?:\w[\w+]*://(?:.*@)?([\w.-]+)(?::\d+)?/|(?:.*@)?([\w.-]{2,}):(?!//))/*([\w.~/+-]+)", re.ASCII)
# Letters that Unicode does not take apart.
_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "đ": "d", "ð": "d", "þ": "th", "ł": "l", "\u0131": "i"})
# A repository's config can name a monitor to run, and a way for a partial clone to fetch what it lacks.
_SAFE_GIT_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "protocol.allow=never")


class Checkout(NamedTuple):
    root: Path
    # This worktree's HEAD and reflog.
    git: Path
    # What all the repository's worktrees share.
    common: Path


def checkout_of(folder: Path) -> Checkout | None:
    """Return the innermost git checkout around a folder. A submodule is a checkout of its own."""
    folder = Path(os.path.realpath(folder))
    for root in (folder, *folder.parents):
        git = root / ".git"
        pointer = _read(git)
        if pointer.startswith("gitdir:"):
            git = root / pointer.removeprefix("gitdir:").strip()
        elif not git.is_dir():
            continue
        return Checkout(root, git, Path(os.path.realpath(git / _read(git / "commondir").strip())))
    return None


def project_of(folder: Path) -> str:
    """Return the slug of the project that a folder belongs to.

    The nearest marker within the checkout decides, then one in the main worktree, then the repository's name.
    Outside git it is the nearest marker, then the folder's name.
    """
    folder = Path(os.path.realpath(folder))
    places, main = [folder, *folder.parents], folder
    if checkout := checkout_of(folder):
        main = _main_folder(checkout)
        places = [*places[: places.index(checkout.root) + 1], main]
    marks = (_MARKED.search(_read(place / MARKER)) for place in places)
    names = (mark[1].strip().strip("\"'") for mark in marks if mark)
    return slug_of(next(filter(None, names), main.name.removesuffix(".git")))


def slug_of(name: str) -> str:
    """Turn a name into a project slug. Where letters or length are lost, a checksum keeps two names apart."""
    parts = unicodedata.normalize("NFKD", name.casefold()).translate(_LETTERS)
    plain = "".join(part for part in parts if not unicodedata.combining(part))
    slug = "-".join(re.findall("[a-z0-9]+", plain))
    if len(slug) <= SLUG_CHARS and not any(letter.isalnum() and not letter.isascii() for letter in plain):
        return slug or "project"
    checksum = zlib.crc32(parts.encode(errors="surrogatepass"))
    return f"{slug[: SLUG_CHARS - 9].rstrip('-') or 'project'}-{checksum:08x}"


def fingerprints(checkout: Checkout, roots: list[str]) -> list[str]:
    """Return the root commits and remotes that identify a repository across renames, without credentials."""
    addresses = filter(None, map(_ADDRESS.fullmatch, _REMOTE_URL.findall(_read(checkout.common / "config"))))
    remotes = (f"remote:{found[1] or found[2]}/{found[3].rstrip('/').removesuffix('.git')}" for found in addresses)
    return [*(f"root:{sha}" for sha in sorted(roots)[:ROOT_COMMITS]), *dict.fromkeys(map(str.lower, remotes))]


def _main_folder(checkout: Checkout) -> Path:
    common = checkout.common
    if common.name in (".git", ".bare"):
        return common.parent
    if (checkout.git / "commondir").exists():
        # A worktree of a bare repository, or of a submodule, whose store is named after it.
        return common
    return checkout.root


def _read(path: Path) -> str:
    """Return a small file's text, or "" if it is unreadable or a folder, such as the Spor client's `.spor` home."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            content = file.read(_FILE_BYTES)
    except OSError:
        return ""
    return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")


class GitRefused(OSError):
    """Git ran, and exited with a failure."""


def ask_git(folder: Path, *arguments: str, seconds: float = 30) -> str:
    """Run git in a repository that may be untrusted, and return its output. Raises `OSError`, such as `GitRefused`."""
    # Most of a hook's runs start no program.
    import subprocess

    command = ["git", *_SAFE_GIT_OPTIONS, "-C", str(folder), *arguments]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, env=child_environment()
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"git {arguments[0]} took more than {seconds:.1f} s") from None
    if done.returncode:
        raise GitRefused(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace")
