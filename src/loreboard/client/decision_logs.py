"""Find the decision logs among a repository's files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from loreboard.importers import adr, formats
from loreboard.importers.document import Document, load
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
# Some logs sort their records into folders by status.
_STAGE_NAME = re.compile(r"accepted|approved|proposed|drafts?|trial|rejected|superseded|deprecated")
_AGENT_PROMPTS = re.compile(r"(?:^|/)\.\w+/(?:commands|prompts|rules)(?:/|$)")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")


def find(names: Iterable[str], read: Callable[[str], bytes]) -> list[str]:
    """Return the folders that are decision logs, the largest first. `names` are paths from the repository's root."""
    folders = defaultdict(list)
    for name in filter(formats.is_readable, names):
        folders[adr.folder_of(name)].append(name)
    logs = [folder for folder, files in folders.items() if _is_log(folder, sorted(files), read)]
    return sorted(logs, key=lambda folder: (-len(folders[folder]), folder))


def _is_log(folder: str, names: list[str], read: Callable[[str], bytes]) -> bool:
    def sample(files: list[str]) -> list[Document]:
        return load({name: read(name) for name in files[:: -(-len(files) // SAMPLE)]}, [])

    parts = [label(part) for part in folder.split("/")]
    if any(map(_FOREIGN.fullmatch, parts)) or _AGENT_PROMPTS.search(folder):
        return False
    words = [label(_CAMEL_CASE.sub(" ", part)) for part in folder.split("/")[-2:]]
    is_named = any(map(_LOG_NAME.fullmatch, words))
    if not is_named and _WORKING_PAPERS.fullmatch(parts[-1]):
        return False
    numbered = list(filter(adr.is_numbered, names))
    is_mostly_numbered = 2 * len(numbered) >= len(names)
    if is_named or _STAGE_NAME.fullmatch(parts[-1]) or (is_mostly_numbered and len(numbered) > 1):
        pages = sample(names)
        if _LOG_NAME.fullmatch(words[-1]) and is_mostly_numbered and any(adr.is_numbered(one.path) for one in pages):
            return True
        # A record without a status would pass for one in force, which only these names bear out.
        is_in_force = _LOG_NAME.fullmatch(words[-1]) or parts[-1] in ("accepted", "approved")
        if adr.among(pages, by_name=is_named) or (is_in_force and 2 * sum(map(adr.has_sections, pages)) > len(pages)):
            return True
    # At the root, a series among other pages would make the whole repository a log.
    is_series = bool(folder) and len(numbered) >= adr.SERIES
    return is_series and adr.is_series(adr.among(sample(numbered), by_name=is_named))
