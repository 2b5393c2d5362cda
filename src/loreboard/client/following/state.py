"""Read and store which sources a project follows. The graph keeps this, so that every clone shares it."""

from loreboard.client.channel import Channel
from loreboard.client.following.branch import is_within
from loreboard.client.following.files import DOCUMENTS
from loreboard.model.api.imported_sources import GET_SOURCES, PUT_SOURCES, FollowedSource, Sources


def fetch(channel: Channel, project: str) -> Sources:
    return Sources.model_validate(channel.send(GET_SOURCES.route, {"project": project, "records": True}))


def store(channel: Channel, project: str, known: Sources) -> None:
    """Store the state, and note its new revision. Raises `Conflict` if it has changed since it was fetched."""
    fields = {"project": project, "revision": known.revision, "state": known.state.model_dump(exclude_defaults=True)}
    known.revision = channel.send(PUT_SOURCES.route, fields)["revision"]


def overlaps(one: FollowedSource, other: FollowedSource) -> bool:
    """Return whether two sources may hold the same records."""
    is_alike = one.kind == other.kind or (one.kind in DOCUMENTS and other.kind in DOCUMENTS)
    return is_alike and (is_within(one.path, other.path) or is_within(other.path, one.path))


def with_source(sources: list[FollowedSource], new: FollowedSource) -> list[FollowedSource]:
    """Return the sources and a new one, less any that another of the same repository holds whole."""
    alike = [one for one in sources if overlaps(one, new) and (one.is_foreign == new.is_foreign or one.is_inferred)]
    others = [one for one in sources if not (one in alike and is_within(one.path, new.path))]
    wider = [one for one in others if one in alike and not (one.is_inferred or one.is_foreign)]
    return others if wider else [*others, new]
