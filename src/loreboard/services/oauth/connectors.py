"""Lists and ends OAuth grants, which people know as connectors."""

from sqlalchemy import Connection

from loreboard.errors import Forbidden, NotFound
from loreboard.graph.people import actors
from loreboard.model.api import connectors as api
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.auth.identity import is_admin
from loreboard.services.auth.tokens import PREFIX_CHARS
from loreboard.services.handlers import Handlers
from loreboard.services.oauth import clients, redirects
from loreboard.services.oauth.protocol import normal_url
from loreboard.store import derived_tokens, oauth
from loreboard.store.oauth import Grant

handles = Handlers()


@handles(api.LIST_CONNECTORS)
def list_connectors(core: Core, actor: Actor, request: api.ListConnectors) -> api.Connectors:
    if request.everyone and not is_admin(core, actor):
        raise Forbidden("only an admin may list other people's connectors")
    with core.database.reading() as connection:
        found = _in_force(core, connection, None if request.everyone else actor.person or "")
    return api.Connectors(connectors=[_describe(core, grant) for grant in found], count=len(found))


@handles(api.END_CONNECTOR)
def end_connector(core: Core, actor: Actor, request: api.EndConnector) -> api.EndedConnector:
    person = None if is_admin(core, actor) else actor.person or ""

    def change(connection: Connection) -> api.EndedConnector:
        found = _in_force(core, connection, person, request.id)
        if not found:
            raise NotFound(f"no connector{'' if person is None else ' of yours'} has that id; it may have ended")
        derived_tokens.end_family(connection, found[0].family)
        return api.EndedConnector(id=request.id, person=found[0].person)

    return core.write(change)


def _in_force(core: Core, connection: Connection, person: str | None, id_prefix: str = "") -> list[Grant]:
    return oauth.grants_in_force(connection, core.settings.public_url, core.clock(), person, id_prefix)


def _describe(core: Core, grant: Grant) -> api.Connector:
    with core.read() as graph:
        holder = actors.actor_for(graph, grant.person, "")
    uris = map(normal_url, grant.redirect_uris or [])
    return api.Connector(
        id=grant.family[: api.ID_CHARS],
        app=grant.client_name or clients.shown_name(grant.client),
        hosts=sorted({redirects.destination(uri) for uri in uris if uri}),
        person=grant.person,
        name=holder.name,
        read_only=grant.read_only,
        token_hash_prefix=grant.parent[:PREFIX_CHARS],
        token_label=grant.parent_label or None,
        renewed=timestamp(int(grant.renewed)),
        expires=timestamp(min(grant.expires, grant.parent_expires or grant.expires)),
    )
