"""A lane's round as a list of keyframes, precomputed so that the page's script calculates no metrics."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...common.text import figure, printable
from ...providers.events import Content, Reasoning, Text, ToolCall
from ...race.metrics.definitions import METRICS
from ...race.metrics.trace import Trace, as_streamed
from ...race.records import Picked, Record, ToolsAnswered
from ...race.results.questions import briefly
from ...race.results.status_text import activity

PANE_METRICS = [METRICS[field] for field in ("ttft_ms", "tokens_per_s", "total_ms")]


class Keyframe(NamedTuple):
    at: float
    """Seconds on the lane's own clock."""
    status: str
    figures: list[str]
    reasoning: str
    answer: str
    """`reasoning` and `answer` hold only the text that arrived since the previous keyframe."""


def duration_of(trace: Trace) -> float:
    return max((trace.finished_at or 0) - trace.began_at, 0)


def by_round_and_lane(records: Iterable[Record]) -> dict[tuple[int, int], list[Record]]:
    groups: defaultdict[tuple[int, int], list[Record]] = defaultdict(list)
    for record in records:
        if record.lane is not None and type(record.event) is not Picked:
            groups[record.round, record.lane].append(record)
    return groups


def _keyframe(trace: Trace, at: float, arrived: list[Content | ToolsAnswered]) -> Keyframe:
    reasoning, answer = [], []
    for content in arrived:
        if isinstance(content, Reasoning):
            reasoning.append(content.text)
        elif isinstance(content, Text):
            answer.append(content.text)
        elif isinstance(content, ToolCall):
            answer.append(as_streamed(content))
        elif isinstance(content, ToolsAnswered):
            answer += [*(f"\n← {briefly(each)}" for each in content.results), "\n"]
    return Keyframe(
        round(at, 4),
        activity(trace, 0) if trace.status or trace.phase == "tools" else trace.phase,
        [figure(metric.of(trace), metric.unit, metric.is_estimated(trace)) for metric in PANE_METRICS],
        printable("".join(reasoning)),
        printable("".join(answer)),
    )


def _shown(final: Trace) -> list[Content | ToolsAnswered]:
    """All that arrived, in order. The final trace knows which text turned out to be reasoning."""
    return [each for step in (*final.steps, final) for each in (*step.contents, step.tools_answered) if each]


def keyframes(records: list[Record], final: Trace, step_s: float, with_text: bool) -> list[Keyframe]:
    """A keyframe for the last event in each interval of `step_s`, and a last one with only the result."""
    began, length = final.began_at, duration_of(final)
    frames, trace, since = [_keyframe(Trace(), -1, [])._replace(status="ready")], Trace(), 0
    contents = _shown(final) if with_text else []
    times = [record.at - began for record in records]
    for record, at, following in zip(records, times, [*times[1:], length], strict=False):
        trace.apply(record.at, record.event)
        if 0 <= at < length and (at // step_s != following // step_s):
            until = len(trace.contents) + sum(len(s.contents) + bool(s.tools_answered) for s in trace.steps)
            frames.append(_keyframe(trace, at, contents[since:until]))
            since = until
    return [*frames, _keyframe(final, length, [])]
