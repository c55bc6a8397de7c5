"""Caveats: what makes a result less fair or less certain than its numbers look."""

from collections.abc import Callable, Iterable

from ...common.text import counted, duration, listed
from ..metrics.definitions import METRICS, retry_wait_ms
from ..metrics.metric import Metric
from ..metrics.trace import Trace
from ..records import Header
from ..runs.race_run import RaceRun
from .standings import Standing, by_lane, counted_rounds

_UNEQUAL_LENGTHS = 1.5
_LATE_MS = 25
UNFINISHED = "The run is unfinished: its record stops short."


def estimate_caveats(names: list[str]) -> list[str]:
    return [f"Token counts marked ~ are estimated from the text: {listed(names)}."] if names else []


def dropped_setting_caveats(name: str, settings: Iterable[str]) -> list[str]:
    dropped = sorted(set(settings))
    return [f"{name} does not take {listed(dropped, most=9)}, so raced without."] if dropped else []


def token_cap_caveats(header: Header) -> list[str]:
    if ceiling := header.cap.ceiling:
        asked = header.workload.output_tokens
        return [f"max_tokens holds the token cap to {ceiling}, though output_tokens is {asked}."]
    return []


def lag_caveats(lates_ms: Iterable[float]) -> list[str]:
    late = max(lates_ms, default=0)
    return [f"This machine was busy: a time may be up to {duration(late)} late."] if late > _LATE_MS else []


def length_ratio(metric: Metric, lanes: Iterable[Standing]) -> float | None:
    """The longest answer over the shortest, where that is enough to sway the metric."""
    lengths = [length for lane in lanes if (length := lane.characters)]
    swayed = metric.favours_short_answers and lengths
    return max(lengths) / min(lengths) if swayed and max(lengths) > min(lengths) * _UNEQUAL_LENGTHS else None


def _ending_caveats(run: RaceRun) -> list[str]:
    found = [UNFINISHED] if run.unfinished else []
    if run.stopped:
        found.append(run.stopped.cause)
    last = run.rounds[-1] if run.rounds and not run.unfinished else None
    if last and last.ended and last.ended.cancelled:
        fate = (
            "so a lane that was still going has no place"
            if last in counted_rounds(run)
            else "which is left out"
        )
        when = f" in {run.progress}" if run.progress else ""
        found.append(f"The race was cancelled{when}, {fate}.")
    return found


def _no_answer_caveats(name: str, traces: list[Trace]) -> list[str]:
    silent = [trace for trace in traces if trace.status == "ok" and not trace.has_answer]
    when = f" in {counted(len(silent), 'round')}" if len(traces) > 1 else ""
    capped = any(trace.end and trace.end.reason == "length" for trace in silent)
    advice = " It reached the token cap first: raise --max-tokens." if capped else ""
    return [f"{name} gave no answer{when}, which ranks as a failure.{advice}"] if silent else []


def caveats(run: RaceRun, metric: Metric | None = None, names: list[str] | None = None) -> list[str]:
    metric, names = metric or METRICS[run.header.metric], names or run.names
    rounds = counted_rounds(run)
    lanes = by_lane(rounds, len(names))

    def where(test: Callable[[Trace], object]) -> list[str]:
        return [names[each.lane] for each in lanes if any(map(test, each.traces))]

    found = _ending_caveats(run) + token_cap_caveats(run.header)
    found += [words for each in lanes for words in _no_answer_caveats(names[each.lane], each.traces)]
    if ratio := length_ratio(metric, lanes):
        found.append(
            f"Answers differ {ratio:.1f}× in characters, which favours the short one; compare speed too."
        )
    if sharing := [
        name for lane, name in enumerate(names) if any(run.shares_device(r, lane) for r in rounds)
    ]:
        found.append(f"{listed(sharing)} shared one device; --solo gives each the whole of it.")
    found += estimate_caveats(where(_speed_is_estimated))
    if cached := where(lambda trace: trace.usage.cached_tokens):
        found.append(f"Part of the prompt came from a cache: {listed(cached)}.")
    waits = {"retries": retry_wait_ms, "your per-minute limit": lambda trace: trace.throttled_s * 1000}
    for cause, wait in waits.items():
        totals = ((names[each.lane], sum(wait(trace) or 0 for trace in each.traces)) for each in lanes)
        if lost := [f"{duration(ms)} for {name}" for name, ms in totals if ms]:
            found.append(f"The times leave out what was lost to {cause}: {listed(lost, most=8)}.")
    for each in lanes:
        found += dropped_setting_caveats(
            names[each.lane], (name for trace in each.traces for name in trace.ready.dropped)
        )
    return found + lag_caveats(round_.ended.late_ms for round_ in rounds if round_.ended)


def _speed_is_estimated(trace: Trace) -> bool:
    return trace.can_win and trace.chunks.utf8_bytes > 0 and METRICS["tokens_per_s"].is_estimated(trace)
