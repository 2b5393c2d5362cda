"""The pydantic models for the JSON blocks in a lens or workspace."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, StringConstraints

from loreboard.graph.lenses.params import as_text
from loreboard.model.problems import quoted
from loreboard.model.values import as_list

CONDITIONS = 50
DEPTH = 20
SORT_KEYS = 4
COLUMNS = 12
ACTIONS = 12
SLOTS = 12
TEMPLATE_CHARS = 200

Clause = dict[str, Any]
# The keys of a clause that hold clauses.
NESTING = ("any", "or", "not")


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


def _conditions(clause: Any) -> Iterator[None]:
    """Yield once for each condition, however nested. Raises ValueError at a malformed one."""
    if not isinstance(clause, dict):
        raise ValueError("a clause must be an object of fields and values")
    for key, value in clause.items():
        yield None
        values = as_list(value)
        if key in NESTING:
            for inner in values:
                yield from _conditions(inner)
        elif not all(map(_is_scalar, values)):
            raise ValueError(f"{quoted(key)} must be a value, null, or an array of values")


def _checked_clause(clause: Clause) -> Clause:
    if sum(1 for _ in _conditions(clause)) > CONDITIONS:
        raise ValueError(f"a clause may have at most {CONDITIONS} conditions")
    return clause


def _scalar(value: Any) -> str:
    if not _is_scalar(value):
        raise ValueError("must be a string, number or boolean")
    return as_text(value)


def _settable(fields: dict[str, str]) -> dict[str, str]:
    if fields.keys() & {"id", "type"}:
        raise ValueError("an action may not set id or type")
    return fields


_Clause = Annotated[Clause, AfterValidator(_checked_clause)]
_Scalar = Annotated[str, BeforeValidator(_scalar)]
_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=TEMPLATE_CHARS)]
_Template = Annotated[str, StringConstraints(max_length=TEMPLATE_CHARS)]
_listed = BeforeValidator(as_list)


class Block(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Traverse(Block):
    start: _Name = Field(alias="from")
    follow: Annotated[list[_Name] | None, _listed] = None
    direction: Literal["out", "in", "both", "lineage"] = "out"
    depth: int = Field(default=1, ge=0, le=DEPTH)
    limit: int | None = Field(default=None, ge=1)


class Group(Block):
    by: _Name
    order: list[_Scalar] = []


class Sort(Block):
    by: _Name
    dir: Literal["asc", "desc"] = "asc"


class Query(Block):
    traverse: Traverse | None = None
    select: _Clause = {}
    sort: Annotated[list[Sort], _listed, Field(max_length=SORT_KEYS)] = []
    limit: int | None = Field(default=None, ge=0)
    group: Group | None = None


class Render(Block):
    kind: Literal["list", "table", "tree", "board", "custom"] = Field(default="list", alias="as")
    title: _Template = ""
    label: _Template = ""
    empty: _Template = "Nothing matches this lens."
    group: _Name | None = None
    columns: list[_Name] = Field(default=["title", "status", "date", "id"], min_length=1, max_length=COLUMNS)


class Action(Block):
    id: str = Field(pattern=r"^[a-z][a-z0-9-]*$", max_length=64)
    label: _Name
    on: _Clause = {}
    set: Annotated[dict[str, _Scalar], Field(min_length=1), AfterValidator(_settable)]
    confirm: StrictBool = False


def _distinct(actions: list[Action]) -> list[Action]:
    ids = [action.id for action in actions]
    if twice := [one for one in ids if ids.count(one) > 1]:
        raise ValueError(f"the id {twice[0]} is used twice")
    return actions


Actions = Annotated[list[Action], Field(max_length=ACTIONS), AfterValidator(_distinct)]


class Slot(Block):
    lens: str = Field(pattern=r"^lens-", max_length=200)
    title: _Template = ""
    span: int = Field(default=1, ge=1, le=2, strict=True)
    params: dict[str, _Scalar] = {}


class Layout(Block):
    columns: int = Field(default=1, ge=1, le=3, strict=True)
    slots: list[Slot] = Field(min_length=1, max_length=SLOTS)
