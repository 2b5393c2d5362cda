"""Where a card stands on a grid of twelve columns.

A `canvas` rectangle gives an order and a size, not a position: cards grow with their data, and would overlap.
"""

from typing import Any, NamedTuple

from loreboard.model.values import Json, read_path

_FOOTPRINTS = {"compact": 3, "standard": 4, "wide": 8, "large": 12}
_PROMINENCES = {"glance": 3, "feature": 6, "spotlight": 12}
_WIDE_KINDS = ("table", "editable-table", "chart", "ref")
# Canvas pixels in a column, and in a step of height. Cards within a step of each other's `y` count as one row.
_COLUMN, _STEP, _MAX_STEPS = 100, 100, 8
_UNPLACED = float("inf")


class Placing(NamedTuple):
    order: tuple[float, ...]
    columns: int
    # Its least height, in hundreds of pixels.
    height: int


def placing(document: Json, place: int) -> Placing:
    """For a valid card. `place` is its turn among those that the layout does not tell apart."""

    def given(path: str, default: float) -> float:
        found = read_path(document, f"view.layout.{path}")
        return found if isinstance(found, int | float) else default

    row = _UNPLACED if (y := given("canvas.y", _UNPLACED)) == _UNPLACED else y // _STEP
    order = (given("board.order", _UNPLACED), row, given("canvas.x", _UNPLACED), place)
    width = given("canvas.w", 0)
    columns = given("board.col", 0) or (max(round(width / _COLUMN), 2) if width > 0 else _natural_width(document))
    return Placing(order, min(int(columns), 12), min(max(int(given("canvas.h", 0) // _STEP), 0), _MAX_STEPS))


def _natural_width(document: Json) -> int:
    footprint, prominence = (read_path(document, f"meta.presentation.{key}") for key in ("footprint", "prominence"))
    elements: list[Any] = document.get("view", {}).get("elements", [])
    is_wide = any(element["kind"] in _WIDE_KINDS for element in elements)
    return _FOOTPRINTS.get(footprint) or _PROMINENCES.get(prominence) or (6 if is_wide else 4)
