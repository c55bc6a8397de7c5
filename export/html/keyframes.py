"""A lane's round as the replay plays it, precomputed so that the page's script calculates no metrics."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from ...common.text import figure, printable
from ...providers.events import Content, Reasoning, Text, ToolCall
from ...race.metrics.definitions import METRICS
from ...race.metrics.metric import Metric
from ...race.metrics.reply import as_streamed
from ...race.metrics.trace import Trace
from ...race.records import Picked, Record, ToolsAnswered
from ...race.results.questions import briefly
from ...race.results.status_text import activity
from ...race.runs.race_run import RaceRun


class Keyframe(NamedTuple):
    at: float
    """Seconds on the lane's own clock."""
    status: str
    figures: list[str]
    reasoning: str
    answer: str
    """`reasoning` and `answer` hold only the text that arrived since the previous keyframe."""


def pane_metrics(trace: Trace) -> list[Metric]:
    first, pace = ("first_audible_ms", "stalls") if trace.speaks else ("ttft_ms", "tokens_per_s")
    return [METRICS[field] for field in (first, "step_count" if trace.is_task else pace, "total_ms")]


def _sounds(trace: Trace) -> list[float]:
    return [at for step in trace.every_step if (at := step.speech.audible_at) is not None]


def duration_of(trace: Trace) -> float:
    """Audio can arrive faster than it plays, so a reply may be whole before it is first heard."""
    return max(trace.finished_at or 0, trace.began_at, *_sounds(trace)) - trace.began_at


def phase_spans(trace: Trace) -> list[tuple[str, float, float]]:
    """Each phase, with its start and end on the lane's own clock. A caller waits until there is a sound."""
    phases: list[tuple[float, str]] = [each for each in trace.phases if each[1] != "finished"]
    if trace.speaks:
        phases = [each for each in phases if each[1] != "answering"]
        phases += [(at, "speaking") for at in _sounds(trace)]
    if trace.spoke and (spoken_by := trace.sent_at):
        phases = [(at, "listening" if at < spoken_by and each == "waiting" else each) for at, each in phases]
        phases.append((spoken_by, "waiting"))
    starts = sorted(((max(at - trace.began_at, 0), each) for at, each in phases), key=lambda each: each[0])
    spans = pairwise([*starts, (duration_of(trace), "finished")])
    return [(phase, start, end) for (start, phase), (end, _) in spans if end > start]


def by_trace(run: RaceRun, records: Iterable[Record]) -> defaultdict[Trace, list[Record]]:
    groups: defaultdict[Trace, list[Record]] = defaultdict(list)
    for record in records:
        if record.lane is not None and type(record.event) is not Picked:
            groups[run.rounds[record.round - 1].traces[record.lane]].append(record)
    return groups


def _as_text(content: Content | ToolsAnswered) -> str:
    if isinstance(content, ToolsAnswered):
        return "".join(f"\n← {briefly(each)}" for each in content.results) + "\n"
    if isinstance(content, ToolCall):
        return as_streamed(content)
    return content.text if isinstance(content, Text) else ""


def keyframes(records: list[Record], final: Trace, step_s: float, with_text: bool) -> list[Keyframe]:
    """A keyframe for the last event in each interval of `step_s`, and a last one with only the result."""
    metrics, length = pane_metrics(final), duration_of(final)

    def keyframe(trace: Trace, at: float, arrived: list[Content | ToolsAnswered]) -> Keyframe:
        # A keyframe stands still, so it cannot count down to the next attempt.
        status = trace.phase if trace.phase in ("retrying", "throttled") else activity(trace, 0)
        return Keyframe(
            round(at, 4),
            status if at >= 0 else "ready",
            [figure(metric.of(trace), metric.unit, metric.is_estimated(trace)) for metric in metrics],
            printable("".join(each.text for each in arrived if isinstance(each, Reasoning))),
            printable("".join(map(_as_text, arrived))),
        )

    # The final trace knows which text turned out to be reasoning.
    steps = final.every_step if with_text else []
    contents = [each for step in steps for each in (*step.contents, step.tools_answered) if each]
    frames, trace, since = [keyframe(Trace(), -1, [])], Trace(), 0
    times = [record.at - final.began_at for record in records]
    for record, at, following in zip(records, times, [*times[1:], length], strict=False):
        trace.apply(record.at, record.event)
        if 0 <= at < length and (at // step_s != following // step_s):
            until = len(trace.contents) + sum(len(s.contents) + bool(s.tools_answered) for s in trace.steps)
            frames.append(keyframe(trace, at, contents[since:until]))
            since = until
    return [*frames, keyframe(final, length, [])]
