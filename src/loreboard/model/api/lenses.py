"""Operations that list and render lenses, and apply their actions."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import ConfigDict, Field

from loreboard.model.api.base import Download, Nothing, Omitted, Operation, Reply, Request
from loreboard.model.api.nodes import Written
from loreboard.model.viewtree import Component, view_text


class CatalogEntry(Reply):
    id: str
    type: str
    title: str
    summary: str
    params: list[str] = Field(description="What a caller may give; an optional one ends with ?")
    built_in: bool


def catalog_lines(entries: list[CatalogEntry]) -> Iterator[str]:
    for entry in entries:
        yield f"- {entry.id}: {entry.title}" + (f" (params: {', '.join(entry.params)})" if entry.params else "")


class Lenses(Reply):
    lenses: list[CatalogEntry]
    count: int


LIST_LENSES = Operation(
    "list_lenses",
    Nothing,
    Lenses,
    "Every lens and workspace, the built-in ones too.",
    route="GET /v1/lenses",
    slow=True,
)


class RenderLens(Request):
    lens_id: str = Field(default="", description="A lens or workspace id; leave it out to list them")
    params: dict[str, Any] = Field(default={}, description='Such as {"project": "shop"} or {"focus": "<node id>"}')


class Rendered(Reply):
    """Either a view, or the catalog."""

    found: Literal[True] = True
    lens_id: Omitted[str] = None
    count: int
    view: Omitted[Component] = None
    node_ids: Omitted[list[str]] = None
    catalog: Omitted[list[CatalogEntry]] = None
    lenses: Omitted[list[str]] = None

    def as_text(self) -> str:
        if self.view is not None:
            return view_text(self.view)
        return "\n".join(["Call render_lens again with one of these as lens_id:", *catalog_lines(self.catalog or [])])


RENDER_LENS = Operation(
    "render_lens",
    RenderLens,
    Rendered,
    "Show a saved view of the graph: a list, table, board or tree. Without lens_id, list the views and their "
    "params. lens-lineage with params.focus traces why a node exists.",
    tool=True,
    slow=True,
    widget=True,
)


class GetLensPage(Request):
    """Every other pair in the query string is a param."""

    model_config = ConfigDict(extra="allow")

    lens_id: str
    format: Literal["html", "text", "json"] = Field(default="html", description="json gives the view tree")


LENS_PAGE = Operation(
    "lens_page",
    GetLensPage,
    Download,
    "Render a lens or workspace. Other query pairs are its params. Takes ?token= in place of the header.",
    route="GET /v1/lens/{lens_id}/render",
    slow=True,
    token_in_query=True,
    media_types=("text/html", "text/plain", "application/json"),
)


class LensAction(Request):
    lens_id: str = Field(max_length=200)
    action_id: str = Field(max_length=64)
    node: str = Field(max_length=200, description="The id of the item to act on")
    params: dict[str, Any] = Field(default={}, description="The params of the view that offered the action")


LENS_ACTION = Operation(
    "lens_action",
    LensAction,
    Written,
    "Apply one of a lens's actions to a node, as an ordinary update.",
    route="POST /v1/lens/{lens_id}/actions/{action_id}",
    writes=True,
    stores_reply=True,
    slow=True,
)
