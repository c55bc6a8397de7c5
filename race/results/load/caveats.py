"""A load test's caveats."""

import math

from ....common.text import counted, listed
from ....providers.resolve.machines import shared_under_load
from ...metrics.definitions import METRICS
from ...runs.load_run import LoadRun
from ..caveats import (
    UNFINISHED,
    Quote,
    capped_caveats,
    dropped_setting_caveats,
    estimate_caveats,
    lag_caveats,
    served_model_caveats,
    sharing_caveats,
    thinking_caveats,
    token_cap_caveats,
)
from .verdict import all_lane_steps


def _lane_caveats(run: LoadRun, lane: int, name: str, quote: Quote) -> list[str]:
    lane_stats, metric = [step.lane_stats[lane] for step in run.steps], METRICS[run.header.metric]
    found: list[str] = []
    failures = {code: failure for stats in lane_stats for code, failure in stats.first_failures.items()}
    for code, failure in list(failures.items())[:3]:
        count = counted(sum(stats.errors[code] for stats in lane_stats), "failure")
        found.append(f"{name}, {count} ({quote(code)}): {quote(failure.full_message)}")
    if wrong := [stats for stats in lane_stats if stats.wrong]:
        count = counted(sum(stats.wrong for stats in wrong), "wrong answer")
        found.append(f"{name}, {count}, which goodput leaves out. The first: {quote(wrong[0].first_wrong)}")
    served = (model for stats in lane_stats for model in stats.served_models)
    found += served_model_caveats(name, run.header.lanes[lane].model, served, quote)
    measured, ok = sum(len(stats.values[metric]) for stats in lane_stats), sum(s.ok for s in lane_stats)
    if measured < ok and not run.running:
        found.append(f"{name} has a figure for {metric.label} in {measured:,} of {counted(ok, 'answer')}.")
    if unjudged := sum(stats.unjudged for stats in lane_stats):
        found.append(
            f"{name} has no figure for a --goodput limit in {counted(unjudged, 'answer')}, judged without it."
        )
    if cached := sum(stats.cached for stats in lane_stats):
        found.append(f"{name} took part of the prompt from a cache in {counted(cached, 'request')}.")
    if (retried := sum(stats.retried for stats in lane_stats)) and not run.from_due(lane):
        found.append(f"{name} retried {counted(retried, 'request')}, and its latencies leave that wait out.")
    found += estimate_caveats([name] if any(stats.estimated for stats in lane_stats) else [])
    found += dropped_setting_caveats(name, (setting for stats in lane_stats for setting in stats.dropped))
    return found + [
        f"{name}: {quote(note)}" for note in {n: None for stats in lane_stats for n in stats.notes}
    ]


def caveats(run: LoadRun, quote: Quote = str) -> list[str]:
    found = [UNFINISHED] if run.unfinished else []
    if run.save_error:
        found.append(
            f"The run could not be saved ({run.save_error}), so single requests' results are missing."
        )
    found += [quote(run.stopped.cause)] if run.stopped and run.steps else []
    found += [
        f"Worker {lost.worker + 1} was lost ({quote(lost.cause)}); the others' results are kept."
        for lost in run.lost
    ]
    if run.steps and run.steps[-1].ended and run.steps[-1].ended.cut_short:
        found.append(f"The step at {run.steps[-1].label()} was cut short.")
    capped: list[str] = []
    thinkers: list[str] = []
    for lane, name in enumerate(map(quote, run.names)):
        found += _lane_caveats(run, lane, name, quote)
        if count := sum(step.lane_stats[lane].capped for step in run.steps):
            capped.append(f"{name} in {counted(count, 'request')}")
        thinkers += [name] if any(step.lane_stats[lane].thought for step in run.steps) else []
    # A generated prompt asks for a reply that runs to the token cap, so that is no flaw.
    found += capped_caveats(capped) if not run.header.prompt_is_generated else []
    found += thinking_caveats(thinkers, len(run.names))
    short = {
        each.label: None
        for each in all_lane_steps(run)
        if run.shape.by == "concurrency" and each.level > (run.shape.requests_at(each.level) or math.inf)
    }
    found += [f"Too few requests to reach {listed(list(short))}: raise --requests."] if short else []
    if not run.header.conditions.solo:
        shared = shared_under_load(run.header.lanes)
        found += sharing_caveats(list(map(quote, run.names)), enumerate(shared))
    lates_ms = (
        each.step.ended.late_ms for each in all_lane_steps(run) if each.step.ended and not each.limited
    )
    return found + token_cap_caveats(run.header) + lag_caveats(lates_ms)
