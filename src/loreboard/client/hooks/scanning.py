"""Start `loreboard sync` in the background when the checkout has moved."""

import os
import time

from loreboard.client.hooks.call import HookCall
from loreboard.client.project import is_user_home, stamp_of

# A new conversation also syncs after this long, since an earlier sync may have failed, or a teammate imported records.
RETRY_SECONDS = 600


def start_if_due(call: HookCall) -> None:
    turned_off = os.environ.get("LOREBOARD_AUTO_SYNC", "").strip().lower() in ("0", "false", "no", "off")
    if call.checkout is None or turned_off or is_user_home(call.checkout.root) or call.out_of_time():
        return
    worktree, stamp = call.state_file("repositories", f"worktree {call.checkout.git}"), stamp_of(call.checkout)
    synced, at = worktree.read().get("synced", ("", 0))
    if synced != stamp or (call.name == "SessionStart" and time.time() - at > RETRY_SECONDS):
        from loreboard.client import upkeep

        home = "" if call.target.server else str(call.target.home)
        if upkeep.detach("loreboard.client.background_sync", [str(call.folder), home], call.target.home / "sync.lock"):
            worktree.update(synced=[stamp, time.time()])
