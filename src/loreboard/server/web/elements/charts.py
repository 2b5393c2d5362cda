"""The chart element: its geometry, in percent so that a chart fills any card.

Not pygal: it takes 12 ms a chart, scales its text with the picture, and writes inline style and script.
"""

import math
from typing import Any, NamedTuple

from markupsafe import Markup

from loreboard.cards.chart_data import MAX_SERIES, ChartData, chart_data, time_of
from loreboard.cards.elements import text_of
from loreboard.cards.numerals import is_number, number_of
from loreboard.model.values import read_path
from loreboard.server.web.elements import shown
from loreboard.server.web.elements.element import Element, figure_of

_MAX_LABELS, _MAX_DOTS = 8, 40
_UNITS = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


class Axis(NamedTuple):
    low: float
    high: float
    step: float

    def y(self, value: float) -> float:
        return round(100 - 100 * (min(max(value, self.low), self.high) - self.low) / (self.high - self.low), 2)

    def ticks(self) -> list[tuple[float, str]]:
        steps = range(math.ceil(self.low / self.step - 1e-6), math.floor(self.high / self.step + 1e-6) + 1)
        size, unit = next((one for one in _UNITS if self.step * 2 >= one[0]), (1, ""))
        return [(self.y(n * self.step), f"{n * self.step / size:,.10g}{unit}" if n else "0") for n in steps]


def chart(element: Element) -> Markup:
    data = chart_data(element)
    if not data.series:
        return element.draw("charts.unplottable", instead=shown.table(element)) if data.labels else element.nothing()
    picture = _pie(element, data) if data.kind in ("pie", "doughnut") else _plot(element, data)
    rows = zip(data.labels[: element.max_rows(4 * MAX_SERIES)], *data.series.values(), strict=False)
    title = text_of(_option(element, "plugins.title.text"))
    return element.draw("charts.figure", picture=picture, data=data, rows=list(rows), title=title)


def _option(element: Element, path: str) -> Any:
    """Read one of the `chartOptions`, which are named as in Chart.js."""
    return read_path(element.options, f"chartOptions.{path}")


def _pie(element: Element, data: ChartData) -> Markup:
    numbers = next(iter(data.series.values()))
    parts = [(text_of(label), one) for label, one in zip(data.labels, numbers, strict=True) if one and one > 0]
    left_out = sum(one is None or one < 0 for one in numbers)
    if len(parts) > MAX_SERIES:
        parts.sort(key=lambda part: -part[1])
        parts[MAX_SERIES - 1 :] = [("Other", sum(one for _, one in parts[MAX_SERIES - 1 :]))]
    total, start, slices = sum(one for _, one in parts), 0.0, []
    for label, one in parts:
        share = 100 * one / total
        slices.append((label, figure_of(one), start, share))
        start += share
    legend = _option(element, "plugins.legend.display") is not False
    return element.draw(
        "charts.round", kind=data.kind, slices=slices, total=figure_of(total), left_out=left_out, legend=legend
    )


def _plot(element: Element, data: ChartData) -> Markup:
    stacked = data.kind == "bar" and _option(element, "scales.y.stacked") is True
    spans = _spans(data, stacked)
    axis = _axis(element, [top for one in spans for _, _, top in one], from_zero=data.kind == "bar")
    places, labels, spread = _x_axis(data)
    marks = _bars(data, spans, axis, stacked) if data.kind == "bar" else _lines(data, places, axis)
    wanted = _option(element, "plugins.legend.display")
    return element.draw(
        "charts.plot",
        data=data,
        marks=marks,
        ticks=axis.ticks(),
        labels=labels,
        spread=spread,
        legend=wanted if isinstance(wanted, bool) else len(data.series) > 1,
        titles=[text_of(_option(element, f"scales.{name}.title.text")) for name in "xy"],
    )


