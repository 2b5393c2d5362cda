"""The MCP door's one resource: the page that hosts with MCP Apps draw a tool's view in."""

import mcp_types as types
from mcp.shared.exceptions import MCPError

from loreboard.graph.lenses import pages
from loreboard.model.problems import quoted

URI = "ui://spor/view-tree.html"

_MEDIA_TYPE = "text/html;profile=mcp-app"
# It names no domains, so a host allows it no network at all.
_META = {"ui": {"prefersBorder": True}}


async def list_resources(_context: object, _params: object) -> types.ListResourcesResult:
    description = "Draws the result of my_queue or render_lens."
    resource = types.Resource(uri=URI, name="view-tree", description=description, mime_type=_MEDIA_TYPE, _meta=_META)
    return types.ListResourcesResult(resources=[resource])


async def read_resource(_context: object, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    if params.uri != URI:
        raise MCPError(types.INVALID_PARAMS, f"there is no resource {quoted(params.uri)}")
    content = types.TextResourceContents(uri=URI, mime_type=_MEDIA_TYPE, text=pages.widget(), _meta=_META)
    return types.ReadResourceResult(contents=[content])
