"""Boxes and the links between them, drawn as SVG. A page that shows one links diagram.css and diagram.js."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import accumulate, pairwise
from unicodedata import east_asian_width

from markupsafe import Markup

from loreboard.server.web.diagram_layout import Layout, lay_out

_TONES = ("active", "positive", "warning", "danger", "queued")
_WIDTH, _HEIGHT, _ROW, _MARGIN = 184, 62, 78, 16
# A server cannot measure text, so it counts narrow letters.
_TITLE_LETTERS, _NOTE_LETTERS, _LABEL_LETTERS, _LABEL_LETTER_WIDTH = 23, 27, 20, 6


@dataclass(frozen=True)
class Box:
    id: str
    title: str
    note: str = ""
    # A path on this server.
    href: str = ""
    tone: str = ""
    is_focus: bool = False


@dataclass(frozen=True)
class Link:
    source: str
    target: str
    label: str = ""
    dashed: bool = False


def draw_diagram(boxes: Sequence[Box], links: Sequence[Link], *, label: str) -> Markup:
    """Draw boxes and links as SVG, from left to right except in cycles. Links that name no box are left out."""
    number = {box.id: index for index, box in enumerate(boxes)}
    joined: dict[tuple[int, int], list[Link]] = {}
    for link in links:
        if link.source in number and link.target in number:
            joined.setdefault((number[link.source], number[link.target]), []).append(link)
    layout = lay_out(len(boxes), list(joined), _ROW)
    labels = [", ".join(dict.fromkeys(link.label for link in same if link.label)) for same in joined.values()]
    gaps = [48] * (max(layout.column, default=0) + 1)
    for route, text in zip(layout.routes, labels, strict=True):
        column = layout.column[route[0]]
        gaps[column] = max(gaps[column], 48 + min(len(text), _LABEL_LETTERS) * _LABEL_LETTER_WIDTH)
    lefts = list(accumulate((_WIDTH + gap for gap in gaps), initial=_MARGIN))
    lines, words = [], []
    for (pair, same), route, text in zip(joined.items(), layout.routes, labels, strict=True):
        line, x, y = _line(layout, lefts, route, route[0] != pair[0], pair[::-1] in joined)
        kind = "link dashed" if all(link.dashed for link in same) else "link"
        lines.append(f'<g class="{kind}">{line}</g>')
        if text:
            shown = escape(_clipped(text, _LABEL_LETTERS))
            words.append(f'<text class="label" x="{x}" y="{y + 4}">{shown}<title>{escape(text)}</title></text>')
    drawn = [_box(box, lefts[layout.column[at]], _y(layout, at) - _HEIGHT // 2) for at, box in enumerate(boxes)]
    has_loop = any(source == target for source, target in joined)
    width, height = lefts[-1] - (0 if has_loop else gaps[-1] - _MARGIN), round(layout.height) + _MARGIN
    return Markup(
        f'<div class="diagram scroll" role="region" tabindex="0" aria-label="{escape(label)}">'
        f'<svg width="{width}" height="{height}" viewBox="0 0 {width} {height}">{"".join(lines + drawn + words)}</svg>'
        "</div>"
    )


def _y(layout: Layout, place: int) -> int:
    return round(layout.middle[place]) + _MARGIN // 2


def _line(layout: Layout, lefts: list[int], route: list[int], goes_left: bool, is_mutual: bool) -> tuple[str, int, int]:
    """Return a link's paths, and where its label goes."""
    # Of two links that join the same boxes, one runs above the other.
    shift = 14 if goes_left else -14 * is_mutual
    points = [(lefts[layout.column[place]], _y(layout, place) + shift) for place in route]
    x, y = points[0][0] + _WIDTH, points[0][1]
    if route[0] == route[-1]:
        loop = f'<path d="M{x} {y}c36 0 36 28 0 28"/><path class="tip" d="M{x} {y + 28}l8-4v8z"/>'
        return loop, (x + lefts[layout.column[route[0]] + 1]) // 2 + 12, y + 14
    curves = []
    for (left, start), (right, end) in pairwise(points):
        bend = (left + _WIDTH + right) // 2
        curves.append(f"H{left + _WIDTH}C{bend} {start} {bend} {end} {right - 8} {end}")
    tip = f"M{x} {y}l8-4v8z" if goes_left else "M{} {}l-8-4v8z".format(*points[-1])
    line = f'<path d="M{x} {y}{"".join(curves)}h6"/><path class="tip" d="{tip}"/>'
    return line, (x + points[1][0]) // 2 - 2, (y + points[1][1]) // 2


def _box(box: Box, x: int, y: int) -> str:
    rows = [("name", line) for line in _wrapped(box.title)]
    rows += [("note", _clipped(box.note, _NOTE_LETTERS))] if box.note else []
    first = _HEIGHT // 2 + 13 - 8 * len(rows)
    texts = (
        f'<text class="{kind}" x="14" y="{first + 16 * at}">{escape(text)}</text>'
        for at, (kind, text) in enumerate(rows)
    )
    classes = " ".join(["box", *[box.tone] * (box.tone in _TONES), *["focus"] * box.is_focus])
    tag, href = ("a", f' href="{escape(box.href)}"') if box.href.startswith("/") else ("g", "")
    return (
        f'<{tag} class="{classes}"{href} transform="translate({x} {y})">'
        f"<title>{escape(box.title + (f' ({box.note})' if box.note else ''))}</title>"
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" rx="8"/>{"".join(texts)}</{tag}>'
    )


def _fitting(text: str, letters: int) -> int:
    """Return how many of the text's characters fit."""
    widths = (
        1.9 if east_asian_width(one) in "WF" else 1.7 if one in "MWmw@" else 1.3 if one.isupper() else 0.96
        for one in text[:letters]
    )
    return len(text) if len(text) <= letters // 2 else sum(total <= letters for total in accumulate(widths))


def _clipped(text: str, letters: int) -> str:
    fits = _fitting(text, letters)
    return text if fits == len(text) else text[: fits - 1].rstrip() + "…"


def _wrapped(title: str) -> list[str]:
    fits = _fitting(title, _TITLE_LETTERS)
    if fits == len(title):
        return [title]
    cut = max(title.rfind(" ", 0, fits + 1), title.rfind("-", 0, fits)) + 1 or fits
    return [title[:cut], _clipped(title[cut:], _TITLE_LETTERS)]
