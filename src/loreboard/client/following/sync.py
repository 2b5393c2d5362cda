"""Take the default branch's changes to a project's imported sources."""

from pathlib import Path
from typing import Any

from loreboard.client.channel import Channel
from loreboard.client.following.branch import Branch
from loreboard.client.following.changes import Changes
from loreboard.client.project import checkout_of

# Raise this when an importer reads the same files better. Each project's next sync then reads its sources again.
IMPORTERS_VERSION = 1


def sync(channel: Channel, root: Path, project: str, *, whole: bool = False, is_background: bool = False) -> Changes:
    """Bring in what has changed. In the background, problems are kept for the next sync that someone watches."""
    changes, checkout = Changes([], [], [], []), checkout_of(root)
    if checkout is None:
        return changes
    known = channel.send("GET /v1/import/{project}/sources", {"project": project})["state"]
    if known["version"] > IMPORTERS_VERSION:
        # These importers would undo the work of a teammate's newer ones.
        return changes
    if not known["sources"]:
        asked = {"project": project, "records": True}
        if not channel.send("GET /v1/import/{project}/sources", asked)["records"]:
            return changes
    branch = Branch(checkout)
    if branch.commit and (whole or not _is_current(known, branch.commit, is_background=is_background)):
        # The importers are slow to load, and most syncs need none.
        from loreboard.client.following.update import Update

        Update(channel, branch, project, changes).run(IMPORTERS_VERSION, whole=whole, is_background=is_background)
    return changes


def _is_current(known: dict[str, Any], head: str, *, is_background: bool) -> bool:
    if known["version"] != IMPORTERS_VERSION or (known["unreported"] and not is_background):
        return False
    return all(one["is_foreign"] or (one["commit"] == head and one["is_read"]) for one in known["sources"])