def _spans(data: ChartData, stacked: bool) -> list[list[tuple[int, float, float]]]:
    """Return each series' (row, base, top). Stacks grow away from zero in both directions."""
    reached: dict[tuple[int, bool], float] = {}
    spans: list[list[tuple[int, float, float]]] = []
    for numbers in data.series.values():
        spans.append([])
        for row, number in enumerate(numbers):
            if number is not None:
                base = reached.get((row, number < 0), 0) if stacked else 0
                reached[row, number < 0] = base + number
                spans[-1].append((row, base, base + number))
    return spans


def _axis(element: Element, numbers: list[float], *, from_zero: bool) -> Axis:
    low, high = min(numbers), max(numbers)
    if from_zero or _option(element, "scales.y.beginAtZero") is True or high - low <= abs(high) * 1e-9:
        low, high = min(low, 0), max(high, 0)
    least, most = (number_of(_option(element, f"scales.y.{end}")) for end in ("min", "max"))
    low, high = low if least is None else least, high if most is None else most
    if high - low <= max(abs(high) * 1e-9, 1e-300):
        high, most = low + max(abs(low), 1), None
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(size * power for size in (1, 2, 5, 10, 20) if (high - low) / (size * power) <= 5)
    if all(number.is_integer() for number in numbers) and high - low >= 1:
        step = max(step, 1)
    low = math.floor(low / step) * step if least is None else low
    return Axis(low, math.ceil(high / step) * step if most is None else high, step)


def _x_axis(data: ChartData) -> tuple[list[float], list[str], bool]:
    """Return each row's place, the labels below, and whether those run from edge to edge or stand in equal bands."""
    count, times = len(data.labels), list(filter(None, map(time_of, data.labels)))
    times = times if len(times) == count else []
    names = [text_of(label) for label in data.labels]
    scale = [time.timestamp() for time in times] or [number_of(one) or 0 for one in data.labels if is_number(one)]
    if times:
        span = max(scale) - min(scale)
        dated = span >= 86400 or all(len(name) <= 10 for name in names)
        pattern = "%b %Y" if span > 400 * 86400 else "%d %b" if dated else "%H:%M UTC" if span > 300 else "%H:%M:%S UTC"
        names = [f"{time:{pattern}}".removeprefix("0" * (pattern == "%d %b")) for time in times]
    if data.kind == "line" and len(scale) == count and max(scale) > min(scale):
        first, width = min(scale), max(scale) - min(scale)
        places = [round(100 * (one - first) / width, 2) for one in scale]
        middle = [names[index] for index, place in enumerate(places) if abs(place - 50) < 4][:1]
        return places, [names[scale.index(first)], *middle, names[scale.index(max(scale))]], True
    places = [round(100 * (index + 0.5) / count, 2) for index in range(count)]
    if count > 2 * _MAX_LABELS or (count > _MAX_LABELS and max(map(len, names)) > 4):
        return places, [names[0], names[count // 2], names[-1]], True
    return places, names, False


def _bars(data: ChartData, spans: list[list[tuple[int, float, float]]], axis: Axis, stacked: bool) -> list[Any]:
    band, abreast = 100 / len(data.labels), 1 if stacked else len(spans)
    width = min(band * 0.72 / abreast, 14)
    return [
        [
            (row, (row + 0.5) * band + (place % abreast - abreast / 2) * width, width, axis.y(base), axis.y(top))
            for row, base, top in one
        ]
        for place, one in enumerate(spans)
    ]


def _lines(data: ChartData, places: list[float], axis: Axis) -> list[Any]:
    """Return each series' path, broken where a value is missing, and its dots. A point on its own always has one."""
    lines, order = [], sorted(range(len(places)), key=places.__getitem__)
    for numbers in data.series.values():
        path, dots = [], []
        around = [None, *(numbers[row] for row in order), None]
        for row, before, number, after in zip(order, around, around[1:], around[2:], strict=False):
            if number is not None:
                path.append(f"{'M' if before is None else 'L'}{places[row]} {axis.y(number)}")
                if len(numbers) <= _MAX_DOTS or (before is None and after is None):
                    dots.append((row, places[row], axis.y(number)))
        lines.append(("".join(path), dots))
    return lines
