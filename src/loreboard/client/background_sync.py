"""The detached process in which a hook has a checkout synced. Its arguments are a folder, and a local home or ""."""

import os
import sys
from contextlib import closing
from pathlib import Path

from loreboard import memory
from loreboard.client import journal
from loreboard.client.channel import open_channel
from loreboard.client.code import drift, scan
from loreboard.client.following import sync as following
from loreboard.client.project import checkout_of
from loreboard.client.workspace import Workspace
from loreboard.errors import Conflict, Forbidden, LoreError, NotFound


def _sync(workspace: Workspace) -> None:
    checkout = checkout_of(workspace.folder)
    try:
        with closing(open_channel(workspace.target)) as channel:
            if checkout:
                following.sync(channel, checkout.root, workspace.project, is_background=True)
                drift.remember_renames(workspace, scan.sync(channel, checkout.root, workspace.project).head)
    except (Conflict, Forbidden, NotFound):
        # A teammate's scan came first, the token is read-only, or the server keeps no links.
        pass
    except (LoreError, OSError) as error:
        journal.note(workspace.configured.home, f"sync of {workspace.folder} failed: {error}")


if __name__ == "__main__":
    os.nice(10)
    memory.enable_tuning()
    _sync(Workspace(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2] else None))
