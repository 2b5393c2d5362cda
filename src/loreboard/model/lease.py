"""A lease: one person's time-limited claim on one task."""

from datetime import datetime
from typing import Literal, NamedTuple

from loreboard.model.dates import timestamp

State = Literal["in_progress", "reserved"]


class Lease(NamedTuple):
    """A claim on a task. Times are milliseconds since 1970."""

    node_id: str
    person: str
    # Empty until a session is named.
    session: str
    reserved: bool
    claimed: int
    expires: int

    @property
    def state(self) -> State:
        return "reserved" if self.reserved else "in_progress"

    def excludes(self, person: str | None, session: str) -> bool:
        """Return whether the lease is someone else's. A caller with no session counts as the person themselves.

        A reservation outlives the session that made it, so it is open to all of that person's sessions.
        """
        rivals = bool(session and self.session) and session != self.session and not self.reserved
        return person != self.person or rivals


def in_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def iso_time(ms: int) -> str:
    return timestamp(ms / 1000, "milliseconds")
