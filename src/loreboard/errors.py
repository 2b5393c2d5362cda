"""Errors with a code and a status. Services raise them; REST, MCP and the CLI each translate them in one place."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar


class LoreError(Exception):
    """A failure the caller can act on. `code` and `status` are part of the wire contract."""

    code: ClassVar[str] = "internal"
    status: ClassVar[int] = 500

    def __init__(self, message: str, details: Iterable[str] = (), *, revision: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.details = list(details)
        self.revision = revision
        # Keys to send beside `error`, such as what the caller could have asked for.
        self.beside: dict[str, Any] = {}

    def fields(self) -> dict[str, Any]:
        found = {"code": self.code, "message": self.message, "details": self.details}
        return found if self.revision is None else {**found, "revision": self.revision}

    def envelope(self) -> dict[str, Any]:
        return {"error": self.fields(), **self.beside}

    def __str__(self) -> str:
        return "\n".join([self.message, *(f"- {line}" for line in self.details if line != self.message)])


class Unauthorized(LoreError):
    code, status = "unauthorized", 401


class Forbidden(LoreError):
    code, status = "forbidden", 403


class NotFound(LoreError):
    code, status = "not_found", 404


class MethodNotAllowed(LoreError):
    code, status = "method_not_allowed", 405


class Conflict(LoreError):
    code, status = "conflict", 409


class TransitionDenied(LoreError):
    code, status = "transition_denied", 409


class NotReady(LoreError):
    code, status = "not_ready", 409


class LeaseExpired(LoreError):
    code, status = "lease_expired", 409


class OutcomeConflict(LoreError):
    code, status = "outcome_conflict", 409


class IngestionUnavailable(LoreError):
    code, status = "ingestion_unavailable", 503


class Unavailable(LoreError):
    """The database is down or busy. Sending the request again later is right."""

    code, status = "unavailable", 503


class OutcomeUnknown(LoreError):
    """A commit was sent but not confirmed. Repeat a request only if it has an idempotency key or a revision."""

    code, status = "outcome_unknown", 503


class TooLarge(LoreError):
    code, status = "too_large", 413


class Invalid(LoreError):
    """Bad input. `details` lists every problem, so that a caller can fix them all at once."""

    code, status = "invalid_node", 422

    def __init__(self, *problems: str, counted: bool = True) -> None:
        more = f" (and {len(problems) - 1} more)" if counted and len(problems) > 1 else ""
        super().__init__(problems[0] + more, problems)


class SourceFailed(Invalid):
    """A card's source gave no result. The message says why, and holds no secret."""


class LeaseLost(LoreError):
    code, status = "lease_lost", 409


class NoPerson(LoreError):
    code, status = "no_person", 422


class Misdirected(LoreError):
    code, status = "forbidden", 421


class RateLimited(LoreError):
    code, status = "rate_limited", 429

    def __init__(self, cause: str, seconds: int) -> None:
        super().__init__(f"{cause}; try again in {seconds} s")
        self.seconds = seconds


class Unreachable(LoreError):
    """A client got no reply, or one that is not Loreboard's. A write may or may not have happened."""

    code, status = "unreachable", 503


class Stopping(LoreError):
    code, status = "stopping", 503


class StorageFull(LoreError):
    code, status = "storage_full", 507

    def __init__(self, cause: object) -> None:
        super().__init__(f"the server's disk is full or takes no writes ({cause}); try again once it has room")


class Unimplemented(LoreError):
    code, status = "unimplemented", 501


def some(names: Sequence[str], most: int) -> str:
    """List the first few names for a message, and count the rest: "a, b and 3 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
