"""A speech pane's numbers: the silence before the reply, what it was spent on, and the stalls after it."""

from collections.abc import Container
from itertools import chain

from rich.segment import Segment

from ...race.activity import stalled_for
from ...race.display import DASH, counted, duration, figure
from ...race.metrics import first_audible_ms, real_time_factor
from ..ink import Line, width_of
from ..view import LaneView, View

_STRENGTHS = {"hear": 0.4, "write": 0.7, "speak": 1.0}
_SHORTEST_BAR = 8


def speech_numbers(view: View, lane: LaneView, width: int) -> Line:
    ink, trace, speech = view.ink, lane.trace, lane.trace.speech
    ms = first_audible_ms(trace)
    silence = Segment(f"{figure(ms, 'ms'):>6}", ink.strong)
    if ms is None and trace.status is None and trace.sent_at is not None:
        silence = Segment(f"{duration(max(view.at - trace.sent_at, 0) * 1000):>6}", ink.faint)
    if speech and stalled_for(trace, view.at):
        stalls = Segment("stalling", ink.warning)
    elif speech.stalls:
        lost = f" · {duration(speech.stalled_s * 1000)}" if width >= 36 else ""
        stalls = Segment(counted(len(speech.stalls), "stall") + lost, ink.warning)
    else:
        stalls = Segment("no stalls" if speech else f"{DASH} stalls", ink.muted if speech else ink.faint)
    left = [
        silence,
        Segment(" to first sound" if width >= 44 else " silence" if width >= 24 else "", ink.faint),
    ]
    if width >= 56 and trace.status and (factor := real_time_factor(trace)):
        left += [Segment(f"   {figure(factor, '×')}", ink.strong), Segment(" RTF", ink.faint)]
    return ink.spread(left, [stalls], width)


def stage_shares(view: View, lane: LaneView, width: int) -> Line:
    """A pipeline's steps, each in the shade that it has in the bar. In a narrow pane, the longest."""
    ink, stages = view.ink, lane.trace.stages
    if not stages:
        return []
    shades = {name: ink.soft(lane.colour, strength) for name, strength in _STRENGTHS.items()}
    total = sum(stages.values()) or 1

    def key(swatch: str, as_share: bool, left_out: Container[str] = ()) -> Line:
        return [
            part
            for name, ms in stages.items()
            if name not in left_out
            for part in (
                Segment(swatch, shades.get(name, ink.line)),
                Segment(f"{name} ", ink.faint),
                Segment(f"{ms / total:.0%}  " if as_share else f"{duration(ms)}  ", ink.muted),
            )
        ]

    if (cells := width - width_of(key("■ ", False))) >= _SHORTEST_BAR and "speak" in stages:
        bar, drawn, spent = [], 0, 0.0
        for name, ms in stages.items():
            spent += ms
            bar.append(Segment("━" * (round(spent / total * cells) - drawn), shades.get(name, ink.line)))
            drawn = round(spent / total * cells)
        return key("■ ", False) + bar
    by_size = sorted(stages, key=stages.__getitem__)
    fewer = (key("", True, by_size[:count]) for count in range(len(stages)))
    choices = chain([key("■ ", False), key("", False)], fewer)
    return next((line for line in choices if width_of(line) - 2 <= width), [])
