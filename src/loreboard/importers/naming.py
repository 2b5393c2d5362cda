"""Make the ids of imported records. A decision record keeps the id that it has, or takes the shortest free one."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from loreboard.importers.record import ParsedSource, Record
from loreboard.model.api.imports import Origin
from loreboard.model.node import KEBAB, kebab

# What each kind's records usually are, which gives an id to one that is linked but absent.
USUAL_TYPES = {"adr": "decision", "bd": "task", "gh": "task", "note": "artifact", "backlog": "task"}
# In a project's name, these would make an id ambiguous. A backlog's keys are numbers, so its kind cannot.
_KIND_WORDS = USUAL_TYPES.keys() - {"backlog"}
# The kinds whose records keep their ids when they change type, and the types that they may have had.
TRACKERS = ("bd", "backlog")
_TRACKED_TYPES = ("task", "issue", "decision", "note", "artifact")
_PREFIXES = {"decision": "dec", "artifact": "art", "incident": "inc"}
# Leaves room for a type's prefix and a part's number.
_STEM_CHARS = 70
_PROJECT_CHARS = 30
_HASH_CHARS = 10
_CHILD = re.compile(r"[a-z\d-]+(?:\.\d+)+")
_RESERVED_END = re.compile(rf"(?:^|-)(?:[0-9a-f]{{{_HASH_CHARS}}}|part-\d+)$")


class Earlier(NamedTuple):
    """A project's earlier imports."""

    origins: Mapping[str, Origin]
    # Whether the repository still has a folder.
    has_folder: Callable[[str], bool] = bool
    # By key, the ids that records are known to have, though their files may have been renamed.
    kept: Mapping[str, str] = {}


class Name(NamedTuple):
    type: str
    stem: str

    @property
    def id(self) -> str:
        return node_id(self.type, self.stem)


def earlier_names(record: Record, project: str) -> list[Name]:
    """Return the names that an import by path may have given a decision record. Files of one number share the last."""
    path = str(record.fields.get("source_file") or record.origin)
    note = stem_of(project, "note", path.rpartition(".")[0].casefold())
    keys = record.naming.path_keys if record.naming else ()
    return [Name("artifact", note), Name("decision", note), *(_name(project, key) for key in keys)]


def decision_names(records: Sequence[Record], project: str, earlier: Earlier) -> dict[str, Name]:
    """Return a name for each decision record, by its key."""
    names = _Names(project, earlier)
    logs = defaultdict(list)
    for record in records:
        if record.naming:
            logs[record.naming.log, record.naming.prefixes].append(record)
    # First what belongs to one file, so that a newcomer with the same number cannot take it.
    for log in logs.values():
        for record in log:
            names.keep(record, [*names.of_file(record), *earlier_names(record, project)[:-1]])
    # A log in a usual folder has the first claim to plain numbers, and then the largest.
    for place in sorted(logs, key=lambda place: (len(place[1]), -len(logs[place]), place)):
        names.name_log(logs[place], place[1])
    return names.given


def beads_stems(parsed: ParsedSource, project: str, earlier: Earlier) -> dict[str, str]:
    """Return a stem for each issue that is read or linked. `a3f8.1` is spelled `a3f8-1`, unless another issue is."""
    if parsed.kind != "bd":
        return {}
    records = (*parsed.records, *parsed.left_out)
    keys = {one.key for one in records} | {key for one in records for link in one.links for key in link[::2]}
    owners = {one.partition("-")[2]: origin.source_id for one, origin in earlier.origins.items()}
    stems = {}
    for key in sorted(keys, key=lambda key: ("." in key, key)):
        exact, spelled = stem_of(project, "bd", key), stem_of(project, "bd", _spelled(key))
        if exact != spelled and exact in owners:
            stems[key] = exact
        elif owners.setdefault(spelled, key) == key or _spelled(owners[spelled]) != _spelled(key):
            stems[key] = spelled
        else:
            stems[key] = exact if exact != spelled else stem_of(project, "bd", f"/{key}")
    return stems


def _spelled(key: str) -> str:
    return key.replace(".", "-") if _CHILD.fullmatch(key) else key


def tracker_names(parsed: ParsedSource, project: str, earlier: Earlier, stem: Callable[[str], str]) -> dict[str, Name]:
    """Return the name that each of a tracker's records is stored under, by its key, whatever its type was then."""
    if parsed.kind not in TRACKERS or not earlier.origins:
        return {}
    free = {one.partition("-")[2]: name for one in earlier.origins for name in _as_names(one)}
    by_source_id = {origin.source_id: one for one, origin in earlier.origins.items() if "-note-" in one}
    records = [record for record in (*parsed.records, *parsed.left_out) if not record.naming]
    choices = {}
    for record in records:
        notes = [stem_of(project, "note", path.casefold()) for path in record.note_paths]
        # A new title renames a task's file.
        renamed = by_source_id.get(str(record.fields["source_id"]), "") if notes else ""
        choices[record.key] = [stem(record.key), *notes, renamed.partition("-")[2]]
    names: dict[str, Name] = {}
    # Every record's likelier choice comes before any record's less likely one.
    for stems in zip(*choices.values(), strict=True):
        for key, choice in zip(choices, stems, strict=True):
            if key not in names and choice in free:
                names[key] = free.pop(choice)
    return names


