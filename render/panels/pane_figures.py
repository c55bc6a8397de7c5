"""A pane's live numbers, for text and for speech. Each has a fixed width, so its neighbours never move."""

from collections.abc import Container
from itertools import chain

from rich.segment import Segment

from ...common.text import DASH, counted, duration, figure, figure_with_unit, size
from ...race.metrics.definitions import METRICS, first_audible_ms, real_time_factor
from ...race.metrics.token_counts import visible_stream
from ...race.results.status_text import stalled_for
from ..lines import Line, width_of
from ..view import LaneView, View

_BARS = "▁▂▃▄▅▆"
MIN_WIDTH_FOR_COUNT = 28


def _formatted(view: View, lane: LaneView, field: str) -> str:
    """A metric as text. In numbers-only mode, a finished run of several rounds shows its median."""
    metric = METRICS[field]
    if lane.overall and view.options.numbers_only:
        return lane.overall.shown(metric)
    return figure(metric.of(lane.trace), metric.unit, metric.is_estimated(lane.trace))


def token_count(view: View, lane: LaneView) -> Line:
    count = _formatted(view, lane, "output_tokens")
    return [Segment(f"{count:>5}", view.styles.strong), Segment(" tok", view.styles.faint)]


def numbers(view: View, lane: LaneView, width: int) -> Line:
    styles, trace = view.styles, lane.trace
    first = Segment(f"{_formatted(view, lane, 'ttft_ms'):>6}", styles.strong)
    if trace.status is None and trace.phase == "waiting" and trace.sent_at is not None:
        first = Segment(f"{duration(max(view.at - trace.sent_at, 0) * 1000):>6}", styles.faint)
    speed = Segment(f"{_formatted(view, lane, 'tokens_per_s'):>5}", styles.strong)
    if width < MIN_WIDTH_FOR_COUNT:
        unit = " tok/s" if width >= 18 else " t/s"
        return styles.spread([first], [speed, Segment(unit, styles.faint)], width)
    label = " first token" if width >= 48 else " first" if width >= 35 else ""
    left, middle = [first, Segment(label, styles.faint)], [speed, Segment(" tok/s", styles.faint)]
    right = token_count(view, lane)
    gap = styles.space(min((width - width_of(left + middle + right)) // 2, 4))
    return [*left, gap, *middle, gap, *right]


def machine_facts(view: View, lane: LaneView, width: int) -> Line:
    """A local lane's load time, prefill speed and resource use, as many of them as fit."""
    facts = {name: value for name, value in lane.trace.facts.items() if isinstance(value, int | float)}
    formats = {
        "load_s": lambda seconds: f"load {duration(seconds * 1000)}",
        "prefill_tokens_per_s": lambda speed: f"prefill {figure_with_unit(speed, 'tok/s')}",
        "gpu_memory_mb": lambda megabytes: f"GPU {size(megabytes * 1e6)}",
        "gpu_utilization_percent": lambda percent: f"{percent:.0f}% busy",
        "memory_mb": lambda megabytes: size(megabytes * 1e6),
    }
    parts = [describe(facts[name]) for name, describe in formats.items() if name in facts]
    while len(" · ".join(parts)) > width:
        del parts[0]
    return [Segment(" · ".join(parts), view.styles.faint)] if parts else []


def sparkline(view: View, lane: LaneView, cells: int) -> Line:
    """A sparkline of speed since the first chunk, scaled to the lane's own peak."""
    stream = visible_stream(lane.trace)
    if len(stream.chunks) < 3 or cells < 4:
        return []
    start = stream.chunks.at[0]
    span = (stream.chunks.at[-1] if lane.trace.status else view.at) - start
    cells = min(cells, max(int(span / 0.08), 1))
    totals = [stream.tokens_by(start + span * cell / cells) for cell in range(cells + 1)]
    gains = [totals[cell + 1] - totals[cell] for cell in range(cells)]
    peak = max(gains) or 1
    bars = "".join(_BARS[round(gain / peak * (len(_BARS) - 1))] for gain in gains)
    return [Segment(bars, view.styles.soft(lane.colour, 0.62))]


_STRENGTHS = {"hear": 0.4, "write": 0.7, "speak": 1.0}
_SHORTEST_BAR = 8


def speech_numbers(view: View, lane: LaneView, width: int) -> Line:
    styles, trace, speech = view.styles, lane.trace, lane.trace.speech
    ms = first_audible_ms(trace)
    silence = Segment(f"{figure(ms, 'ms'):>6}", styles.strong)
    if ms is None and trace.status is None and trace.sent_at is not None:
        silence = Segment(f"{duration(max(view.at - trace.sent_at, 0) * 1000):>6}", styles.faint)
    if speech and stalled_for(trace, view.at):
        stalls = Segment("stalling", styles.warning)
    elif speech.stalls:
        lost = f" · {duration(speech.stalled_s * 1000)}" if width >= 36 else ""
        stalls = Segment(counted(len(speech.stalls), "stall") + lost, styles.warning)
    else:
        stalls = Segment("no stalls", styles.muted) if speech else Segment(f"{DASH} stalls", styles.faint)
    label = " to first sound" if width >= 44 else " silence" if width >= 24 else ""
    left = [silence, Segment(label, styles.faint)]
    if width >= 56 and trace.status and (factor := real_time_factor(trace)):
        left += [Segment(f"   {figure(factor, '×')}", styles.strong), Segment(" RTF", styles.faint)]
    return styles.spread(left, [stalls], width)


def stage_shares(view: View, lane: LaneView, width: int) -> Line:
    """The time in each stage of a voice pipeline, with a bar. A narrow pane shows only the longest."""
    styles, stages = view.styles, lane.trace.stages
    if not stages:
        return []
    shades = {name: styles.soft(lane.colour, strength) for name, strength in _STRENGTHS.items()}
    total = sum(stages.values()) or 1

    def legend(swatch: str, as_share: bool, left_out: Container[str] = ()) -> Line:
        return [
            part
            for name, ms in stages.items()
            if name not in left_out
            for part in (
                Segment(swatch, shades.get(name, styles.line)),
                Segment(f"{name} ", styles.faint),
                Segment(f"{ms / total:.0%}  " if as_share else f"{duration(ms)}  ", styles.muted),
            )
        ]

    if (cells := width - width_of(legend("■ ", False))) >= _SHORTEST_BAR and "speak" in stages:
        bar, drawn, spent = [], 0, 0.0
        for name, ms in stages.items():
            spent += ms
            bar.append(Segment("━" * (round(spent / total * cells) - drawn), shades.get(name, styles.line)))
            drawn = round(spent / total * cells)
        return legend("■ ", False) + bar
    by_size = sorted(stages, key=stages.__getitem__)
    fewer = (legend("", True, by_size[:count]) for count in range(len(stages)))
    options = chain([legend("■ ", False), legend("", False)], fewer)
    return next((line for line in options if width_of(line) - 2 <= width), [])
