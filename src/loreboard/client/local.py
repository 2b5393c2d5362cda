"""Operations on the local home, in this process, with no server running."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from loreboard.client import upkeep
from loreboard.errors import NotReady
from loreboard.model.api.base import Download
from loreboard.model.node import Actor
from loreboard.runtime import mirroring
from loreboard.runtime.core import Core
from loreboard.runtime.opening import open_core, settings_for
from loreboard.services.auth.local_user import LocalUser
from loreboard.services.dispatch import operation_at, perform

# Well below what a fail_fast start will replay, so that a hook seldom finds the caches too old.
SAVE_AFTER_CHANGES = 50
# A commit costs a whole tree, so on a larger graph the mirror is fed in the background.
MAX_NODES_MIRRORED_AT_ONCE = 2000
# Hooks send these automatically, so they do not create the user's person node.
_AUTOMATIC = (
    "renew",
    "reserve",
    "release",
    "link_commit",
    "register_repo",
    "put_scan",
    "put_drift",
    "put_imported_sources",
    "sync_records",
)


class Session:
    """Performs a local user's operations on an open home, for this process or for one that asks over its socket."""

    def __init__(self, core: Core, user: LocalUser, *, fail_fast: bool) -> None:
        self.core, self._user, self._fail_fast = core, user, fail_fast

    def actor(self, via: str, *, writes: bool) -> Actor:
        """Return the user's actor. Their first write creates their person node."""
        return self._user.actor(via, create=writes and not self._fail_fast)

    def send(
        self, route: str, fields: Mapping[str, Any], *, seconds: float = 0, key: str = "", retry_key: str = ""
    ) -> Any:
        """`retry_key` stands in for a missing key, where a key does nothing but make a repeat harmless."""
        if not (key or fields.get("idempotency_key")) and operation_at(route).stores_reply:
            key = retry_key
        reply = self._perform(route, {**fields, "idempotency_key": key} if key else fields).model_dump(mode="json")
        return reply["data"] if " /api/" in route else reply

    def download(self, route: str, fields: Mapping[str, Any]) -> Iterator[bytes]:
        reply: Download = self._perform(route, fields)
        return reply.chunks

    def close(self) -> None:
        """Leave the home open, since it is not ours."""

    def _perform(self, route: str, fields: Mapping[str, Any]) -> Any:
        operation = operation_at(route)
        self.core.cache.catch_up()
        if operation.name == "status":
            self.core.mirroring.look()
        actor = self.actor("cli", writes=operation.writes and operation.name not in _AUTOMATIC)
        before = mirroring.may_wait.set(not self._fail_fast)
        try:
            return perform(self.core, actor, operation, fields)
        finally:
            mirroring.may_wait.reset(before)


class Local(Session):
    """A channel that owns an open `Core`. Closing it saves the caches and updates the mirror, or has `upkeep` do so."""

    def __init__(self, home: Path, *, fail_fast: bool = False) -> None:
        self._home = home
        try:
            core = open_core(settings_for(home), fail_fast=fail_fast)
        except NotReady:
            upkeep.start(home)
            raise
        core.mirroring.unattended = True
        super().__init__(core, core.part(LocalUser), fail_fast=fail_fast)

    def close(self) -> None:
        core, cache = self.core, self.core.cache
        to_mirror = core.wrote and shutil.which("git") is not None
        if not self._fail_fast:
            core.save_caches(SAVE_AFTER_CHANGES)
            if to_mirror and cache.node_count <= MAX_NODES_MIRRORED_AT_ONCE:
                core.mirroring.flush()
                to_mirror = False
        core.close()
        if to_mirror or cache.unsaved >= SAVE_AFTER_CHANGES:
            # The write is safe in the log, whatever becomes of this.
            with suppress(OSError):
                upkeep.start(self._home)
