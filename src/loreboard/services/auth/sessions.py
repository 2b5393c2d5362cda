"""Issues browser sessions and one-time sign-in links. Each stands for a personal token, and ends with it."""

from dataclasses import replace

from loreboard.errors import Forbidden, Unauthorized
from loreboard.graph.people import actors
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.auth import access
from loreboard.store import derived_tokens, tokens
from loreboard.store.derived_tokens import Kind

SESSION_SECONDS = 30 * 86400
LINK_SECONDS = 15 * 60
# Of each kind, for one personal token. The oldest go first.
_MAX_KEPT = 100


def begin(core: Core, actor: Actor) -> str:
    if not actor.credential.is_personal:
        raise Forbidden("sign in with a personal token, which starts with spor_pat_")
    return _issue(core, "session", actor.credential.personal, SESSION_SECONDS)


def holder(core: Core, secret: str) -> Actor:
    """Return who holds a session. They may do all that the token which began it may."""
    actor = access.authenticate_derived(core, secret, "session", core.settings.public_url, "web")
    return replace(actor, credential=actor.credential._replace(token=actor.credential.personal))


def end(core: Core, secret: str) -> None:
    with core.database.writing() as connection:
        derived_tokens.remove(connection, access.hash_of(secret))


def admin_link(core: Core) -> str | None:
    """Return a one-time code for the admin whose token is the oldest, if any admin has one."""
    with core.database.reading() as connection:
        usable = [one for one in tokens.unrevoked(connection) if not (one.read_only or one.expired(core.clock()))]
    with core.read() as graph:
        root = core.settings.root_id
        admins = [one for one in usable if actors.is_admin(graph, actors.actor_for(graph, one.person, "web"), root)]
    return _issue(core, "link", admins[0].hash, LINK_SECONDS) if admins else None


def redeem(core: Core, code: str) -> Actor:
    actor = access.authenticate_derived(core, code, "link", core.settings.public_url, "web")
    with core.database.writing() as connection:
        if not derived_tokens.remove(connection, actor.credential.token):
            raise Unauthorized("the link has been used")
    return replace(actor, credential=actor.credential._replace(token=actor.credential.personal))


def _issue(core: Core, kind: Kind, parent: str, seconds: int) -> str:
    family = f"web-{parent}"
    with core.database.writing() as connection:
        derived_tokens.trim_family(connection, family, kind, _MAX_KEPT - 1)
        return access.issue(
            core,
            connection,
            kind,
            parent=parent,
            family=family,
            audience=core.settings.public_url,
            seconds=seconds,
            read_only=False,
        )
