"""Says who a token stands for, and lets the operator enrol people."""

from itertools import count

from loreboard.errors import Invalid
from loreboard.graph.people import actors, roster
from loreboard.graph.writes.draft import Draft
from loreboard.model.api.base import Nothing
from loreboard.model.api.tokens import ME, Me, MintedToken, TokenOptions
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.auth.local_user import LocalUser
from loreboard.services.auth.tokens import is_bound, mint, planned
from loreboard.services.handlers import Handlers
from loreboard.store import tokens

handles = Handlers()

OPERATOR = Actor(None, "Loreboard operator", "", "cli")


def is_admin(core: Core, actor: Actor) -> bool:
    with core.read() as graph:
        return actors.is_admin(graph, actor, core.settings.root_id)


@handles(ME)
def me(core: Core, actor: Actor, _request: Nothing) -> Me:
    bound = is_bound(core, actor.person)
    return Me(
        person=actor.person if bound else None,
        name=actor.name,
        email=actor.email or None,
        bound=bound,
        is_admin=is_admin(core, actor),
        read_only=actor.credential.read_only,
    )


def enrol(
    core: Core, person: str, *, admin: bool = False, name: str = "", email: str = "", **options: str | bool
) -> MintedToken:
    """Mint a token as the operator. A missing person node is created if there is anything to put in it."""
    roster.check_details(person, name, email)
    token = planned(core, person, TokenOptions.decode(options))

    def prepare(draft: Draft) -> None:
        actors.refuse_offboarded(draft, person)
        if person not in draft.nodes:
            roster.check_id(draft, person)
            if admin or name or email:
                roster.create(draft, person, name, email, [])
        elif actors.person_node(draft, person) is None:
            raise Invalid(f"{person} is a node of type {draft.nodes[person].type}, not a person")
        if admin:
            roster.make_admin(draft, person)

    core.edit(OPERATOR, prepare)
    return mint(core, OPERATOR, token)


def first_admin(core: Core) -> MintedToken | None:
    """Make an admin and their token, unless this home has ever had a token. Its lone local user is that admin."""
    if _ever_minted(core):
        return None
    with core.database.kind.first_start():
        if _ever_minted(core):
            return None
        core.cache.catch_up()
        if person := core.part(LocalUser).alone():
            return enrol(core, person, admin=True)
        # An imported graph may have offboarded the first admin of the home it came from.
        with core.read() as graph:
            gone = {node.id for node in graph.of_type("person") if actors.is_offboarded(node)}
        ids = (f"person-admin-{number}" if number > 1 else "person-admin" for number in count(1))
        return enrol(core, next(one for one in ids if one not in gone), admin=True, name="Admin")


def _ever_minted(core: Core) -> bool:
    with core.database.reading() as connection:
        return tokens.ever_minted(connection)
