"""Answers an editor's request to merge, with the merged text or with the choices that are still to make."""

from starlette.responses import JSONResponse, Response

from loreboard.model.api.merges import Merged
from loreboard.server.web.diffs import diff
from loreboard.server.web.routing import Visit


def merge_reply(visit: Visit, merged: Merged) -> Response:
    if merged.is_settled:
        base = {"text": merged.theirs, "revision": merged.revision}
        return JSONResponse({"text": merged.text, "base": base, "who": merged.who})
    return visit.show("overlaps", merged=merged, diff=diff, choices=visit.body.get("choices", {}))
