"""What makes a race less fair than its numbers look."""

import statistics
from collections.abc import Callable

from .display import duration, listed
from .metrics import METRICS, Metric, retry_wait_ms
from .run import Run
from .standings import counted_rounds
from .trace import Trace

_UNEQUAL_LENGTHS = 1.5
LATE_MS = 25


def caveats(run: Run, metric: Metric | None = None, names: list[str] | None = None) -> list[str]:
    metric, names = metric or METRICS[run.header.metric], names or run.names
    rounds = counted_rounds(run)
    by_lane = [[round_.traces[lane] for round_ in rounds] for lane in range(len(names))]

    def where(test: Callable[[Trace], object]) -> list[str]:
        return [name for name, traces in zip(names, by_lane, strict=True) if any(map(test, traces))]

    found: list[str] = []
    if run.unfinished:
        found.append("The run is unfinished: its record stops short.")
    if run.stopped:
        found.append(run.stopped.cause)
    lengths = [
        statistics.median(sizes)
        for traces in by_lane
        if (sizes := [trace.chunks.characters[-1] for trace in traces if trace.can_win])
    ]
    if (
        metric.field in ("total_ms", "cost_usd")
        and lengths
        and max(lengths) > min(lengths) * _UNEQUAL_LENGTHS > 0
    ):
        found.append(
            f"Answers differ {max(lengths) / min(lengths):.1f}× in length, which favours the short one; "
            "compare speed too."
        )
    if sharing := [
        name for lane, name in enumerate(names) if any(run.shares_device(r, lane) for r in rounds)
    ]:
        found.append(f"{listed(sharing)} shared one device; --solo gives each the whole of it.")
    if estimated := where(lambda trace: trace.can_win and METRICS["tokens_per_s"].is_estimated(trace)
                          and trace.chunks.utf8_bytes):  # fmt: skip
        found.append(f"Token counts marked ~ are estimated from the text: {listed(estimated)}.")
    if cached := where(lambda trace: trace.usage.cached_tokens):
        found.append(f"Part of the prompt came from a cache: {listed(cached)}.")
    waits = {"retries": retry_wait_ms, "your per-minute limit": lambda trace: trace.throttled_s * 1000}
    for cause, wait in waits.items():
        totals = zip(names, (sum(wait(trace) or 0 for trace in traces) for traces in by_lane), strict=True)
        if lost := [f"{duration(ms)} for {name}" for name, ms in totals if ms]:
            found.append(f"The times leave out what was lost to {cause}: {listed(lost, most=8)}.")
    for name, traces in zip(names, by_lane, strict=True):
        if dropped := sorted({setting for trace in traces for setting in trace.ready.dropped}):
            found.append(f"{name} does not take {listed(dropped, most=9)}, so raced without.")
    late = max((round_.ended.late_ms for round_ in rounds if round_.ended), default=0)
    if late > LATE_MS:
        found.append(f"This machine was busy: a time may be up to {duration(late)} late.")
    return found
