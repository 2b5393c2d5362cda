"""Find the nodes that a text cites: by id, by a tracker's id, or as a decision record's number or file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from os.path import commonpath

from loreboard.model.code_paths import id_checksum, record_number

# ADR-12, ADR 0012, ADR [12](…), adr/0012-name.md, and lists such as ADRs 0012/0014 and 0019.
# Each pattern starts with its literal text and only then looks behind, which makes a search many times quicker.
_ADR = re.compile(r"adr(?<![a-z0-9]adr)s?[-_ #/\[`*]{0,3}(\d{1,6})\b((?:(?:, ?|/| and | [&+] )0\d{1,5}\b)*)")
_WORD = r"{0}(?<![\w-]{0})(?<![a-z0-9]\.{0})[a-z0-9]++(?:[-.][a-z0-9]++)*+"
_LINK = r"{0}(?:[a-z]{{2,5}}[-_]?)?(\d{{1,6}})[-_.]"


class Citations:
    """The names that a repository's nodes go by. `records` are the `ImportedRecord`s of a `ScanState`."""

    def __init__(self, ids: Iterable[str], records: Iterable[Mapping[str, str]]) -> None:
        self._ids = {node_id: node_id for node_id in ids}
        self._by_file: dict[str, str] = {}
        # A repository with several decision logs has several records of one number.
        self._by_number: dict[int, dict[str, str]] = defaultdict(dict)
        # Within a log, the record that the import gave the number to has the shortest id, and so comes last.
        for record in sorted(records, key=lambda record: -len(record["id"])):
            if record["file"]:
                self._by_file[record["file"]] = record["id"]
            if re.fullmatch(r"adr-\d{1,6}", record["name"]):
                self._by_number[int(record["name"][4:])][record["folder"]] = record["id"]
            elif record["name"]:
                self._ids[record["name"]] = record["id"]
        self.folders = sorted({folder for logs in self._by_number.values() for folder in logs} - {""})
        self._prefixes = sorted({f"{name.partition('-')[0]}-" for name in self._ids})
        self._logs = sorted({f"{folder.lower().rpartition('/')[2]}/" for folder in self.folders})
        self._words = [re.compile(_WORD.format(re.escape(prefix))) for prefix in self._prefixes]
        self._links = [re.compile(_LINK.format(re.escape(log))) for log in self._logs]
        self.has_files = bool(self._by_file or self._by_number)
        self._unknown: set[str] = set()

    def keywords(self) -> list[str]:
        """Return texts of which every citation holds one, whatever its letter case."""
        return [*self._prefixes, *(["adr"] if self._by_number else []), *self._logs]

    def in_text(self, text: str, near: str = "") -> list[str]:
        """Return the ids that a text cites. Of two records with one number, it means the one closer to `near`."""
        numbers, named = self._cited(text.lower())
        return list(dict.fromkeys(filter(None, [*(self._numbered(number, near) for number in numbers), *named])))

    def may_cite(self, text: str) -> bool:
        """Return whether a text cites anything, even by a number that only its place makes unambiguous."""
        return any(self._cited(text.lower()))

    def awaited(self) -> list[int]:
        """Return the checksums of the words so far that look like ids and name no node."""
        # One that an id shares by chance would make every scan a whole one.
        return sorted(set(map(id_checksum, self._unknown)).difference(map(id_checksum, self._ids)))

    def _cited(self, text: str) -> tuple[list[int], list[str]]:
        """Return the numbers of records that a text cites, and the ids of the nodes that it names."""
        digits = [number for first, more in _ADR.findall(text) for number in (first, *re.findall(r"\d+", more))]
        digits += [number for link in self._links for number in link.findall(text)]
        named = []
        for word in (word for pattern in self._words for word in pattern.findall(text)):
            stem = word.partition(".")[0]
            node_id = self._ids.get(word) or self._ids.get(stem)
            if node_id:
                named.append(node_id)
            else:
                self._unknown.add(stem)
        return [number for number in dict.fromkeys(map(int, digits)) if number in self._by_number], named

    def record_at(self, path: str) -> str | None:
        """Return the id of the node that was imported from this file."""
        if path in self._by_file:
            return self._by_file[path]
        folder = path.rpartition("/")[0]
        number = record_number(path) if folder in ("", *self.folders) and path.lower().endswith(".md") else None
        return None if number is None else self._by_number.get(number, {}).get(folder)

    def _numbered(self, number: int, near: str) -> str | None:
        logs = self._by_number[number]
        if len(logs) == 1:
            return next(iter(logs.values()))
        *_, second, best = sorted((len(commonpath([folder, near])), one) for folder, one in logs.items())
        return best[1] if best[0] > second[0] else None
