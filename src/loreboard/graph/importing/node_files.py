"""A node file that someone imports through the server, under the rules for who may write what."""

from loreboard.errors import LoreError
from loreboard.graph.importing.folder import LoadedFile
from loreboard.graph.people.actors import is_admin
from loreboard.graph.writes.authority import REVIEWED_TYPES
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.staging import stage
from loreboard.model.nodefile import NodeFile

_STAMPS = ("author", "authored_via", "retracted_by")


def admit(draft: Draft, loaded: LoadedFile) -> None:
    """Give a file the content to store, or the errors that keep it out.

    Only an admin's import keeps a file's own author, and not even that one activates a schema or workflow.
    """
    file = NodeFile.decode(loaded.content)
    is_reviewed = file.get("type").lower() in REVIEWED_TYPES
    is_trusted = is_admin(draft.base, draft.actor, draft.root_id) and not is_reviewed
    try:
        written = stage(draft, file, summary=loaded.id, gated=not is_trusted, hooked=not is_trusted)
    except LoreError as error:
        loaded.errors += error.details or [error.message]
        return
    loaded.warnings += written.warnings
    if not is_trusted:
        loaded.content = draft.file(loaded.id).text.encode()


def came_from(stored: bytes, loaded: LoadedFile) -> bool:
    """Whether a stored version is this file as `admit` left it."""
    files = NodeFile.decode(stored), NodeFile.decode(loaded.content)
    was_held = files[0].get("type").lower() in REVIEWED_TYPES and files[0].get("status") == "proposed"
    ignored = (*_STAMPS, "status") if was_held else _STAMPS
    ours, theirs = (
        ({key: value for key, value in file.fields.items() if key not in ignored}, file.edges, file.body)
        for file in files
    )
    return ours == theirs
