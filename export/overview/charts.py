"""Bars and plots as SVG, for both the page and the card.

Horizontal positions are percentages and all else is in pixels, so a chart fills any width and its text keeps
its size. Colours come from the classes in charts.css.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from ...render.charts.axes import round_step
from ...render.palette import DARK, Palette, lane_letter
from ..image.typefaces import width_of
from .scoreboard import Measure

TEXT_SIZE = 12
_LABEL_HEIGHT = 20
_NARROWEST = 200
_ROOM_FOR_NAMES = 440
"""The plot's width from which page.css shows the labels that hold names."""
_LONGEST_NAME = 170
_OVERHANG = 34
"""The margin to the right of a plot, which labels may use."""


def colours_of(palette: Palette) -> dict[str, str]:
    roles = {f.name: value for f in fields(palette) if isinstance(value := getattr(palette, f.name), str)}
    return roles | {f"lane-{index}": colour for index, colour in enumerate(palette.lanes)}


def styles() -> str:
    inks = (f".ink-{index}{{color:var(--lane-{index})}}" for index in range(len(DARK.lanes)))
    return Path(__file__).with_name("charts.css").read_text("utf-8") + "".join(inks)


def filled_in(css: str, palette: Palette) -> str:
    """The CSS with colours in place of its variables, for a renderer that has none."""
    return re.sub(r"var\(--([\w-]+)\)", lambda found: colours_of(palette)[found[1]], css)


def ink(lane: int) -> str:
    """The class that sets `currentColor` to the lane's colour."""
    return f"ink-{lane % len(DARK.lanes)}"


def tag(name: str, content: str | Iterable[str] = "", **attributes: str | float) -> Markup:
    """An element. Its attributes, and any content that is not already `Markup`, are escaped."""
    pairs = (
        Markup(' {}="{}"').format(
            key.rstrip("_").replace("_", "-"), f"{value:.5g}" if isinstance(value, float) else value
        )
        for key, value in attributes.items()
    )
    inner = Markup().join([content] if isinstance(content, str) else content)
    return Markup("<{0}{1}>{2}</{0}>").format(name, Markup().join(pairs), inner)


def shortened(text: str, room: float, size: float, bold: bool = False) -> str:
    """Drops the middle of a text that is too wide, since names tend to differ at their ends."""
    if width_of(text, size, bold) <= room:
        return text
    cuts = (
        f"{text[: kept // 2]}…{text[-(kept - kept // 2) :]}" for kept in range(min(len(text), 400), 1, -1)
    )
    return next((cut for cut in cuts if width_of(cut, size, bold) <= room), "…")


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def badge(lane: int, size: float = _LABEL_HEIGHT) -> Markup:
    """The lane's letter in its colour, centred on the origin."""
    letter = lane_letter(lane)
    return tag(
        "rect", x=-size / 2, y=-size / 2, width=size, height=size, rx=size * 0.3, class_="solid"
    ) + tag(
        "text", letter, y=size * 0.22, font_size=size * (0.6 if len(letter) == 1 else 0.5), class_="on-solid"
    )


def bar(measure: Measure, top: float, height: float, faded: bool = False) -> Markup:
    """A bar on its track, to put in an svg element of that height. A line through it is the 95% interval."""

    def share(value: float) -> float:
        return value / top if top else 0

    radius = min(height / 2, 6)
    parts = [tag("rect", width="100%", height=height, rx=radius, class_="track")]
    if measure.value:
        width = _percent(max(share(measure.value), 0.006))
        parts.append(
            tag("rect", width=width, height=height, rx=radius, class_="solid faded" if faded else "solid")
        )
    if measure.interval and measure.interval[0] < measure.interval[1]:
        low, high = (_percent(min(max(share(end), 0.004), 0.996)) for end in measure.interval)
        middle, reach = height / 2, min(height * 0.3, 5)
        parts.append(tag("line", x1=low, x2=high, y1=middle, y2=middle, class_="whisker"))
        parts += [
            tag("line", x1=end, x2=end, y1=middle - reach, y2=middle + reach, class_="whisker")
            for end in (low, high)
        ]
    return Markup().join(parts)


