"""Find a repository's rule files for agents, and work out which hosts load each by themselves."""

import os
import re
import unicodedata
from pathlib import Path

from loreboard import limits
from loreboard.client.connect.blocks import without_block
from loreboard.client.project import ask_git
from loreboard.importers import markdown, rules
from loreboard.importers.record import ParsedSource, Problem
from loreboard.model.nodefile import with_lf

_IMPORT_HOPS = 4
# The files that each host loads. Codex reads none below the folder where it starts.
_LOADS = {
    "claude": re.compile(r"(?:^|/)(?:CLAUDE\.md|\.claude/rules/.+)$"),
    "codex": re.compile(r"^AGENTS(?:\.override)?\.md$"),
    "copilot": re.compile(
        r"(?:^|/)(?:(?:AGENTS|CLAUDE|GEMINI)\.md|\.github/(?:copilot-instructions\.md|instructions/.+))$"
    ),
    "cursor": re.compile(r"^CLAUDE\.md$|(?:^|/)(?:AGENTS\.md|\.cursor/rules/.+)$"),
    "gemini": re.compile(r"(?:^|/)GEMINI\.md$"),
    "vscode": re.compile(
        r"^(?:(?:AGENTS|CLAUDE|\.claude/CLAUDE|\.github/copilot-instructions)\.md|\.github/instructions/.+)$"
    ),
}
# The names of the files whose `@path` imports a host follows. "" is any.
_FOLLOW_IMPORTS = {"claude": ("",), "copilot": ("AGENTS.md", "CLAUDE.md", "/copilot-instructions.md"), "gemini": ("",)}
# Such a file is loaded unasked only if its header says for which files.
_NEEDS_GLOBS = (".mdc", ".instructions.md")
_IMPORT = re.compile(r"(?<!\S)@(\S*[^\s.,;:!?)])")
# Rule files below these are another project's, or are made to be copied into one.
_NOT_OURS = re.compile(
    r"(?:^|/)(?:\.(?!github(?:/|$))[^/]+|node_modules|vendor|third[-_]party|templates?|scaffolds?"
    r"|(?:__)?fixtures(?:__)?|testdata)(?:/|$)"
)


def read(root: Path) -> ParsedSource:
    """Return a norm for each rule in the checkout's rule files, apart from those that git ignores."""
    listed = ask_git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    # A link may lead to any file of the user's, and history is shared and kept.
    files = _Files(root, set(listed))
    folders = {path: folder for path in listed if (folder := rules.folder_of(path)) is not None}
    texts, problems = {}, []
    for path in sorted(folders, key=lambda path: (folders[path], path)):
        if _NOT_OURS.search(folders[path]):
            problems.append(Problem(path, "skipped: in a hidden folder, a template or another project's code", False))
        elif not files.has(path):
            problems.append(Problem(path, "skipped: deleted, or a link to none of the repository's files", False))
        else:
            try:
                texts[path] = without_block(files.text(path))
            except (OSError, ValueError) as error:
                problems.append(Problem(path, str(error), True))
    loaded = {host: _loaded_by(host, texts, files) for host in _LOADS}
    parsed = rules.read(
        rules.RuleFile(
            path, _without_comments(text), [host for host in _LOADS if {path, files.target(path)} & loaded[host]]
        )
        for path, text in texts.items()
    )
    parsed.problems += problems
    return parsed


def _loaded_by(host: str, texts: dict[str, str], files: "_Files") -> set[str]:
    """Return the files that a host reads by itself, and those that they link to or import."""
    own = {path for path in texts if _LOADS[host].search(path)}
    own -= {path for path in own if path.endswith(_NEEDS_GLOBS) and not rules.names_its_files(texts[path])}
    if host == "codex" and "AGENTS.override.md" in own:
        own.discard("AGENTS.md")
    importers = _FOLLOW_IMPORTS.get(host, ())
    read = {path: files.imported_by(path) if path.endswith(importers) else {files.target(path)} for path in own}
    # A nested file is loaded only for its own folder, so it cannot stand in for rules that reach further.
    return own | {one for path in own for one in read[path] if _is_in(one, rules.folder_of(path) or "")}


def _is_in(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def _without_comments(text: str) -> str:
    """Blank out the comments that start a line, and keep the lines' numbers."""
    return re.sub(r"(?ms)^[ \t]*<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), text)


class _Files:
    """The files that git lists in a checkout, by their paths from its root."""

    def __init__(self, root: Path, listed: set[str]) -> None:
        self._root, self._listed = root.resolve(), listed

    def target(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(self._root / path), self._root)

    def has(self, path: str) -> bool:
        return self.target(path) in self._listed and (self._root / path).is_file()

    def text(self, path: str) -> str:
        file = self._root / path
        if file.stat().st_size > limits.IMPORT_FILE_BYTES:
            raise ValueError(f"the file is larger than {limits.IMPORT_FILE_BYTES} bytes")
        try:
            text = file.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ValueError("not UTF-8; save the file as UTF-8") from None
        # After a `#` or `-`, a no-break space would undo the heading or the list.
        return unicodedata.normalize("NFC", with_lf(text)).replace("\xa0", " ")

    def imported_by(self, path: str) -> set[str]:
        """Return the files that a host reads for this one: what it links to, and its `@path` imports."""
        found = {self.target(path)}
        newest = {path}
        for _ in range(_IMPORT_HOPS):
            newest = {one for importer in newest for one in self._imports(importer)} - found
            found |= newest
        return found

    def _imports(self, path: str) -> set[str]:
        try:
            blocks, _ = markdown.blocks(self.text(path))
        except (OSError, ValueError):
            return set()
        named = (name for block in blocks for line in block.lines() for name in _IMPORT.findall(line))
        paths = (str(Path(path).parent / name) for name in named)
        return {self.target(one) for one in paths if self.has(one)}
