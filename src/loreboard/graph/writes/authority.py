"""Check who may make a change, and which statuses a type allows. Checks read the result, so no path avoids them."""

from collections.abc import Iterable
from enum import Enum

from loreboard.errors import Conflict, Forbidden, TransitionDenied
from loreboard.graph.importing.provenance import is_status_imported
from loreboard.graph.lifecycle import resolutions
from loreboard.graph.people.actors import admins, holds_admin, is_admin, is_offboarded, person_node, stewards_root
from loreboard.graph.registry import in_force
from loreboard.graph.writes.draft import Archive, Draft
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted

# These change what the server does for everyone, so a second person has to agree.
REVIEWED_TYPES = ("schema", "workflow")


class Review(Enum):
    """The outcome of writing a schema or workflow. The value is the warning that the writer gets."""

    PROPOSED = "status is set to proposed: it counts once another person sets it to active"
    SOLO = "solo mode: you have activated your own schema, with no second person's review"


def check_permission(draft: Draft, old: Node | None, new: Node) -> None:
    if "workflow-run" in (new.type, old and old.type) and draft.actor.via != "workflow":
        raise TransitionDenied("only the workflow engine writes a workflow-run")
    if is_admin(draft, draft.actor, draft.root_id):
        return
    if _root_steward_type(old, draft.root_id) != _root_steward_type(new, draft.root_id):
        raise Forbidden(f"only an admin may add or remove a stewards edge to {draft.root_id}")
    if is_offboarded(old) or is_offboarded(new):
        raise Forbidden(f"only an admin may offboard a person, or change one who is offboarded ({new.id})")
    if old and "person" in (old.type, new.type) and old.id != draft.actor.person:
        raise Forbidden(f"only an admin may change another person's node ({old.id})")


def check_retraction(draft: Draft, old: Node | None, new: Node, as_written: Node) -> None:
    """Check who may retract a person. That disables their edges, which grant admin rights and stewardship."""
    if new.type != "person":
        return
    if new.retracted and stewards_root(as_written, draft.root_id):
        raise Forbidden(f"{new.id} cannot be retracted while they steward {draft.root_id}; offboard them instead")
    if new.retracted != bool(old and old.retracted) and not is_admin(draft, draft.actor, draft.root_id):
        raise Forbidden(f"only an admin may retract a person, or undo that ({new.id})")


def check_admin_left(draft: Draft, written: Iterable[Node]) -> None:
    """Refuse to store nodes that would, between them, leave the team with no admin."""
    before = admins(draft, draft.root_id)
    is_admin_after = dict.fromkeys(before, True) | {node.id: holds_admin(node, draft.root_id) for node in written}
    if before and not any(is_admin_after.values()):
        raise Conflict(
            f"this would leave no admin; give another person a stewards edge to {draft.root_id} "
            f"before {before[0]} loses theirs"
        )


def _root_steward_type(node: Node | None, root_id: str) -> str | None:
    # The type is part of it: the edge starts to count when its node becomes a person.
    return node.type if node and stewards_root(node, root_id) else None


def check_status(draft: Draft, node: Node) -> None:
    stored = draft.nodes.get(node.id)
    # Work that another tool closed has no resolving note here, and must still be editable.
    if stored and stored.status == node.status and is_status_imported(stored):
        return
    rules = draft.registry.node_type(node.type).status
    if node.status and rules.allowed and node.status not in rules.allowed:
        raise TransitionDenied(
            f"{quoted(node.status)} is not a status of type {node.type}; use {', '.join(rules.allowed)}"
        )
    if node.status in rules.needs_resolver and not any(
        found.by.type in ("decision", "artifact") for found in resolutions(draft, node)
    ):
        raise TransitionDenied(
            f"{node.id} can be {node.status} only once a decision or artifact resolves it: "
            f"write one with the edge {{type: resolves, to: {node.id}}}, then set the status"
        )


def review(draft: Draft, old: Node | None, new: Node, file: NodeFile) -> Review | None:
    """Return a schema or workflow write's review outcome, if any. Raises if the actor would approve their own work."""
    if new.type not in REVIEWED_TYPES:
        return None
    if old is None:
        return None if new.status == "proposed" else Review.PROPOSED
    if not in_force(new):
        return None
    if in_force(old):
        return None if _definition(file) == _definition(draft.file(old.id)) else Review.PROPOSED
    person = person_node(draft.base, draft.actor.person)
    if person is None:
        raise TransitionDenied(f"only a token that is bound to a person can activate {new.id}")
    if not wrote_definition(draft.archive, person, draft.base.nodes.get(new.id), file):
        return None
    if draft.settings.solo and new.type == "schema":
        return Review.SOLO
    hint = " (a team of one can set LOREBOARD_SOLO=1)" if new.type == "schema" else ""
    raise TransitionDenied(
        f"self-approval: you last changed {new.id}, so another person has to activate it, unchanged{hint}"
    )


def check_version_is_clear(draft: Draft, file: NodeFile) -> None:
    """Refuse an activation that names no revision, unless only one definition has been waiting for approval."""
    new = Node.of(file)
    stored = draft.base.nodes.get(new.id)
    if stored is None or new.type not in REVIEWED_TYPES or not in_force(new):
        return
    for version in draft.archive.versions(stored):
        earlier = Node.of(version.file)
        if earlier.type == new.type and in_force(earlier):
            return
        if _definition(version.file) != _definition(file):
            raise Conflict(
                f"{new.id} was edited after it was proposed; read it again, then send its revision with the status, "
                "or put the whole node with that revision and the new status"
            )


def _definition(file: NodeFile) -> tuple[str, ...]:
    return file.get("type").lower(), file.get("kind"), file.get("schema_version"), file.body


def wrote_definition(archive: Archive, person: Node, stored: Node | None, file: NodeFile) -> bool:
    """Return whether a person last changed the definition. The header's author may be any later editor."""
    first = None
    for version in archive.versions(stored) if stored else ():
        if _definition(version.file) != _definition(file):
            break
        first = version
    if first is None:
        return True
    if first.person is None:
        # An import knows only the header's address. Changing one's own address must not shake it off.
        own = archive.versions(person)
        emails = {version.file.get("email").lower() for version in own} - {""}
        return any(f"<{email}>" in first.file.get("author").lower() for email in emails)
    return first.person == person.id
