"""A pane's live numbers. Each keeps its width as it changes, so nothing beside it moves."""

from rich.segment import Segment

from ...providers.wording import size
from ...race.display import duration, figure, figure_with_unit
from ...race.metrics import METRICS
from ...race.tokens import visible_stream
from ..ink import Line, width_of
from ..view import LaneView, View

_BARS = "▁▂▃▄▅▆"
COUNT_FITS_FROM = 28


def _shown(view: View, lane: LaneView, field: str) -> str:
    """With no text to go with, a finished run's figures are its medians."""
    metric = METRICS[field]
    if lane.overall and view.choices.numbers_only:
        return figure(lane.overall.value(metric), metric.unit, lane.overall.is_estimated(metric))
    return figure(metric.of(lane.trace), metric.unit, metric.is_estimated(lane.trace))


def token_count(view: View, lane: LaneView) -> Line:
    return [
        Segment(f"{_shown(view, lane, 'output_tokens'):>5}", view.ink.strong),
        Segment(" tok", view.ink.faint),
    ]


def numbers(view: View, lane: LaneView, width: int) -> Line:
    ink, trace = view.ink, lane.trace
    first = Segment(f"{_shown(view, lane, 'ttft_ms'):>6}", ink.strong)
    if trace.status is None and trace.phase == "waiting" and trace.sent_at is not None:
        first = Segment(f"{duration(max(view.at - trace.sent_at, 0) * 1000):>6}", ink.faint)
    speed = Segment(f"{_shown(view, lane, 'tokens_per_s'):>5}", ink.strong)
    if width < COUNT_FITS_FROM:
        return ink.spread([first], [speed, Segment(" tok/s" if width >= 18 else " t/s", ink.faint)], width)
    label = " first token" if width >= 48 else " first" if width >= 35 else ""
    groups = [
        [first, Segment(label, ink.faint)],
        [speed, Segment(" tok/s", ink.faint)],
        token_count(view, lane),
    ]
    gap = ink.space(min((width - sum(map(width_of, groups))) // 2, 4))
    return [*groups[0], gap, *groups[1], gap, *groups[2]]


def machine_facts(view: View, lane: LaneView, width: int) -> Line:
    """What a local lane says of itself, as much of it as fits."""
    facts = {name: value for name, value in lane.trace.facts.items() if isinstance(value, int | float)}
    words = {
        "load_s": lambda seconds: f"load {duration(seconds * 1000)}",
        "prefill_tokens_per_s": lambda speed: f"prefill {figure_with_unit(speed, 'tok/s')}",
        "gpu_memory_mb": lambda megabytes: f"GPU {size(megabytes * 1e6)}",
        "gpu_utilization_percent": lambda percent: f"{percent:.0f}% busy",
        "memory_mb": lambda megabytes: size(megabytes * 1e6),
    }
    parts = [describe(facts[name]) for name, describe in words.items() if name in facts and not view.blind]
    while len(" · ".join(parts)) > width:
        del parts[0]
    return [Segment(" · ".join(parts), view.ink.faint)] if parts else []


def sparkline(view: View, lane: LaneView, cells: int) -> Line:
    """Speed from the first chunk until now, against the lane's own peak."""
    stream = visible_stream(lane.trace)
    if len(stream.chunks) < 3 or cells < 4:
        return []
    start = stream.chunks.at[0]
    span = (stream.chunks.at[-1] if lane.trace.status else view.at) - start
    cells = min(cells, max(int(span / 0.08), 1))
    totals = [stream.tokens_by(start + span * cell / cells) for cell in range(cells + 1)]
    gains = [totals[cell + 1] - totals[cell] for cell in range(cells)]
    peak = max(gains) or 1
    return [
        Segment(
            "".join(_BARS[round(gain / peak * (len(_BARS) - 1))] for gain in gains),
            view.ink.soft(lane.colour, 0.62),
        )
    ]
