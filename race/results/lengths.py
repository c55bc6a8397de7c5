"""How each lane slows as the prompt grows, and where the lead changes hands."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from ...common.text import figure_with_unit, listed, ordinal
from ..metrics.definitions import METRICS
from ..metrics.metric import Metric
from ..metrics.sample import Sample
from ..plan.workload import length_label
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun, Round
from .lead import PRACTICAL_LEAD
from .standings import counted_rounds, rank

CURVES = tuple(METRICS[field] for field in ("ttft_ms", "prefill_tokens_per_s", "tokens_per_s"))


class Point(NamedTuple):
    """One lane at one length."""

    lane: int
    length: int
    input_tokens: float | None
    """The median of what the lane itself counted."""
    sample: Callable[[Metric], Sample]
    outcome: str = ""
    """In a race, its place at this length, or why it has none."""

    def median(self, metric: Metric) -> float | None:
        return self.sample(metric).median

    def as_data(self, names: Sequence[str]) -> dict[str, Any]:
        medians = {metric.field: (value := self.median(metric)) and round(value, 3) for metric in CURVES}
        return {"lane": names[self.lane], "length": self.length, "input_tokens": self.input_tokens, **medians}


def rounds_by_length(run: RaceRun) -> dict[int, list[Round]]:
    """Empty unless the race is a sweep."""
    rounds = counted_rounds(run) if run.header.workload.lengths and run.timed_rounds else []
    found = {
        length: [each for each in rounds if each.length == length] for length in run.header.workload.lengths
    }
    return {length: each for length, each in found.items() if each}


def _median_count(counts: Sequence[float]) -> int | None:
    return round(statistics.median(counts)) if counts else None


def points_of(run: RaceRun | LoadRun) -> list[Point]:
    """By lane and then length. A load test gives each length's lightest step."""
    lanes = range(len(run.names))
    if isinstance(run, LoadRun):
        steps = (each for lane in lanes for each in run.lane_steps(lane) if each.step.length)
        lightest = (next(group) for _, group in groupby(steps, lambda each: (each.lane, each.step.length)))
        return [
            Point(each.lane, each.step.length or 0, _median_count(each.stats.input_counts), each.stats.sample)
            for each in lightest
        ]
    metric, require = METRICS[run.header.metric], run.header.workload.require
    points = [
        Point(
            each.lane,
            length,
            _median_count([count for trace in each.traces if (count := trace.usage.input_tokens)]),
            each.sample,
            # A generated prompt asks for a reply that runs to the token cap, so that is no flaw.
            ordinal(each.place) if each.place and not each.failures else each.outcome,
        )
        for length, rounds in rounds_by_length(run).items()
        for each in rank(rounds, metric, require)
    ]
    return sorted(points, key=lambda point: (point.lane, point.length))


def lead_by_length(winners: Mapping[int, int | None], what: str, names: Sequence[str]) -> str:
    """`winners` has each length's clear winner, if any, from the shortest length up."""
    won = [(length, lane) for length, lane in winners.items() if lane is not None]
    if not won:
        return f"No lane has a clear lead on {what} at any length."
    spans = [
        (lane, [length for length, _ in group]) for lane, group in groupby(won, key=lambda each: each[1])
    ]
    if len(spans) == 1 and len(won) == len(winners):
        every = "every length: " if len(won) > 1 else ""
        return f"{names[spans[0][0]]} leads on {what} at {every}{_tokens(spans[0][1])}."
    undecided = [length for length, lane in winners.items() if lane is None]
    rest = f" No lane has a clear lead at {_tokens(undecided)}." if undecided else ""
    if len(spans) == 1:
        return f"{names[spans[0][0]]} leads on {what} at {_tokens(spans[0][1])}.{rest}"
    changes = [f"between {_tokens([a[-1], b[0]])}" for (_, a), (_, b) in pairwise(spans)]
    leads = [f"{names[lane]} leads at {_labels(lengths)}" for lane, lengths in spans]
    return f"The lead on {what} changes hands {', and '.join(changes)}: {', and '.join(leads)}.{rest}"


def _labels(lengths: Sequence[int]) -> str:
    return listed(list(map(length_label, lengths)), most=len(lengths))


def _tokens(lengths: Sequence[int]) -> str:
    return f"{_labels(lengths)} tokens"


def winner_at_every_length(winners: Mapping[int, int | None]) -> int | None:
    return lanes.pop() if len(lanes := set(winners.values())) == 1 else None


def slowing(names: Sequence[str], points: Sequence[Point]) -> list[str]:
    """A sentence for each lane."""
    return [
        _slowing_of(name, [each for each in points if each.lane == lane]) for lane, name in enumerate(names)
    ]


def _slowing_of(name: str, points: Sequence[Point]) -> str:
    """One lane, from the shortest length that it answered to the longest."""
    first_token, _, speed = CURVES
    answered = [point for point in points if point.median(first_token) is not None]
    missing = [point.length for point in points if point not in answered]
    if not answered:
        return f"{name} has no result at any length."
    ends = answered[:1] + answered[1:][-1:]

    def change(metric: Metric) -> str:
        before, after = (point.median(metric) or 0 for point in (ends[0], ends[-1]))
        shown = [figure_with_unit(value, metric.unit) for value in (before, after)]
        if shown[0] == shown[1] or max(before, after) < min(before, after) * PRACTICAL_LEAD:
            return f"{'is' if len(ends) == 1 else 'stays near'} {shown[0]}"
        return f"{'rises' if after > before else 'falls'} from {shown[0]} to {shown[1]}"

    span = " to ".join(length_label(point.length) for point in ends)
    words = (
        f"{'From' if len(ends) > 1 else 'At'} {span} tokens, the first token of {name} {change(first_token)}"
    )
    if all(point.median(speed) for point in ends):
        words += f", and its speed {change(speed)}"
    return f"{words}." + (f" It has no result at {_labels(missing)}." if missing else "")
