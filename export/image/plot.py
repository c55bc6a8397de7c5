"""Draws a plot as SVG, for both the page and the card.

Horizontal positions are percentages and all else is in pixels, so a plot fills any width and its text keeps
its size.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup

from ...common.text import percent
from ...race.results.plot import Axis, Limit, Plot, Point, Series
from ...render.charts.axes import round_step
from .markup import BADGE_SIZE, badge, css_percent, ink, shortened, tag
from .typefaces import width_of

TEXT_SIZE = 12
_NARROWEST = 200
_ROOM_FOR_NAMES = 440
"""The plot's width from which page.css shows the labels that hold names."""
_LONGEST_NAME = 170
_OVERHANG = 34
"""The margin to the right of a plot, which labels may use."""
_TOUCHING = 2.5
"""Lines that are closer than this would hide each other."""
_DASH = 9
_Place = tuple[float, float]
"""A share of the plot's width, and pixels from its top."""


class Scale(NamedTuple):
    ticks: list[tuple[float, str]]
    share: Callable[[float], float]
    """Where a value lies along it, from 0 to 1."""


def _tick_label(value: float, unit: str) -> str:
    if unit in ("ms", "s"):
        ms = value * 1000 if unit == "s" else value
        return f"{ms:g} ms" if ms < 1000 else f"{ms / 1000:g} s"
    if unit in ("usd", "usd/1k"):
        return f"${value:.2f}" if round(value, 2) == round(value, 9) else f"${value:f}".rstrip("0")
    if unit == "share":
        return percent(value)
    return f"{value:g}" if value < 1000 else f"{value / 1000:,g}k"


def _from_zero(largest: float, unit: str, most: int = 4) -> Scale:
    step = round_step(largest, most, (1, 2, 2.5, 5, 10))
    count = math.ceil(largest / step - 1e-9)
    ticks = [(step * index, _tick_label(step * index, unit) if index else "0") for index in range(count + 1)]
    return Scale(ticks, lambda value: value / (step * count))


def ending_at(end: float, unit: str) -> Scale:
    """It ends just there, so that a replay's position is a share of it."""
    return Scale(
        [tick for tick in _from_zero(end, unit, most=5).ticks if tick[0] <= end], lambda at: at / end
    )


def _scale(axis: Axis, values: list[float]) -> Scale:
    if axis.levels:
        # It is logarithmic, since the levels that were tried tend to double.
        first, span = min(axis.levels), math.log(max(axis.levels) / min(axis.levels))
        return Scale(list(axis.levels.items()), lambda value: math.log(value / first) / span if span else 0.5)
    if axis.from_zero:
        return _from_zero(max([*values, axis.end or 0]) or 1, axis.unit)
    # Shares run up to 100%, from just under the lowest.
    step = next((step for step in (2, 5, 10, 15, 20) if 100 - 4 * step < round(min(values) * 100, 6)), 25)
    start = 100 - 4 * step
    ticks = [(each / 100, f"{each}%") for each in range(start, 101, step)]
    return Scale(ticks, lambda share: (share * 100 - start) / (100 - start))


def scales_of(plot: Plot) -> tuple[Scale, Scale]:
    points = [point for each in plot.series for point in each.points]
    across = ending_at(plot.x.end, plot.x.unit) if plot.x.end else _scale(plot.x, [x for x, _ in points])
    return across, _scale(plot.y, [*(y for _, y in points), *([plot.limit.level] if plot.limit else [])])


def left_margin(plot: Plot) -> int:
    return round(max(width_of(label, TEXT_SIZE) for _, label in scales_of(plot)[1].ticks)) + 16


class _Label(NamedTuple):
    left: float
    right: float
    y: float


def _free_height(wanted: float, others: list[float], height: float, direction: int) -> float:
    """The nearest height at which a label is clear of the others, in this direction if it is not 0."""
    pitch = BADGE_SIZE + 2
    choices = [wanted, *(y + side * pitch for y in others for side in (-1, 1))]
    free = (y for y in choices if y <= height and all(abs(y - other) >= pitch - 0.01 for other in others))
    return min(free, key=lambda y: (y < -BADGE_SIZE, (y - wanted) * direction < 0, abs(y - wanted)))


def _labels(
    lines: list[tuple[Series, list[_Place]]], names: Sequence[str] | None, width: float, height: float
) -> Iterable[Markup]:
    """A label at each series' last point. Labels that are apart at `width` are apart in any wider plot."""
    ends = [(each, *places[-1]) for each, places in lines if places and not each.earlier]
    dots = [(share * width, y) for each, share, y in ends if len(each.points) == 1]
    # The labels of lines keep their order, by making way towards the middle of the plot.
    direction = 0 if dots else 1 if sum(y - height / 2 for _, _, y in ends) < 0 else -1
    taken: list[_Label] = []
    for series, share, y in sorted(ends, key=lambda end: end[2] * direction):
        name = shortened(names[series.lane], _LONGEST_NAME, TEXT_SIZE, True) if names else ""
        x, reach = share * width, 32 + (width_of(name, TEXT_SIZE, True) + 8 if name else 0)
        choices: dict[int, _Label] = {}
        for side, left, right in ((1, x, x + reach), (-1, x - reach, x)):
            if right <= width + _OVERHANG and left >= 0 and (side > 0 or len(series.points) == 1):
                others = [each.y for each in taken if each.left < right and left < each.right]
                others += [at for dot, at in dots if 3 < (dot - x) * side < reach + 6]
                choices[side] = _Label(left, right, _free_height(y, others, height, direction))
        side, placed = min(choices.items(), key=lambda choice: abs(choice[1].y - y))
        taken.append(placed)
        lift = placed.y - y
        parts = [tag("line", x2=side * 20, y2=lift, class_="leader")] if abs(lift) > 1 else []
        parts.append(badge(series.lane, side * 20, lift))
        if name:
            anchor = "start" if side > 0 else "end"
            parts.append(tag("text", name, x=side * 36, y=lift + 4, text_anchor=anchor, class_="point-name"))
        yield tag("svg", parts, x=css_percent(share), y=y, overflow="visible", class_=ink(series.lane))


