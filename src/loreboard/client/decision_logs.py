"""Find the decision logs among a repository's files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from loreboard.importers import adr, formats
from loreboard.importers.document import load
from loreboard.importers.frontmatter import label

# How many files of a folder are read to judge it.
SAMPLE = 12

# Records in these are examples, or another project's.
_FOREIGN = re.compile(
    r"(?:.* )?(?:tests?|testdata|fixtures?|examples?|samples?|templates?|snapshots?|evals?)|tests? (?:data|resources)"
    r"|vendor(?:ed)?|(?:third|3rd) ?party|externals?|deps|node modules|site packages|versioned docs|i18n|skills"
    r"|memories"
)
_WORKING_PAPERS = re.compile(
    r"(?:.* )?(?:plans?|prds?|specs?|reviews?|reports?|sessions?|meetings?|minutes|posts|blog|tasks|issues|bugs)"
)
_LOG_NAME = re.compile(r"(?:.* )?(?:m?adrs?|decisions|decision (?:records?|logs?)|rfcs?)")


def find(names: Iterable[str], read: Callable[[str], bytes]) -> list[str]:
    """Return the folders that are decision logs, the largest first. `names` are paths from the repository's root."""
    folders = defaultdict(list)
    for name in filter(formats.is_readable, names):
        folders[adr.folder_of(name)].append(name)
    logs = [folder for folder, files in folders.items() if _is_log(folder, sorted(files), read)]
    return sorted(logs, key=lambda folder: (-len(folders[folder]), folder))


def _is_log(folder: str, names: list[str], read: Callable[[str], bytes]) -> bool:
    parts = [label(part) for part in folder.split("/")]
    if any(map(_FOREIGN.fullmatch, parts)):
        return False
    is_named = any(map(_LOG_NAME.fullmatch, parts[-2:]))
    numbered = sum(map(adr.is_numbered, names))
    if not is_named and (numbered < max(2, len(names) / 2) or _WORKING_PAPERS.fullmatch(parts[-1])):
        return False
    if _LOG_NAME.fullmatch(parts[-1]) and 2 * numbered >= len(names):
        return True
    sample = load({name: read(name) for name in names[:: -(-len(names) // SAMPLE)]}, [])
    return bool(adr.among(sample, by_name=is_named))
