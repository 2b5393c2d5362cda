"""Parse a lens or workspace from its node's body. This needs no graph, so every write can be checked with it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.graph.lenses.params import Params, is_param, mentioned
from loreboard.graph.lenses.syntax import Action, Actions, Layout, Query, Render
from loreboard.model.header import clip
from loreboard.model.nodefile import NodeFile, fences
from loreboard.model.problems import raise_if_any
from loreboard.model.scripts import exports

T = TypeVar("T")

_QUERY, _RENDER, _LAYOUT = TypeAdapter(Query), TypeAdapter(Render), TypeAdapter(Layout)
_ACTIONS: TypeAdapter[list[Action]] = TypeAdapter(Actions)


@dataclass(frozen=True)
class Lens:
    # As written: any value in it may be a param.
    query: dict[str, Any]
    render: Render
    actions: list[Action]
    code: str

    def bound_query(self, params: Params) -> Query:
        """Return the query with its params filled in. Raises `Invalid` if one is missing or unsuitable."""
        try:
            return _QUERY.validate_python(params.bind(self.query))
        except ValidationError as error:
            raise Invalid(*_problems("query", error.errors())) from None


class _Blocks:
    """A body's named blocks. Reading one notes its faults, so that all can be reported together."""

    def __init__(self, body: str) -> None:
        self.problems: list[str] = []
        self._fences = {
            fence.above[3:].strip().lower(): fence
            for fence in fences(body)
            if fence.above.startswith("## ") and fence.tag in ("json", "js", "javascript")
        }

    def text(self, name: str, tag: str, *, required: bool) -> str | None:
        fence = self._fences.get(name)
        if fence is None and not required:
            return None
        if fence is None or (fence.tag == "json") != (tag == "json"):
            self.problems.append(f"the body needs a `## {name}` heading, directly above a fenced {tag} block")
        elif len(fence.text) > limits.BODY_BYTES:
            self.problems.append(f"{name}: the block is longer than {limits.BODY_BYTES} characters")
        else:
            return fence.text
        return None

    def read(self, name: str, shape: TypeAdapter[T], *, required: bool = False) -> tuple[Any, T | None]:
        """Return a JSON block both raw and validated. The second is None if it is missing or invalid."""
        data = None
        try:
            if (text := self.text(name, "json", required=required)) is not None:
                data = from_json(text, allow_inf_nan=False)
                return data, shape.validate_python(data)
        except ValidationError as error:
            # A param in a query is judged once it has a value.
            late = shape is _QUERY and isinstance(data, dict)
            faults = [one for one in error.errors() if not (late and _may_be_param(one))]
            self.problems += _problems(name, faults)
        except ValueError as error:
            self.problems.append(f"{name}: the block is not JSON: {error}")
        return data, None


def _may_be_param(fault: Any) -> bool:
    return is_param(fault["input"]) and fault["type"] in ("int_parsing", "literal_error")


def _problems(block: str, faults: list[Any]) -> list[str]:
    plain = {"extra_forbidden": "unknown key", "model_type": "must be an object"}
    return [
        f"{clip('.'.join(map(str, [block, *fault['loc']])), 200)}: "
        + plain.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        for fault in faults[: limits.PROBLEMS]
    ]


def read_lens(body: str) -> Lens:
    """Parse a lens's blocks. Raises `Invalid` with every problem."""
    blocks = _Blocks(body)
    query, _ = blocks.read("query", _QUERY, required=True)
    render = blocks.read("render", _RENDER)[1] or Render()
    actions = blocks.read("actions", _ACTIONS)[1] or []
    code = blocks.text("custom", "js", required=True) if render.kind == "custom" else None
    if code is not None and "render" not in exports(code):
        blocks.problems.append("custom: the code must export a function render(nodes, ctx)")
    raise_if_any(blocks.problems)
    return Lens(query, render, actions, code or "")


def read_layout(body: str) -> Layout:
    """Parse a workspace's layout block. Raises `Invalid` with every problem."""
    blocks = _Blocks(body)
    _, layout = blocks.read("layout", _LAYOUT, required=True)
    if layout is None:
        raise Invalid(*blocks.problems)
    return layout


def params_of(file: NodeFile) -> list[str]:
    """Return the params a caller may give, each optional one with its `?`. A broken lens has none."""
    try:
        if file.get("type").lower() == "workspace":
            names = set(mentioned([slot.params for slot in read_layout(file.body).slots]))
        else:
            names = set(mentioned(read_lens(file.body).query))
    except Invalid:
        return []
    if "focus" in names and any(edge.type.lower() == "focuses-on" for edge in file.edges):
        names = names - {"focus"} | {"focus?"}
    return sorted(names - {"viewer", "viewer?"} - {f"{name}?" for name in names})


def composes_errors(file: NodeFile, layout: Layout) -> Iterable[str]:
    """Yield each mismatch between a workspace's slots and its `composes` edges."""
    shown = {slot.lens for slot in layout.slots}
    composed = {edge.to for edge in file.edges if edge.type.lower() == "composes"}
    for lens in sorted(shown - composed):
        yield f"a slot shows {lens}, so the header needs the edge {{type: composes, to: {lens}}}"
    for lens in sorted(composed - shown):
        yield f"the header has a composes edge to {lens}, which no slot shows"