class Axis(NamedTuple):
    title: str
    ticks: list[tuple[float, str]]
    share: Callable[[float], float]
    """Where a value lies along it, from 0 to 1."""


def from_zero(title: str, values: Iterable[float], label: Callable[[float], str], most: int = 4) -> Axis:
    largest = max(values, default=0) or 1
    step = round_step(largest, most, (1, 2, 2.5, 5, 10))
    count = math.ceil(largest / step - 1e-9)
    ticks = [(step * index, label(step * index) if index else "0") for index in range(count + 1)]
    return Axis(title, ticks, lambda value: value / (step * count))


def of_shares(values: Iterable[float]) -> Axis:
    """Up to 100%, from just under the lowest, so that close shares can be told apart."""
    lowest = round(min(values) * 100, 6)
    step = next((step for step in (2, 5, 10, 15, 20) if 100 - 4 * step < lowest), 25)
    start = 100 - 4 * step
    ticks = [(percent / 100, f"{percent}%") for percent in range(start, 101, step)]
    return Axis("", ticks, lambda share: (share * 100 - start) / (100 - start))


def of_levels(title: str, levels: Iterable[float], label: Callable[[float], str]) -> Axis:
    """Ticks at the levels that were tried, on a logarithmic scale, since they tend to double."""
    tried = sorted(set(levels)) or [1]
    span = math.log(tried[-1] / tried[0])

    def share(value: float) -> float:
        return math.log(value / tried[0]) / span if span else 0.5

    return Axis(title, [(level, label(level)) for level in tried], share)


class Series(NamedTuple):
    lane: int
    points: Sequence[tuple[float, float]]
    hollow: bool = False
    """Something beats it."""
    ringed: tuple[float, float] | None = None
    earlier: bool = False
    """It is the first run of a comparison: dashed, and without a label."""


@dataclass(frozen=True)
class Plot:
    title: str
    note: str
    x: Axis
    y: Axis
    series: list[Series]
    frontier: Sequence[tuple[float, float]] = ()
    """Points to join with a dashed line."""
    limit: float | None = None
    """A level on the y axis, below which the plot is shaded."""
    dots: bool = True
    """Whether each point is marked. A line without dots may be long, but only a browser can draw it."""

    @property
    def left_margin(self) -> int:
        return round(max(width_of(label, TEXT_SIZE) for _, label in self.y.ticks)) + 16


class _Label(NamedTuple):
    left: float
    right: float
    y: float


def _free_height(wanted: float, others: list[float], height: float) -> float:
    """The nearest height at which a label is clear of those at the other heights."""
    pitch = _LABEL_HEIGHT + 2
    choices = [wanted, *(y + side * pitch for y in others for side in (-1, 1))]
    free = (y for y in choices if y <= height and all(abs(y - other) >= pitch - 0.01 for other in others))
    return min(free, key=lambda y: (y < -_LABEL_HEIGHT, abs(y - wanted)))


def _labels(plot: Plot, names: Sequence[str] | None, width: float, height: float) -> Iterable[Markup]:
    """A label at each series' last point. Labels that are apart at `width` are apart in any wider plot."""
    ends = [
        (each, plot.x.share(x), (1 - plot.y.share(y)) * height)
        for each in plot.series
        for x, y in each.points[-1:]
        if not each.earlier
    ]
    dots = [(share * width, y) for each, share, y in ends if len(each.points) == 1]
    taken: list[_Label] = []
    for series, share, y in ends:
        name = shortened(names[series.lane], _LONGEST_NAME, TEXT_SIZE, True) if names else ""
        x, reach = share * width, 32 + (width_of(name, TEXT_SIZE, True) + 8 if name else 0)
        choices: dict[int, _Label] = {}
        for side, left, right in ((1, x, x + reach), (-1, x - reach, x)):
            if right <= width + _OVERHANG and left >= 0 and (side > 0 or len(series.points) == 1):
                others = [each.y for each in taken if each.left < right and left < each.right]
                others += [at for dot, at in dots if 3 < (dot - x) * side < reach + 6]
                choices[side] = _Label(left, right, _free_height(y, others, height))
        side, placed = min(choices.items(), key=lambda choice: abs(choice[1].y - y))
        taken.append(placed)
        lift = placed.y - y
        parts = [tag("line", x2=side * 20, y2=lift, class_="leader")] if abs(lift) > 1 else []
        parts.append(tag("g", badge(series.lane), transform=f"translate({side * 20} {lift:.1f})"))
        if name:
            anchor = "start" if side > 0 else "end"
            parts.append(tag("text", name, x=side * 36, y=lift + 4, text_anchor=anchor, class_="point-name"))
        yield tag("svg", parts, x=_percent(share), y=y, overflow="visible", class_=ink(series.lane))


