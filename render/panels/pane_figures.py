"""A pane's live numbers, for text and for speech. Each has a fixed width, so its neighbours never move."""

from collections.abc import Container
from itertools import chain

from rich.segment import Segment

from ...common.text import DASH, counted, duration, figure, figure_with_unit, size
from ...race.metrics.definitions import METRICS, first_audible_ms, real_time_factor
from ...race.results.status_text import stalled_for, yield_in_words
from ..lines import Line, width_of
from ..view import LaneView, View

_ROOM_FOR_SPEED, _ROOM_FOR_COUNT = 30, 42


def _figure(view: View, lane: LaneView, field: str, cells: int, label: str) -> Line:
    shown = lane.standing.shown(METRICS[field])
    return [Segment(shown.rjust(cells), view.styles.strong), Segment(f" {label}", view.styles.muted)]


def numbers(view: View, lane: LaneView, width: int) -> Line:
    """The time to the first token, the speed and the count, as many of them as fit with their labels."""
    styles, trace, room = view.styles, lane.trace, view.smallest_pane[0] - 4
    first = _figure(view, lane, "ttft_ms", 6, "first token" if room >= 18 else "first tok")
    if lane.waited_ms is not None and trace.phase == "waiting" and not trace.steps:
        first[0] = Segment(f"{duration(lane.waited_ms):>6}", styles.faint)
    if room < _ROOM_FOR_SPEED:
        return first
    speed = _figure(
        view, lane, *(("step_count", 5, "steps") if view.is_task else ("tokens_per_s", 5, "tok/s"))
    )
    if room < _ROOM_FOR_COUNT:
        return styles.spread(first, speed, width)
    count = _figure(view, lane, "output_tokens", 5, "tokens" if room >= 45 else "tok")
    gap = styles.space(min((width - width_of(first + speed + count)) // 2, 4))
    return [*first, gap, *speed, gap, *count]


def spilled_numbers(view: View, lane: LaneView) -> list[Line]:
    """The figures that `numbers` had no room for."""
    room = view.smallest_pane[0] - 4
    speed = "tok/s" if room >= 20 else "t/s"
    second = ("step_count", "steps") if view.is_task else ("tokens_per_s", speed)
    rest = [(_ROOM_FOR_SPEED, *second), (_ROOM_FOR_COUNT, "output_tokens", "tokens")]
    known = [each for each in rest if lane.standing.cell.value(METRICS[each[1]]) is not None]
    return [_figure(view, lane, field, 0, label) for needed, field, label in known if room < needed]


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


_STRENGTHS = {"hear": 0.4, "write": 0.7, "speak": 1.0}
_SHORTEST_BAR = 8


def speech_numbers(view: View, lane: LaneView, width: int) -> Line:
    styles, trace, speech = view.styles, lane.trace, lane.trace.speech
    ms = first_audible_ms(trace)
    silence = Segment(f"{figure(ms, 'ms'):>6}", styles.strong)
    if ms is None and lane.waited_ms is not None:
        silence = Segment(f"{duration(lane.waited_ms):>6}", styles.faint)
    # Above the verdict on a whole run, the stalls are those of the whole run.
    is_summed_up = view.finished and not (view.options.round or view.options.vote)
    replies = view.results.standing_of(lane.index).cell.traces if is_summed_up else []
    if speech and stalled_for(trace, view.at):
        stalls = Segment("stalling", styles.warning)
    elif trace.yielding and width >= 36:
        is_right = trace.yielding.yielded != trace.is_backchannel or not trace.yielding.fair
        stalls = Segment(yield_in_words(trace), styles.strong if is_right else styles.warning)
    elif len(replies) > 1 and (count := sum(len(each.speech.stalls) for each in replies)):
        among = f" in {len(replies):,} replies" if width >= 36 else ""
        stalls = Segment(counted(count, "stall") + among, styles.warning)
    elif speech.stalls:
        lost = f" · {duration(speech.stalled_s * 1000)}" if width >= 36 else ""
        stalls = Segment(counted(len(speech.stalls), "stall") + lost, styles.warning)
    else:
        stalls = Segment("no stalls", styles.muted) if speech else Segment(f"{DASH} stalls", styles.faint)
    label = " to first sound" if width >= 44 else " silence"
    left = [silence, Segment(label, styles.muted)]
    if width >= max(56, len(stalls.text) + 36) and trace.status and (factor := real_time_factor(trace)):
        left += [Segment(f"   {figure(factor, '×')}", styles.strong), Segment(" RTF", styles.faint)]
    return styles.spread(left, [stalls], width) if width >= 24 else left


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
