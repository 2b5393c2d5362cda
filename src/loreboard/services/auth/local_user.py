"""Identifies the user of commands that work on a home with no server, and so with no token."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from loreboard.account import current_account
from loreboard.errors import Invalid
from loreboard.graph.graph import Graph
from loreboard.graph.people import actors, roster
from loreboard.graph.writes.draft import Draft
from loreboard.model.node import SLUG, Actor, plain_identity
from loreboard.runtime.core import Core

# Names the person last made here, since git may give another address in the folder where the server starts.
_MADE_FILE = "local-person"


class LocalUser:
    def __init__(self, core: Core, account: Mapping[str, str] | None = None) -> None:
        """`account` is another process's `current_account`, to act for that process."""
        self._core, self._given = core, account

    def actor(self, via: str, *, create: bool) -> Actor:
        """Return the local user. Until their node is made, they have the id that it will have."""
        with self._core.read() as graph:
            actor = self._find(graph, via)
            known = actors.person_node(graph, actor.person)
        if create and not known:
            self._core.edit(actor, self._create)
            actor = self.actor(via, create=False)
            (self._core.settings.home / _MADE_FILE).write_text(actor.person or "", encoding="utf-8")
        return actor

    def alone(self) -> str | None:
        """Return their id if the graph has no other person."""
        with self._core.read() as graph:
            everyone = list(graph.of_type("person"))
        if len(everyone) != 1 or actors.is_offboarded(everyone[0]):
            return None
        made = self._core.settings.home / _MADE_FILE
        theirs = made.exists() and made.read_bytes() == everyone[0].id.encode()
        return everyone[0].id if theirs or self.actor("cli", create=False).person == everyone[0].id else None

    def _find(self, graph: Graph, via: str) -> Actor:
        person = self._account.get("person") or self._known(graph)
        if actors.person_node(graph, person):
            return replace(actors.actor_for(graph, person, via), owner=True)
        if person and not (SLUG.fullmatch(person) and person.startswith("person-") and person not in graph.nodes):
            raise Invalid("LOREBOARD_PERSON: give the id of a person, such as person-ada")
        name, email = (person.removeprefix("person-"), "") if person else self._details
        return Actor(person or roster.free_id(graph, name, email), name, email, via, owner=True)

    def _known(self, graph: Graph) -> str:
        name, email = self._details
        for node in graph.of_type("person"):
            if node.text("email").casefold() == email.casefold() and (email or actors.name_of(node) == name):
                return node.id
        # Whoever first ran `serve` here was made this admin, with no address to be known by.
        first = actors.person_node(graph, "person-admin")
        return first.id if first and not (first.text("email") or actors.is_offboarded(first)) else ""

    def _create(self, draft: Draft) -> None:
        # Another process may have made them meanwhile.
        actor = self._find(draft.base, "")
        if actor.person and actor.person not in draft.nodes:
            roster.create(draft, actor.person, actor.name, actor.email, [])

    @cached_property
    def _account(self) -> Mapping[str, str]:
        return self._given or current_account()

    @cached_property
    def _details(self) -> tuple[str, str]:
        configured = self._account
        name, email = plain_identity(configured.get("user.name", "")), configured.get("user.email", "").strip()
        email = email if _acceptable("", email) else ""
        return name if name and _acceptable(name, "") else email.partition("@")[0] or configured["login"], email


def _acceptable(name: str, email: str) -> bool:
    try:
        roster.check_details("", name, email)
    except Invalid:
        return False
    return True
