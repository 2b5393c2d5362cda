"""Date the records that state no date, by the commit that added their file."""

from pathlib import Path

from loreboard.client.project import ask_git, checkout_of
from loreboard.importers.record import ParsedSource


def add_git_dates(reading: ParsedSource, folder: Path, revision: str = "HEAD") -> None:
    """Fill in missing dates. A shallow clone gives none, as its oldest commit seems to add every file."""
    undated = [record for record in reading.records if not record.date and record.fields.get("source_file")]
    checkout = checkout_of(folder)
    if not undated or checkout is None or (checkout.common / "shallow").exists():
        return
    added = _days_added(checkout.root, revision, {str(record.fields["source_file"]) for record in undated})
    for record in undated:
        record.date = added.get(str(record.fields["source_file"]), "")


def _days_added(root: Path, revision: str, paths: set[str]) -> dict[str, str]:
    """Return the day on which each file was added, under this name or an earlier one."""
    # Every file of these types counts, so that a log that was moved is seen to be.
    types = sorted({f"*.{path.rpartition('.')[2]}" for path in paths})
    options = ("-z", "-M", "-l0", "--diff-filter=AR", "--name-status", "--topo-order", "--reverse", "--format=%as")
    try:
        listed = ask_git(root, "log", "--no-show-signature", "--no-textconv", *options, revision, "--", *types)
    except OSError:
        # There is no commit yet, or a partial clone lacks the files that show a rename.
        return {}
    added: dict[str, str] = {}
    day, words = "", iter(listed.split("\0"))
    for word in words:
        if word.strip() == "A":
            added.setdefault(next(words), day)
        elif word.strip().startswith("R"):
            old, new = next(words), next(words)
            added.setdefault(new, added.get(old, ""))
        else:
            day = word
    return added