def _as_names(stored_id: str) -> list[Name]:
    names = (Name(kind, stored_id.partition("-")[2]) for kind in _TRACKED_TYPES)
    return [name for name in names if name.id == stored_id]


class _Names:
    def __init__(self, project: str, earlier: Earlier) -> None:
        self._project = project
        self._known, self._exists, kept = earlier
        self._by_file = {origin.file: one for one, origin in self._known.items() if origin.file}
        self._used = set(kept.values())
        self.given = {
            key: Name("decision" if one.startswith("dec-") else "artifact", one.partition("-")[2])
            for key, one in kept.items()
        }

    def of_file(self, record: Record) -> list[Name]:
        found = self._by_file.get(str(record.fields.get("source_file")), "")
        return [Name("decision", found.removeprefix("dec-"))] if found.startswith("dec-") else []

    def keep(self, record: Record, names: list[Name]) -> None:
        """Give a record the first of these names that an earlier import of its log made."""
        self._give(record, [name for name in names if name.id in self._known and self._is_own(record, name)])

    def name_log(self, log: list[Record], prefixes: Sequence[str]) -> None:
        # Of two records with one number, the older gets it. Only a Markdown file can have had it without saying so.
        log = sorted(log, key=lambda one: (not one.origin.lower().endswith(".md"), one.date or "9", one.origin))
        for record in log:
            by_number = earlier_names(record, self._project)[-1]
            self.keep(record, [*self._choices(record, prefixes, 1), by_number, *self._choices(record, prefixes, 0)])
        rest = prefixes[self._best_prefix(log, prefixes) :]
        for record in log:
            self._give(record, self._choices(record, rest, 0, 1))
            # No other record of this import has its key.
            self.given.setdefault(record.key, _name(self._project, f"/{record.key}"))

    def _best_prefix(self, log: list[Record], prefixes: Sequence[str]) -> int:
        """Return the index of the prefix that a log has, else of the first under which none of its numbers is taken."""
        used, free = [], []
        for index, prefix in enumerate(prefixes):
            numbers = [(record, self._choices(record, [prefix], 0)[0]) for record in log]
            if any(self.given.get(record.key) == name for record, name in numbers):
                used.append(index)
            elif all(self._is_free(record, name) for record, name in numbers):
                free.append(index)
        return [*used, *free, -1][0]

    def _choices(self, record: Record, prefixes: Sequence[str], *forms: int) -> list[Name]:
        """Return a record's names under each prefix: by number (form 0), or by file name (form 1)."""
        assert record.naming
        keys = (record.naming.number, record.naming.file)
        return [_name(self._project, prefix + keys[form]) for prefix in prefixes for form in forms]

    def _is_free(self, record: Record, name: Name) -> bool:
        # A log whose folder is gone may be this one, moved. The server then asks for --force.
        is_taken = name.id in self._known and not self._is_own(record, name)
        return name.id not in self._used and not (is_taken and self._exists(self._known[name.id].folder))

    def _is_own(self, record: Record, name: Name) -> bool:
        stored, own = self._known[name.id].folder, record.fields.get("imported_from")
        return not stored or not own or stored == own

    def _give(self, record: Record, names: list[Name]) -> None:
        for name in names:
            if record.key not in self.given and self._is_free(record, name):
                self.given[record.key] = name
                self._used.add(name.id)


def _name(project: str, key: str) -> Name:
    return Name("decision", stem_of(project, "adr", key))


def stem_of(project: str, kind: str, key: str) -> str:
    """Return an id without its prefix. It ends in a hash unless the project, kind and key can be read back from it."""
    key = unicodedata.normalize("NFC", key)
    plain = f"{project}-{kind}-{key}"
    is_clear = _KIND_WORDS.isdisjoint(project.split("-")) and not _RESERVED_END.search(key)
    if is_clear and len(plain) <= _STEM_CHARS and KEBAB.fullmatch(plain):
        return plain
    digest = hashlib.sha256(f"{project}\0{kind}\0{key}".encode(errors="backslashreplace")).hexdigest()
    unaccented = "".join(char for char in unicodedata.normalize("NFKD", key) if not unicodedata.combining(char))
    readable = kebab(f"{project[:_PROJECT_CHARS]}-{kind}-{unaccented}")[: _STEM_CHARS - _HASH_CHARS - 1]
    return f"{readable.strip('-')}-{digest[:_HASH_CHARS]}"


def node_id(node_type: str, id_stem: str) -> str:
    return f"{_PREFIXES.get(node_type, node_type)}-{id_stem}"


def part_id(id_stem: str, number: int) -> str:
    return f"art-{id_stem}-part-{number}"
