"""The team, its tokens and connectors, and how to connect an agent."""

import json

from starlette.responses import Response

from loreboard.client import hosts
from loreboard.client.connect import tool_choice
from loreboard.model.api.connectors import LIST_CONNECTORS
from loreboard.model.api.tokens import LIST_OWN_TOKENS, LIST_TOKENS, ME
from loreboard.server import callers
from loreboard.server.web.routing import Pages, Visit, paged
from loreboard.services.auth import people

ROWS = 50

_AGENTS = {key: host.name for key, host in hosts.HOSTS.items()}
_AGENTS |= {"hosted": "Hosted connectors", "spor": "The Spor client", "curl": "curl"}

page = Pages()


@page("/people")
def team(visit: Visit) -> Response:
    who = visit.call(ME)
    everyone = sorted(people.team(visit.core), key=lambda one: (bool(one.offboarded), one.name.casefold()))
    others = [one for one in visit.call(LIST_TOKENS).tokens if one.person != who.person] if who.is_admin else []
    connectors = visit.call(LIST_CONNECTORS, everyone=who.is_admin).connectors
    connectors.sort(key=lambda one: one.name.casefold())
    return visit.show(
        "people/people",
        section="People",
        who=who,
        people=paged(visit, "people", everyone, ROWS),
        present=[one for one in everyone if not one.offboarded],
        admin_count=sum(one.is_admin for one in everyone),
        my_connectors=paged(visit, "my-connectors", [one for one in connectors if one.person == who.person], ROWS),
        others_connectors=paged(visit, "connectors", [one for one in connectors if one.person != who.person], ROWS),
        mine=visit.call(LIST_OWN_TOKENS).tokens if who.bound else [],
        others=paged(visit, "tokens", sorted(others, key=lambda token: token.name.casefold()), ROWS),
    )


@page("/connect")
def connect(visit: Visit) -> Response:
    base = callers.base_url(visit.core, visit.request)
    chosen = visit["with"] if visit["with"] in _AGENTS else "claude"
    host = hosts.HOSTS.get(chosen)
    return visit.show(
        "people/connect",
        section="People",
        names=_AGENTS,
        host=host,
        chosen=chosen,
        config=host and _config_text(host, f"{base}/mcp?tools={tool_choice.DEFAULT}"),
        base=base,
        variable=hosts.TOKEN_VARIABLE,
    )


def _config_text(host: hosts.Host, url: str) -> str:
    if host.file.endswith(".json"):
        return json.dumps(host.config(url), indent=2)
    # A JSON string is a TOML string too.
    pairs = (f"{key} = {json.dumps(value)}" for key, value in host.entry(url).items())
    return "\n".join([f"[{host.section}.{hosts.SERVER_NAME}]", *pairs])
