"""Take the default branch's changes to a project's imported sources."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from loreboard.client.channel import Channel
from loreboard.client.following.branch import Branch
from loreboard.client.following.changes import Changes
from loreboard.client.following.files import has_changed
from loreboard.client.project import checkout_of

# Raise this when an importer reads the same files better. Each project's next sync then reads its sources again.
IMPORTERS_VERSION = 2
_ROUTE = "/v1/import/{project}/sources"


def sync(channel: Channel, root: Path, project: str, *, whole: bool = False, is_background: bool = False) -> Changes:
    """Bring in what has changed. In the background, problems are kept for the next sync that someone watches."""
    changes, checkout = Changes([], [], [], []), checkout_of(root)
    if checkout is None:
        return changes
    reply = channel.send(f"GET {_ROUTE}", {"project": project})
    known = reply["state"]
    if known["version"] > IMPORTERS_VERSION:
        # These importers would undo the work of a teammate's newer ones.
        return changes
    is_outdated = whole or known["version"] < IMPORTERS_VERSION
    if not known["sources"] and not (is_outdated and _has_records(channel, project)):
        return changes
    branch = Branch(checkout)
    if not branch.commit:
        return changes
    if is_outdated or (known["unreported"] and not is_background) or not _advance(channel, project, reply, branch):
        # The importers are slow to load, and most syncs need none.
        from loreboard.client.following.update import Update

        Update(channel, branch, project, changes).run(IMPORTERS_VERSION, whole=whole, is_background=is_background)
    return changes


def _has_records(channel: Channel, project: str) -> bool:
    return bool(channel.send(f"GET {_ROUTE}", {"project": project, "records": True})["records"])


def _advance(channel: Channel, project: str, reply: dict[str, Any], branch: Branch) -> bool:
    """Note the branch's commit if no source has changed up to it. Return whether that is all there is to do."""
    known = reply["state"]
    own = [one for one in known["sources"] if not (one["is_foreign"] or branch.is_behind(one["commit"], one["time"]))]
    passed = [one for one in own if one["commit"] != branch.commit]
    if not all(one["is_read"] for one in own) or any(has_changed(SimpleNamespace(**one), branch) for one in passed):
        return False
    if passed and branch.stands_for(known["branch"]):
        for one in passed:
            one.update(commit=branch.commit, time=branch.time)
        channel.send(f"POST {_ROUTE}", {"project": project, "revision": reply["revision"], "state": known})
    return True
