"""Adding, listing and offboarding people, and making them admins."""

from typing import Annotated

from pydantic import Field

from loreboard.model.api.base import Nothing, Operation, Reply, Request, Slug

NAME_CHARS = 200
EMAIL_CHARS = 254
ROLES = 20


class Person(Reply):
    id: str
    name: str
    email: str | None
    roles: list[str]
    is_admin: bool
    offboarded: str | None = Field(description="The day they were offboarded")
    tokens: int = Field(description="How many of their personal tokens are in force")


class People(Reply):
    people: list[Person]
    count: int


LIST_PEOPLE = Operation(
    "list_people", Nothing, People, "List people, offboarded ones too.", route="GET /v1/admin/people", admin=True
)


class AddPerson(Request):
    id: str = Field(default="", max_length=200, description="By default made from the name, as in person-ada")
    name: str = Field(default="", max_length=NAME_CHARS, description="Required for a new person")
    email: str = Field(default="", max_length=EMAIL_CHARS, description="Required for a new person")
    roles: list[Annotated[str, Field(pattern=r"^\w[\w ./-]*$", max_length=60)]] = Field(
        default=[], max_length=ROLES, description="Labels, which grant nothing"
    )
    admin: bool = Field(default=False, description="Also give them a stewards edge to the root")


class AddedPerson(Person):
    revision: str
    returning: bool = Field(description="They had been offboarded")


ADD_PERSON = Operation(
    "add_person",
    AddPerson,
    AddedPerson,
    "Create a person node, or bring back a person who was offboarded.",
    route="POST /v1/admin/people",
    success=201,
    admin=True,
    writes=True,
    stores_reply=True,
)


class SetAdmin(Request):
    id: Slug
    admin: bool


class AdminSet(Reply):
    id: str
    is_admin: bool
    changed: bool = Field(description="False if it was so already")


SET_ADMIN = Operation(
    "set_admin",
    SetAdmin,
    AdminSet,
    "Make a person an admin, or a member again. Only an admin may, and one who can sign in must remain.",
    route="POST /v1/admin/people/{id}/admin",
    tool=True,
    admin=True,
    writes=True,
    stores_reply=True,
)


class Offboard(Request):
    id: Slug
    reassign: str = Field(default="", max_length=200, description="Who takes over their open work and stewardships")


class Moved(Reply):
    id: str
    to: str | None = Field(description="Who has it now, if anyone")


class NotHandedOver(Reply):
    id: str
    reason: str


class ReleasedStep(Reply):
    run_id: str
    step: str


class Handover(Reply):
    admin_removed: bool = False
    stewardships: list[Moved] = Field(default=[], description="By the node that is looked after")
    assignments: list[Moved] = Field(default=[], description="Unfinished work only")
    rerouted: list[Moved] = Field(default=[], description="Open questions and findings")
    reviews: list[Moved] = Field(default=[], description="Requests for a review that they had not given")
    steps_released: list[ReleasedStep] = Field(default=[], description="Steps of runs that they had claimed")
    refused: list[NotHandedOver] = Field(default=[], description="Left as they were; offboard again to retry them")


class Offboarded(Handover):
    id: str
    changed: bool = Field(description="False if there was nothing left to do")
    tokens_revoked: int
    oauth_grants_revoked: int
    leases_released: list[str]


OFFBOARD_PERSON = Operation(
    "offboard_person",
    Offboard,
    Offboarded,
    "End all of a person's access, and hand over or drop what they held. Their node is kept.",
    route="DELETE /v1/admin/people/{id}",
    admin=True,
    writes=True,
    stores_reply=True,
    slow=True,
)
