"""Operations that claim, renew and release a task, and set a status."""

from typing import Annotated, Literal

from pydantic import Field

from loreboard.model.api import nodes
from loreboard.model.api.base import NodeId, Omitted, Operation, Reply, Request
from loreboard.model.api.comments import Commented
from loreboard.model.lease import State

SESSION_CHARS = 200

Session = Annotated[
    str,
    Field(
        max_length=SESSION_CHARS,
        pattern=r"^[^\x00-\x1f\x7f]*$",
        description="Tells your user's agents apart",
    ),
]


class OnTask(Request):
    id: NodeId
    session: Session = ""


class Extend(OnTask):
    ms: int = Field(gt=0, description="How long from now the lease should last")


class LeaseView(Reply):
    node_id: str
    by: str
    by_name: str
    session: str | None
    state: State
    expires: int = Field(description="Milliseconds since 1970")
    expires_at: str
    claimed_at: str

    def as_text(self) -> str:
        session = f" (session {self.session})" if self.session else ""
        verb = "reserved" if self.state == "reserved" else "held"
        return f"{self.node_id} is {verb} by {self.by_name}{session} until {self.expires_at}"


class Leased(Commented):
    ok: Literal[True] = True
    status: Literal["claimed", "renewed", "reserved", "extended"]
    lease: LeaseView
    edge: Omitted[str] = Field(default=None, description="On a claim: skipped if the assigned edge was there")
    warnings: Omitted[list[str]] = Field(default=None, description="On a claim: why the task is not ready")
    grace_window_ms: Omitted[int] = None
    capped_to_max: Omitted[bool] = None
    claim_ttl_max_ms: Omitted[int] = None

    def as_text(self) -> str:
        warnings = (f"warning: {warning}" for warning in self.warnings or ())
        return "\n".join([f"{self.status}: {self.lease.as_text()}", *warnings, *self.comment_lines(self.lease.node_id)])


class Released(Reply):
    ok: Literal[True] = True
    status: Literal["released"] = "released"
    id: str
    edge: str = Field(description="skipped if there was no assigned edge to remove")

    def as_text(self) -> str:
        return f"released {self.id}"


class NotLeased(Reply):
    error: str = Field(description="The code that a claim would have failed with")
    message: str
    holder: Omitted[str] = None

    def as_text(self) -> str:
        return f"warning: the status is set, but you have no lease: {self.message}"


class SetStatusOnTask(nodes.SetStatus):
    session: Session = ""


class StatusSet(Commented, nodes.Written):
    lease: Omitted[LeaseView | NotLeased] = None

    def as_text(self) -> str:
        claimed = "claimed: " if isinstance(self.lease, LeaseView) else ""
        lease = [claimed + self.lease.as_text()] if self.lease else []
        return "\n".join([super().as_text(), *lease, *self.comment_lines(self.id)])


CLAIM = Operation(
    "claim",
    OnTask,
    Leased,
    "Take a task for 45 minutes before you work on it; repeat to keep it. Fails if another holds it.",
    route="POST /v1/nodes/{id}/claim",
    tool=True,
    writes=True,
    destructive=False,
    stores_reply=True,
)

RENEW = Operation(
    "renew",
    OnTask,
    Leased,
    "Keep a task that you hold for 45 minutes from now.",
    route="POST /v1/nodes/{id}/renew",
    writes=True,
    stores_reply=True,
)

EXTEND = Operation(
    "extend",
    Extend,
    Leased,
    "Keep a task that you hold for longer. It never shortens a lease.",
    route="POST /v1/nodes/{id}/extend",
    writes=True,
    stores_reply=True,
)

RESERVE = Operation(
    "reserve",
    OnTask,
    Leased,
    "Set a task that you hold aside for two days, for any of your sessions to take up.",
    route="POST /v1/nodes/{id}/reserve",
    writes=True,
    stores_reply=True,
)

RELEASE = Operation(
    "release",
    OnTask,
    Released,
    "Give a task back: ends your lease and your assignment.",
    route="POST /v1/nodes/{id}/release",
    tool=True,
    writes=True,
    stores_reply=True,
)

SET_STATUS = Operation(
    "set_status",
    SetStatusOnTask,
    StatusSet,
    "Change a node's status, if its type allows. A task is done, or an issue resolved, only once a decision "
    "or artifact has a resolves edge to it. A proposed schema is activated by someone other than its author. "
    "Setting a task active also claims it.",
    route="POST /v1/nodes/{id}/status",
    tool=True,
    writes=True,
    stores_reply=True,
)
