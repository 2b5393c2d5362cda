"""Issues and checks lens tickets. A ticket's audience is its lens with its params, so its holder sees that one view."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode

from sqlalchemy import Connection

from loreboard.errors import Conflict, Forbidden, Invalid, NoPerson, NotFound, Unauthorized
from loreboard.graph.lenses.params import as_text
from loreboard.graph.lenses.sharing import as_drawn
from loreboard.model.api.base import Download, Nothing
from loreboard.model.api.lenses import GetLensPage, RenderLens
from loreboard.model.api.tickets import SHARE_LENS, UNSHARE_LENS, LensRequest, ShareLens, Ticket, Unshared
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor
from loreboard.model.problems import quoted
from loreboard.runtime.core import Core
from loreboard.services.auth import access
from loreboard.services.auth.tokens import expiry, is_bound, personal_token
from loreboard.services.handlers import Handlers
from loreboard.services.lenses import operations as lenses
from loreboard.store import derived_tokens

handles = Handlers()

DEFAULT_DAYS, MAX_DAYS = 7, 30
TICKETS_PER_TOKEN = 200

# These mean something else in the render route's query.
_NOT_PARAMS = frozenset({"lens_id", "format", "token", "ticket"})
# One wording for every cause, since a holder should not learn that the sharer has left.
_ENDED = "this link has expired, or is no longer shared"


class Pass(NamedTuple):
    """What a ticket opens, as whom, and until when."""

    sharer: Actor
    lens_id: str
    params: dict[str, str]
    expires: int


def page_path(lens_id: str) -> str:
    return f"/v1/lens/{quote(lens_id)}/render"


@handles(SHARE_LENS)
def share_lens(core: Core, actor: Actor, request: ShareLens) -> Ticket:
    """Make a ticket. Its `url` is relative, since only the HTTP layer knows this server's address."""
    if actor.person is None or not is_bound(core, actor.person):
        raise NoPerson("a shared lens is shown as its sharer sees it, and this token is bound to no person node")
    asked = expiry(request.expires.strip() or f"{DEFAULT_DAYS}d", core.clock(), MAX_DAYS)
    params = _params(core, actor, request)
    parent = actor.credential.personal
    with core.database.writing() as connection:
        expires, now = min(asked, personal_token(connection, actor).expires or asked), int(core.clock())
        if expires <= now:
            raise Invalid("expires must be in the future")
        if derived_tokens.count_tickets(connection, parent, now) >= TICKETS_PER_TOKEN:
            raise Conflict(
                f"this token has {TICKETS_PER_TOKEN} tickets in force, which is the limit; "
                "DELETE /v1/lens/{lens_id}/ticket ends those to one lens"
            )
        secret = access.issue(
            core,
            connection,
            "ticket",
            parent=parent,
            family=_family(connection, actor),
            audience=quote(request.lens_id) + (f"?{urlencode(params)}" if params else ""),
            seconds=expires - now,
            read_only=True,
        )
    return Ticket(
        ticket=secret,
        url=f"{page_path(request.lens_id)}?ticket={secret}",
        lens_id=request.lens_id,
        params=params,
        sharer_person_id=actor.person,
        exp=timestamp(expires),
        ends_with_token=expires < asked,
    )


@handles(UNSHARE_LENS)
def unshare_lens(core: Core, actor: Actor, request: LensRequest) -> Unshared:
    def change(connection: Connection) -> Unshared:
        ended = derived_tokens.end_tickets(connection, actor.person or "", quote(request.lens_id), core.clock())
        return Unshared(lens_id=request.lens_id, tickets_revoked=ended)

    return core.write(change)


def admit(core: Core, secret: str, lens_id: str | None = None) -> Pass:
    """Return what a ticket opens. Raises `Unauthorized` unless it is in force, and for `lens_id` if that is given."""
    with core.database.reading() as connection:
        found = derived_tokens.find(connection, access.hash_of(secret))
    if found is None:
        raise Unauthorized(_ENDED)
    ticket = found[1]
    try:
        sharer = access.authenticate_derived(core, secret, "ticket", ticket.audience, "rest")
    except Unauthorized:
        raise Unauthorized(_ENDED) from None
    lens, _, query = ticket.audience.partition("?")
    if lens_id is not None and lens != quote(lens_id):
        raise Unauthorized("this link is for another lens")
    return Pass(sharer, unquote(lens), dict(parse_qsl(query)), ticket.expires)


def shared_page(core: Core, held: Pass, query: Mapping[str, str]) -> Download:
    """Render with the ticket's params. Pairs that the lens does not take, such as a mailer adds, are ignored."""
    if others := {name for name, value in query.items() if value != held.params.get(name, "")} - _NOT_PARAMS:
        entries = lenses.list_lenses(core, held.sharer, Nothing()).lenses
        taken = {name.rstrip("?") for entry in entries if entry.id == held.lens_id for name in entry.params}
        if changed := others & (taken | held.params.keys()):
            raise Forbidden(f"this link shows the lens as it was shared, so {quoted(min(changed))} cannot be changed")
    request = GetLensPage.decode({"lens_id": held.lens_id, "format": query.get("format")})
    try:
        view = lenses.view_of(core, held.sharer, held.lens_id, held.params, lenses.PAGE_ITEMS)
    except NotFound:
        # The usual error lists the other lenses.
        raise NotFound("the lens that was shared is gone") from None
    return lenses.download(as_drawn(view), request, link_ends=timestamp(held.expires))


def _params(core: Core, actor: Actor, request: ShareLens) -> dict[str, str]:
    """Render once, so that a missing param or a broken lens stops the sharer, and not whoever opens the link."""
    if reserved := _NOT_PARAMS & request.params.keys():
        raise Invalid(f"{min(reserved)} cannot be a param of a shared lens")
    lenses.render_lens(core, actor, RenderLens(lens_id=request.lens_id, params=request.params))
    return {name: text for name, value in sorted(request.params.items()) if (text := as_text(value))}


def _family(connection: Connection, actor: Actor) -> str:
    """Return a new ticket's token family. One made through an OAuth grant joins that grant's, and so ends with it."""
    if actor.credential.is_personal:
        return f"tickets-{actor.credential.personal}"
    if (found := derived_tokens.find(connection, actor.credential.token)) is None:
        raise Unauthorized("the token has just been revoked")
    return found[1].family
