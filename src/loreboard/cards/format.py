"""The shape of a card's document. Unknown keys are refused only at the top and in `files`."""

from typing import Annotated, Any, Literal, Required

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

NAME_CHARS = 200
PATH_CHARS = 500
LIST_ITEMS = 1000
FILES = 10_000
SERIES_SAMPLES = 1000

NAMESPACES = ("card_data", "requires", "fetched_sources", "computed_values")

ElementKind = Literal[
    "metric", "table", "editable-table", "chart", "form", "filter", "list", "notes", "todo",
    "alert", "badge", "text", "narrative", "markdown", "actions", "ref", "custom",
]  # fmt: skip

_CLOSED = ConfigDict(strict=True, extra="forbid")


def _fits_a_url(card_id: str) -> str:
    if card_id in (".", "..") or "/" in card_id or not card_id.isprintable():
        raise ValueError('must fit one segment of a URL: no "/" or control characters, and not "." or ".."')
    return card_id


def _unless(kind: type, stand_in: object) -> BeforeValidator:
    """Return a validator that also accepts values of `kind`. A union would report one mistake for each member."""
    return BeforeValidator(lambda value: stand_in if isinstance(value, kind) else value)


Name = Annotated[str, Field(min_length=1, max_length=NAME_CHARS)]
Path = Annotated[str, Field(max_length=PATH_CHARS)]
Flag = Annotated[Path, _unless(bool, "")]
Count = Annotated[int, Field(ge=0)]
Texts = Annotated[list[str], Field(max_length=LIST_ITEMS)]
Object = dict[str, Any]


@with_config(ConfigDict(strict=True, extra="ignore"))
class _Open(TypedDict):
    """Base of the parts that ignore unknown keys."""


class Presentation(_Open, total=False):
    prominence: Literal["glance", "standard", "feature", "spotlight"]
    footprint: Literal["compact", "standard", "wide", "large"]
    resizable: bool


class Meta(_Open, total=False):
    title: str
    tags: Texts
    presentation: Presentation


class Output(_Open):
    bindTo: Name
    ref: Path


class Series(Output, total=False):
    max: Annotated[int, Field(ge=1, le=SERIES_SAMPLES)]


class Step(_Open):
    bindTo: Name
    expr: str


class Source(_Open, total=False):
    bindTo: Required[Name]
    outputFile: Required[Name]
    projections: dict[str, str]
    timeout: Count
    optionalForCompletionGating: bool


@with_config(_CLOSED)
class File(TypedDict, total=False):
    name: Required[Annotated[str, Field(min_length=1)]]
    stored_name: Required[Annotated[str, Field(min_length=5, max_length=32, pattern=r"^[0-9]{3,}-[a-z0-9._-]+$")]]
    size: Count | None
    mime_type: str
    path: str
    uploaded_at: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:?\d\d)$")]
    chat: bool


class CardData(_Open, total=False):
    files: Annotated[list[File], Field(max_length=FILES)]


class Button(_Open, total=False):
    id: Required[Name]
    label: Required[str]
    disabled: Flag


class ElementData(_Open, total=False):
    bind: Path
    writeTo: Path
    viewBind: Path
    columns: Texts
    maxRows: Count
    sortable: bool
    placeholder: str
    chartType: Literal["bar", "line", "pie", "doughnut"]
    chartOptions: Object
    fields: Object
    schema: Object
    thresholds: Object
    colorMap: Object
    buttons: Annotated[list[Button], Field(max_length=100)]


class Element(_Open, total=False):
    kind: Required[ElementKind]
    id: str
    label: str
    className: str
    visible: Flag
    data: ElementData


class Place(_Open, total=False):
    col: Annotated[int, Field(ge=1, le=12)]
    order: int


class Rectangle(_Open, total=False):
    x: float
    y: float
    w: float
    h: float


class Layout(_Open, total=False):
    board: Place
    canvas: Rectangle


class Features(_Open, total=False):
    chat: bool
    notes: bool
    refresh: bool


class View(_Open, total=False):
    elements: Annotated[list[Element], Field(min_length=1)]
    layout: Annotated[Layout, _unless(str, {})]
    features: Features


@with_config(_CLOSED)
class Document(TypedDict, total=False):
    id: Required[Annotated[Name, AfterValidator(_fits_a_url)]]
    meta: Meta
    card_data: CardData
    requires: list[Name]
    source_defs: list[Source]
    compute: list[Step]
    series: list[Series]
    provides: list[Output]
    view: View
    # In a class body, Python would rename a field that starts with two underscores.
    private: Annotated[Object, Field(alias="__private")]
    when_is_task_completed: str


DOCUMENT = TypeAdapter(Document)
