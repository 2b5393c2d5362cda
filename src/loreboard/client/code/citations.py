"""Find the nodes that a text cites: by id, by a tracker's id, or as a decision record's number or file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from os.path import commonpath

from loreboard.model.code_paths import record_number

# ADR-12, ADR 0012, ADR [12](…), adr/0012-name.md, and lists such as ADRs 0012/0014 and 0019.
_ADR = re.compile(r"(?<![a-z0-9])adrs?[-_ #/\[`*]{0,3}(\d{1,6})\b((?:(?:, ?|/| and | [&+] )0\d{1,5}\b)*)")
_WORD = re.compile(r"(?<![\w-])[a-z0-9]++(?:[-.][a-z0-9]++)+")


class Citations:
    """The names that a repository's nodes go by. `records` are the `ImportedRecord`s of a `ScanState`."""

    def __init__(self, ids: Iterable[str], records: Iterable[Mapping[str, str]]) -> None:
        self._ids = {node_id: node_id for node_id in ids}
        self._by_file: dict[str, str] = {}
        # A repository with several decision logs has several records of one number.
        self._by_number: dict[int, dict[str, str]] = defaultdict(dict)
        for record in records:
            if record["file"]:
                self._by_file[record["file"]] = record["id"]
            if re.fullmatch(r"adr-\d+", record["name"]):
                self._by_number[int(record["name"][4:])][record["folder"]] = record["id"]
            elif record["name"]:
                self._ids[record["name"]] = record["id"]
        self.folders = sorted({folder for logs in self._by_number.values() for folder in logs} - {"", "."})
        names = "|".join(re.escape(folder.lower().rpartition("/")[2]) for folder in self.folders) or "(?!)"
        self._link = re.compile(rf"(?:{names})/(?:[a-z]{{2,5}}[-_]?)?(\d{{1,6}})[-_.]")

    def keywords(self) -> list[str]:
        """Return texts of which every citation holds one, whatever its letter case."""
        prefixes = {f"{name.partition('-')[0]}-" for name in self._ids}
        logs = {"adr", *(f"{folder.rpartition('/')[2]}/" for folder in self.folders)} if self._by_number else set()
        return sorted(prefixes | logs)

    def in_text(self, text: str, near: str = "") -> list[str]:
        """Return the ids that a text cites. Of two records with one number, it means the one closer to `near`."""
        text = text.lower()
        numbers = [number for first, more in _ADR.findall(text) for number in (first, *re.findall(r"\d+", more))]
        found = [self._numbered(int(number), near) for number in (*numbers, *self._link.findall(text))]
        found += [self._ids.get(word) or self._ids.get(word.partition(".")[0]) for word in _WORD.findall(text)]
        return [node_id for node_id in dict.fromkeys(found) if node_id]

    def may_cite(self, text: str) -> bool:
        """Return whether a text cites anything, even by a number that only its place makes unambiguous."""
        return any(self.in_text(text, folder) for folder in self.folders or [""])

    def record_at(self, path: str) -> str | None:
        """Return the id of the node that was imported from this file."""
        if path in self._by_file:
            return self._by_file[path]
        logs = self._by_number.get(record_number(path) or -1, {})
        return logs.get(path.rpartition("/")[0]) if path.lower().endswith(".md") else None

    def _numbered(self, number: int, near: str) -> str | None:
        logs = self._by_number.get(number, {})
        ranked = sorted((len(commonpath([folder, near])), one) for folder, one in logs.items())
        return ranked[-1][1] if len(ranked) == 1 or (ranked and ranked[-1][0] > ranked[-2][0]) else None
