"""Find a folder's checkout and project. Git's files are read directly where possible, since every prompt asks."""

import os
import re
import unicodedata
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loreboard.client.hosts import GENERIC_RULES, HOSTS
from loreboard.client.state import checksum
from loreboard.paths import child_environment

MARKER = ".spor"
SLUG_CHARS = 60
ROOT_COMMITS = 3
REMOTES = 10
_FILE_BYTES = 64 * 1024
_ROOT_SIGNS = (MARKER, GENERIC_RULES, *(host.file for host in HOSTS.values()))

_MARKED = re.compile(r"^[ \t]*repo[ \t]*:([^#\n]*)", re.MULTILINE)
_REMOTE_URL = re.compile(r"^\s*\[remote \"?([^\n\"]*)\"?\][^\[]*?^\s*url\s*=\s*\"?([^\s\"]+)", re.MULTILINE)
# Both scheme://user@host:port/path and user@host:path. A folder on this machine is neither.
_ADDRESS = re.compile(r"(?:\w[\w+]*://(?:.*@)?([\w.-]+)(?::\d+)?/|(?:.*@)?([\w.-]{2,}):(?!//))/*([\w.~/+-]+)", re.ASCII)
# Letters that Unicode does not take apart.
_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "đ": "d", "ð": "d", "þ": "th", "ł": "l", "\u0131": "i"})
# A repository's config can name a monitor and hooks to run, and a way for a partial clone to fetch what it lacks. It
# can also allow each protocol by name, which only the variable overrides.
_SAFE_GIT_OPTIONS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
_SAFE_GIT_VARIABLES = {"GIT_ALLOW_PROTOCOL": "", "GIT_BLANK": ""}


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


def other_worktree(checkout: Checkout | None, file: Path) -> Path | None:
    """Return the root of the worktree that holds a file, if that is another one of this checkout's repository."""
    with suppress(OSError, ValueError):
        around = checkout_of(file.parent)
        if checkout and around and around.common == checkout.common and around.root != checkout.root:
            return around.root
    return None


def is_user_home(folder: Path) -> bool:
    """Return whether a folder is the user's home or above it, and so no project."""
    return Path.home().resolve().is_relative_to(folder)


def project_root(folder: Path) -> Path | None:
    """Return the top of the checkout or, outside git, the nearest folder with a marker or a host's file."""
    checkout = checkout_of(folder)
    if checkout and not is_user_home(checkout.root):
        return checkout.root
    places = (place for place in (folder, *folder.parents) if not is_user_home(place))
    return next((place for place in places if any((place / sign).is_file() for sign in _ROOT_SIGNS)), None)


def project_of(folder: Path) -> str:
    """Return the slug that a folder's marker or name suggests. `Workspace.project` also asks the graph."""
    checkout = checkout_of(folder)
    main = _main_folder(checkout) if checkout else Path(os.path.realpath(folder))
    return marked_project(folder) or slug_of(main.name.removesuffix(".git"))


def marked_project(folder: Path) -> str:
    """Return the slug in the nearest marker within the checkout, else in the main worktree's, else ""."""
    folder = Path(os.path.realpath(folder))
    places = [folder, *folder.parents]
    if checkout := checkout_of(folder):
        places = [*places[: places.index(checkout.root) + 1], _main_folder(checkout)]
    marks = (_MARKED.search(_read(place / MARKER)) for place in places)
    names = (mark[1].strip().strip("\"'") for mark in marks if mark)
    return next(map(slug_of, filter(None, names)), "")


def slug_of(name: str) -> str:
    """Turn a name into a project slug. Where letters or length are lost, a checksum keeps two names apart."""
    parts = unicodedata.normalize("NFKD", name.casefold()).translate(_LETTERS)
    plain = "".join(part for part in parts if not unicodedata.combining(part))
    slug = "-".join(re.findall("[a-z0-9]+", plain))
    if len(slug) <= SLUG_CHARS and not any(letter.isalnum() and not letter.isascii() for letter in plain):
        return slug or "project"
    crc = zlib.crc32(parts.encode(errors="surrogatepass"))
    return f"{slug[: SLUG_CHARS - 9].rstrip('-') or 'project'}-{crc:08x}"


