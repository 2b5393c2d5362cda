"""Operations that list and end connectors: the apps and terminals that people have signed in with OAuth."""

from pydantic import Field

from loreboard.model.api.base import Operation, Reply, Request

ID_CHARS = 16


class ListConnectors(Request):
    everyone: bool = Field(default=False, description="List other people's too. Only for an admin")


class Connector(Reply):
    id: str
    app: str = Field(description="What the app calls itself, or the address of its metadata document")
    hosts: list[str] = Field(description="Where a registered app's sign-ins return to")
    person: str
    name: str
    read_only: bool
    token_hash_prefix: str = Field(description="The personal token that approved it")
    token_label: str | None
    renewed: str = Field(description="When it signed in, or last refreshed its tokens")
    expires: str = Field(description="When it ends unless it refreshes. Never later than its personal token")


class Connectors(Reply):
    connectors: list[Connector]
    count: int


LIST_CONNECTORS = Operation(
    "list_connectors",
    ListConnectors,
    Connectors,
    "List the apps that are signed in as you with OAuth.",
    route="GET /v1/connectors",
    tool=True,
)


class EndConnector(Request):
    id: str = Field(pattern=rf"^[0-9a-f]{{{ID_CHARS}}}$")


class EndedConnector(Reply):
    id: str
    person: str


END_CONNECTOR = Operation(
    "end_connector",
    EndConnector,
    EndedConnector,
    "Sign one of your connectors out, and end the links that it shared. An admin may end anyone's.",
    route="DELETE /v1/connectors/{id}",
    tool=True,
    writes=True,
    stores_reply=True,
)