def _grid(plot: Plot, width: float, height: float) -> Iterable[Markup]:
    for value, label in plot.y.ticks:
        y = (1 - plot.y.share(value)) * height
        yield tag("line", x2="100%", y1=y, y2=y, class_="rule" if value else "rule base")
        yield tag("text", label, x=-12, y=y + 4, text_anchor="end", class_="tick")
    free_from = -math.inf
    for value, label in plot.x.ticks:
        share, half = plot.x.share(value), width_of(label, TEXT_SIZE) / 2
        if share * width - half >= free_from:
            free_from = share * width + half + 6
            yield tag("text", label, x=_percent(share), y=height + 22, text_anchor="middle", class_="tick")
    yield tag("text", plot.x.title, x="50%", y=height + 42, text_anchor="middle", class_="tick")


def _marks(plot: Plot, series: Series, height: float) -> Iterable[Markup]:
    at = [(plot.x.share(x), (1 - plot.y.share(y)) * height) for x, y in series.points]
    if not plot.dots:
        points = " ".join(f"{100 * x:.2f},{y:.1f}" for x, y in at)
        line = tag("polyline", points=points, class_="curve")
        yield tag(
            "svg",
            line,
            viewBox=f"0 0 100 {height}",
            preserveAspectRatio="none",
            overflow="visible",
            class_="dense",
        )
        return
    for (x1, y1), (x2, y2) in pairwise(at):
        yield tag(
            "line",
            x1=_percent(x1),
            y1=y1,
            x2=_percent(x2),
            y2=y2,
            class_="curve dashed" if series.earlier else "curve",
        )
    for point, (x, y) in zip(series.points, at, strict=True):
        if point == series.ringed:
            yield tag("circle", cx=_percent(x), cy=y, r=8, class_="hollow")
        radius = 3.5 if len(at) > 1 else 6
        yield tag(
            "circle",
            cx=_percent(x),
            cy=y,
            r=radius,
            class_="hollow" if series.hollow or series.earlier else "solid",
        )


def drawn(plot: Plot, names: Sequence[str], height: float, width: float | None = None) -> Markup:
    """What goes in an svg element of this height. Labels stand outside it, in margins that the caller leaves.

    Without a `width` it is made for any, with two sets of labels of which the page's CSS shows one.
    """

    def place(x: float, y: float) -> tuple[str, float]:
        return _percent(plot.x.share(x)), (1 - plot.y.share(y)) * height

    parts = list(_grid(plot, width or _NARROWEST, height))
    if plot.limit:
        y = (1 - plot.y.share(plot.limit)) * height
        parts.append(tag("rect", y=y, width="100%", height=height - y, class_="beyond-limit"))
    for (x1, y1), (x2, y2) in pairwise(place(*point) for point in plot.frontier):
        parts.append(tag("line", x1=x1, y1=y1, x2=x2, y2=y2, class_="frontier"))
    parts += [tag("g", _marks(plot, each, height), class_=ink(each.lane)) for each in plot.series]
    # A name beside the end of a line would lie across the lines.
    named = names if all(len(each.points) == 1 for each in plot.series) else None
    if width or not named:
        parts.append(tag("g", _labels(plot, named, width or _NARROWEST, height)))
    else:
        parts.append(tag("g", _labels(plot, None, _NARROWEST, height), class_="if-narrow"))
        parts.append(tag("g", _labels(plot, named, _ROOM_FOR_NAMES, height), class_="if-wide"))
    return Markup().join(parts)
