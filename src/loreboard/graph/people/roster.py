"""Add a person to the team, bring one back, or make or unmake an admin."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from itertools import count

from loreboard.errors import Conflict, Invalid, NotFound
from loreboard.graph.graph import Graph
from loreboard.graph.people.actors import (
    DROPPED,
    OFFBOARDED,
    admins,
    is_offboarded,
    name_of,
    person_node,
    refuse_offboarded,
)
from loreboard.graph.writes import edits
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.staging import stage
from loreboard.graph.writes.validation import id_errors
from loreboard.model.api.nodes import AddEdge, NameEdge, PutNode
from loreboard.model.api.people import EMAIL_CHARS, NAME_CHARS, AddPerson
from loreboard.model.header import Edge, Value, one_line
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted, raise_if_any

_EMAIL = re.compile(r"[^\s<>@,;\"]+@[^\s<>@,;\"']+")
_ID_STEM_CHARS = 60


def add(draft: Draft, request: AddPerson) -> tuple[str, bool]:
    """Stage a new or returning person. Return their id, and whether they had been offboarded."""
    name, email = one_line(request.name), request.email.strip()
    check_details(" ".join([request.id, *request.roles]), name, email)
    known = person_node(draft, request.id) if request.id else _namesake(draft, name, email)
    if known and is_offboarded(known):
        person = known.id
        _bring_back(draft, known, _details(name, email, request.roles))
    elif missing := [key for key, value in (("name", name), ("email", email)) if not value]:
        raise Invalid(*(f"{key} is required for a new person" for key in missing))
    else:
        person = request.id or free_id(draft.base, name, email)
        create(draft, person, name, email, request.roles)
    if request.admin:
        make_admin(draft, person)
    return person, known is not None


def check_details(other_text: str, name: str, email: str) -> None:
    refuse_credentials(f"{other_text} {name} {email}")
    problems = []
    if len(name) > NAME_CHARS or any(unicodedata.category(char) in ("Cc", "Cs") for char in one_line(name)):
        problems.append(f"a name has at most {NAME_CHARS} characters, and no control characters")
    if email and not (len(email) <= EMAIL_CHARS and email.isprintable() and _EMAIL.fullmatch(email)):
        problems.append(f"{quoted(email)} is not an e-mail address")
    raise_if_any(problems)


def check_id(draft: Draft, person: str) -> None:
    raise_if_any(id_errors(person, "person", draft.registry))


def create(draft: Draft, person: str, name: str, email: str, roles: list[str]) -> None:
    check_id(draft, person)
    if person in draft.nodes:
        raise Conflict(f"{person} already exists")
    _refuse_taken(draft, person, email)
    edits.put_node(draft, PutNode(node=person_file(person, name, email, roles).text))


def person_file(person: str, name: str, email: str, roles: list[str]) -> NodeFile:
    name = name.strip() or person.removeprefix("person-")
    fields = {"id": person, "type": "person", "title": name, "summary": name}
    return NodeFile.compose({**fields, **_details(name, email, roles)})


def make_admin(draft: Draft, person: str) -> None:
    edits.add_edge(draft, AddEdge(id=person, type="stewards", to=draft.root_id))


def set_admin(draft: Draft, person: str, *, admin: bool, token_holders: Container[str]) -> None:
    if person_node(draft, person) is None:
        raise NotFound(f"there is no person {person}")
    if admin:
        refuse_offboarded(draft, person)
        make_admin(draft, person)
    else:
        refuse_lockout(draft, person, token_holders)
        edits.remove_edge(draft, NameEdge(id=person, type="stewards", to=draft.root_id))


def refuse_lockout(draft: Draft, person: str, token_holders: Container[str]) -> None:
    """Refuse to let an admin go unless another can sign in. The operator can always make one, so is never refused."""
    current = admins(draft, draft.root_id)
    others = [one for one in current if one != person]
    if draft.actor.person is None or person not in current:
        return
    if not others:
        raise Conflict(f"{person} is the last admin; make another first")
    if not (draft.actor.owner or any(one in token_holders for one in others)):
        raise Conflict(f"no other admin has a token that can write; make one for {others[0]} first")


def rewritten(file: NodeFile, fields: Mapping[str, Value | None], unwanted: Callable[[Edge], bool]) -> NodeFile:
    """Set fields and drop edges, rewriting the whole header if a stray line would defeat the edit."""
    kept = [edge for edge in file.edges if not unwanted(edge)]
    wanted = {key: value for key, value in {**file.fields, **fields}.items() if value is not None}
    with suppress(Invalid):
        edited = file.without_edges(unwanted).with_fields(fields)
        if (edited.edges, edited.fields) == (kept, wanted):
            return edited
    return NodeFile.compose(wanted, file.body).with_edges(kept)


def _details(name: str, email: str, roles: list[str]) -> dict[str, Value]:
    given: dict[str, Value] = {"name": name, "email": email, "roles": list(dict.fromkeys(map(one_line, roles)))}
    return {key: value for key, value in given.items() if value}


def _bring_back(draft: Draft, person: Node, details: dict[str, Value]) -> None:
    _refuse_taken(draft, person.id, str(details.get("email", "")))
    admin_edge = ("stewards", draft.root_id)
    fields = {**details, OFFBOARDED: None, DROPPED: None}
    file = rewritten(draft.file(person.id), fields, lambda edge: edge.key == admin_edge)
    stage(draft, file, summary=f"Add {person.id} again")


def _with_address(draft: Draft, email: str) -> list[Node]:
    wanted = email.casefold()
    return [one for one in draft.base.of_type("person") if wanted and one.text("email").casefold() == wanted]


def _namesake(draft: Draft, name: str, email: str) -> Node | None:
    """Return the person with this name and address. An address alone may have passed to someone else."""
    return next((one for one in _with_address(draft, email) if name_of(one).casefold() == name.casefold()), None)


def _refuse_taken(draft: Draft, person: str, email: str) -> None:
    for other in _with_address(draft, email):
        if other.id != person:
            hint = "; to bring them back, add them with that id" if is_offboarded(other) else ""
            raise Conflict(f"{other.id} already has the address {email}{hint}")


def free_id(graph: Graph, name: str, email: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall(r"[a-z0-9]+", letters[:_ID_STEM_CHARS]))
    person = f"person-{stem or hashlib.sha256(email.lower().encode()).hexdigest()[:16]}"
    ids = (f"{person}-{number}" if number > 1 else person for number in count(1))
    return next(one for one in ids if not graph.is_taken(one))
