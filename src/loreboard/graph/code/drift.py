"""Confirm or repoint a node."""

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.graph.code.confirmation import confirmed_now
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.staging import stage
from loreboard.model.api.drift import Confirm
from loreboard.model.api.nodes import Written
from loreboard.model.code_paths import PATHS, expanded, header_value, paths_errors
from loreboard.model.problems import raise_if_any


def confirm(draft: Draft, request: Confirm) -> Written:
    refuse_credentials(" ".join([request.id, *request.paths]))
    stored = draft.file(request.id)
    if draft.nodes[request.id].retracted:
        raise Invalid(f"{request.id} is retracted; restore it before you confirm it")
    file = stored.with_fields(confirmed_now(draft, draft.actor.author))
    repoints = "paths" in request.model_fields_set
    if repoints:
        paths = expanded(request.paths)
        raise_if_any(paths_errors(paths))
        file = file.with_fields({PATHS: header_value(paths)})
    if len(file.header.encode()) > max(limits.HEADER_BYTES, len(stored.header.encode())):
        raise Invalid(f"with these paths the header of {request.id} would pass {limits.HEADER_BYTES} bytes")
    return stage(draft, file, summary=f"{'Repoint' if repoints else 'Confirm'} {request.id}")