def _grid(x_scale: Scale, y_scale: Scale, width: float, height: float) -> Iterable[Markup]:
    for value, label in y_scale.ticks:
        y = (1 - y_scale.share(value)) * height
        yield tag("line", x2="100%", y1=y, y2=y, class_="rule" if value else "rule base")
        yield tag("text", label, x=-12, y=y + 4, text_anchor="end", class_="tick")
    free_from = -math.inf
    for value, label in x_scale.ticks:
        share, half = x_scale.share(value), width_of(label, TEXT_SIZE) / 2
        if share * width - half >= free_from:
            free_from = share * width + half + 6
            yield tag("text", label, x=css_percent(share), y=height + 22, text_anchor="middle", class_="tick")


def _limit(limit: Limit, y: float, height: float) -> Iterable[Markup]:
    top, bottom = (0, y) if limit.is_ceiling else (y, height)
    yield tag("rect", y=top, width="100%", height=bottom - top, class_="beyond-limit")
    yield tag("line", x2="100%", y1=y, y2=y, class_="limit")
    # Lines tend to begin within a limit, so its label stands beyond it.
    is_above = limit.is_ceiling or y > height - 20
    yield tag("text", limit.label, x=12, y=y - 6 if is_above else y + 15, class_="limit-name")


def _segment(start: _Place, end: _Place, **attributes: str | float) -> Markup:
    return tag("line", x1=css_percent(start[0]), y1=start[1], x2=css_percent(end[0]), y2=end[1], **attributes)


def _touch(ours: Sequence[_Place], theirs: Sequence[_Place]) -> bool:
    return all(x == x2 and abs(y - y2) < _TOUCHING for (x, y), (x2, y2) in zip(ours, theirs, strict=True))


def _segments(lines: list[tuple[Series, list[_Place]]]) -> Iterable[Markup]:
    """Where lines run together they take turns, dash by dash."""
    segments = [(series, ends) for series, places in lines for ends in pairwise(places)]
    for series, ends in segments:
        group = [each for each, theirs in segments if each.earlier == series.earlier and _touch(ends, theirs)]
        dash = _DASH // 2 if series.earlier else _DASH
        yield _segment(
            *ends,
            class_=f"curve {'dashed ' * series.earlier}{ink(series.lane)}",
            stroke_dasharray=f"{dash} {_DASH * len(group) - dash}",
            stroke_dashoffset=-_DASH * group.index(series),
        )


def _dots(series: Series, places: list[_Place]) -> Iterable[Markup]:
    style = "hollow" if series.hollow or series.earlier else "solid"
    for point, (x, y) in zip(series.points, places, strict=True):
        if point == series.ringed:
            yield tag("circle", cx=css_percent(x), cy=y, r=8, class_="ring")
        yield tag("circle", cx=css_percent(x), cy=y, r=3.5 if len(places) > 1 else 6, class_=style)


def _unbroken(places: list[_Place], height: float) -> Markup:
    """A polyline takes no percentages, so it is stretched to the plot's width."""
    line = tag("polyline", points=" ".join(f"{100 * x:.2f},{y:.1f}" for x, y in places), class_="curve")
    return tag("svg", line, viewBox=f"0 0 100 {height}", preserveAspectRatio="none", overflow="visible")


def drawn(plot: Plot, names: Sequence[str], height: float, width: float | None = None) -> Markup:
    """What goes in an svg element of this height. Labels stand outside it, in margins that the caller leaves.

    Without a `width` it is made for any, with two sets of labels of which the page's CSS shows one.
    """
    x_scale, y_scale = scales_of(plot)

    def placed(points: Iterable[Point]) -> list[_Place]:
        return [(x_scale.share(x), (1 - y_scale.share(y)) * height) for x, y in points]

    lines = [(each, placed(each.points)) for each in plot.series]
    parts = list(_grid(x_scale, y_scale, width or _NARROWEST, height))
    parts.append(tag("text", plot.x.title, x="50%", y=height + 42, text_anchor="middle", class_="tick"))
    if plot.limit:
        parts += _limit(plot.limit, (1 - y_scale.share(plot.limit.level)) * height, height)
    parts += [_segment(*ends, class_="frontier") for ends in pairwise(placed(plot.frontier))]
    parts += _segments(lines) if plot.dots else ()
    for each, places in lines:
        marks = _dots(each, places) if plot.dots else _unbroken(places, height)
        parts.append(tag("g", marks, class_=ink(each.lane)))
    # A name beside the end of a line would lie across the lines.
    named = names if all(len(each.points) == 1 for each in plot.series) else None
    if width or not named:
        parts.append(tag("g", _labels(lines, named, width or _NARROWEST, height)))
    else:
        parts.append(tag("g", _labels(lines, None, _NARROWEST, height), class_="if-narrow"))
        parts.append(tag("g", _labels(lines, named, _ROOM_FOR_NAMES, height), class_="if-wide"))
    return Markup().join(parts)