def fingerprints(checkout: Checkout, roots: list[str]) -> list[str]:
    """Return the root commits and remotes that identify a repository across renames, without credentials."""
    remotes = _remotes(checkout)
    if not remotes:
        # A clone of a folder on this machine stands for what that folder is a clone of.
        sources = [Path(os.path.realpath(checkout.root / url)) for url in _remote_urls(checkout)[:1]]
        found = (source for source in map(checkout_of, sources) if source and {source.root, source.git} & {*sources})
        remotes = [remote for source in found for remote in _remotes(source)]
    # A fork has its upstream's name. A template or a vendored library does not, and is another repository.
    own = (remote for remote in remotes if remote.rpartition("/")[2] == remotes[0].rpartition("/")[2])
    return [*(f"root:{sha}" for sha in sorted(roots)[:ROOT_COMMITS]), *list(dict.fromkeys(own))[:REMOTES]]


def _remotes(checkout: Checkout) -> list[str]:
    addresses = filter(None, map(_ADDRESS.fullmatch, _remote_urls(checkout)))
    return [f"remote:{one[1] or one[2]}/{one[3].rstrip('/').removesuffix('.git')}".lower() for one in addresses]


def _remote_urls(checkout: Checkout) -> list[str]:
    remotes = _REMOTE_URL.findall(_read(checkout.common / "config"))
    return [url for _, url in sorted(remotes, key=lambda remote: remote[0] != "origin")]


def root_commits(checkout: Checkout, seconds: float) -> list[str] | None:
    """Return the commits that have no parent, or None if git cannot say. A shallow clone's are not the real ones."""
    if (checkout.common / "shallow").exists():
        return []
    with suppress(OSError):
        arguments = ("rev-list", "--max-parents=0", "--ignore-missing", "--branches", "HEAD", "--")
        return ask_git(checkout.root, *arguments, seconds=seconds).split()
    return None


def identity_stamp(checkout: Checkout, *, has_root: bool) -> str:
    """Return a text that changes when the checkout's fingerprints may have."""
    names = ("config", "shallow") if has_root else ("config", "shallow", "refs/heads", "logs/HEAD", "reftable")
    paths = (checkout.common / name for name in names)
    return str([(stat.st_mtime_ns, stat.st_size) for stat in (path.stat() for path in paths if path.exists())])


def stamp_of(checkout: Checkout) -> str:
    """Return a checksum that changes with any commit, checkout or pull."""
    own = (checkout.git / name for name in ("HEAD", "logs/HEAD", "reftable"))
    shared = (checkout.common / name for name in ("refs/heads", "packed-refs", "reftable"))
    stats = [path.stat() for path in (*own, *shared) if path.exists()]
    return checksum(str([(stat.st_mtime_ns, stat.st_size) for stat in stats]))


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


def without_filters(folder: Path) -> list[str]:
    """Return the options that keep git from running a repository's own filters when it reads the files on disk."""
    listed = ask_git(folder, "config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\.", allow=1)
    words = listed.split("\0")[:-1]
    settings = zip(words[::2], words[1::2], strict=True)
    drivers = {name.rpartition(".")[0] for scope, name in settings if scope in ("local", "worktree")}
    if any("\ufffd" in driver for driver in drivers):
        raise GitRefused("git config: a filter's name is not UTF-8, so it cannot be turned off")
    # Unlike `-c`, this takes a name that holds "=".
    return [f"--config-env={driver}.{key}=GIT_BLANK" for driver in drivers for key in ("clean", "process", "required")]


def ask_git(folder: Path, *arguments: str, seconds: float = 30, stdin: str = "", allow: int = 0) -> str:
    """Run git in a repository that may be untrusted, and return its output. Raises `OSError`, such as `GitRefused`."""
    return git_output(folder, *arguments, seconds=seconds, stdin=stdin, allow=allow).decode(errors="replace")


def git_output(folder: Path, *arguments: str, seconds: float = 30, stdin: str = "", allow: int = 0) -> bytes:
    """Do as `ask_git`, without decoding."""
    # Most of a hook's runs start no program.
    import subprocess

    command = ["git", *_SAFE_GIT_OPTIONS, "-C", str(folder), *arguments]
    env = child_environment() | _SAFE_GIT_VARIABLES
    try:
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, timeout=seconds, env=env)
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"git {arguments[0]} took more than {seconds:.1f} s") from None
    if done.returncode not in (0, allow):
        raise GitRefused(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
