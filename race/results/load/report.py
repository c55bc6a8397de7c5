"""A load test as JSON. Its results are read back from the run file one by one, never held all at once."""

import json
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...metrics.definitions import COST_PER_1K, METRICS, PASS_RATE
from ...metrics.requirements import statuses
from ...records import Record
from ...runs.load_run import LoadRequest, LoadRun
from ...runs.load_step import LaneStep
from ...runs.race_run import RaceRun, Round
from ...runs.run_file import fold
from ..report import SCHEMA, rounded_usd
from ..result import Result, result_of
from ..summary import summarize
from . import verdict as load_verdict
from .capacity import capacity_data

LOAD_FIELDS = ("step", "worker", "due_s", "wait_ms", "ttft_from_due_ms", "total_from_due_ms")


def _result(run: LoadRun, request: LoadRequest) -> dict[str, Any]:
    alone = RaceRun(run.header)
    alone.rounds = [
        Round(request.number - run.header.workload.warmup, len(run.names), request.due_at, request.question)
    ]
    alone.rounds[0].traces[request.lane] = request.trace
    alone.rounds[0].length = run.steps[request.step].length
    result: Result = result_of(alone, alone.rounds[0], request.lane)
    wait = request.wait_ms

    def from_due(ms: float | None) -> float | None:
        return None if ms is None or wait is None else round(ms + wait, 3)

    due_s = round(request.due_at - run.steps[0].began_at, 6)
    times = map(from_due, (0, result.ttft_ms, result.total_ms))
    return vars(result) | dict(
        zip(LOAD_FIELDS, (request.step + 1, request.worker + 1, due_s, *times), strict=True)
    )


def results(
    final: LoadRun, records: Iterable[Record], left_out: Mapping[str, Any] | None = None
) -> Iterator[str]:
    """Each request's result as JSON, by request and then by lane.

    Requests finish in another order, so they are spooled to disk and read back sorted.
    """
    if final.save_error:  # The file is not whole, and the disk may have no room for a spool.
        return
    run, keys, offsets = LoadRun(final.header), array("q"), array("q")
    with tempfile.TemporaryFile() as spool:

        def keep(request: LoadRequest) -> None:
            request.trace.shortest_answer = final.same_length.shortest.get(request.number)
            keys.append(request.number * len(run.names) + request.lane)
            offsets.append(spool.tell())
            spool.write(json.dumps({**_result(run, request), **(left_out or {})}).encode() + b"\n")

        run.on_finished = keep
        fold(run, records)
        for index in sorted(range(len(keys)), key=keys.__getitem__):
            spool.seek(offsets[index])
            yield spool.readline().decode().rstrip()


def _step(run: LoadRun, outcome: LaneStep) -> dict[str, Any]:
    stats = outcome.stats

    def per(count: float, seconds: int = 1) -> float | None:
        value = outcome.per_s(count)
        return None if value is None else round(value * seconds, 3)

    return {
        "lane": run.names[outcome.lane],
        "step": outcome.step.index + 1,
        run.shape.by: outcome.level,
        "length": outcome.step.length,
        "whole": outcome.whole,
        "knee": load_verdict.knee(run, outcome.lane, outcome.step.length) is outcome.step,
        "limited_by_machine": outcome.limited,
        "started_per_s": (started := outcome.started_per_s) and round(started, 3),
        "seconds": round(max(outcome.seconds, 0), 6),
        "ok": stats.ok,
        "failed": stats.failed,
        "cancelled": stats.cancelled,
        "cut_off": stats.capped,
        "wrong": stats.wrong,
        "pass_rate": stats.sample(PASS_RATE).mean,
        "errors": dict(stats.errors),
        "throttled": stats.throttled,
        "retried": stats.retried,
        "most_open": stats.most_open,
        "requests_per_s": per(stats.ok),
        "requests_per_min": per(stats.ok, 60),
        "output_tokens_per_s": per(stats.output_tokens),
        "output_tokens_per_min": per(stats.output_tokens, 60),
        "input_tokens_per_min": per(stats.input_tokens, 60) if stats.input_tokens else None,
        "tokens_estimated": stats.estimated > 0,
        "good_share": outcome.share(stats.good) if run.has_goodput else None,
        "good_requests_per_s": per(stats.good) if run.has_goodput else None,
        "good_tokens_per_s": per(stats.good_tokens) if run.has_goodput else None,
        "utilization_percent": outcome.utilization_percent,
        "cost_usd": stats.cost_usd,
        "cost_per_1k_usd": rounded_usd(stats.sample(COST_PER_1K).mean),
        "timed_from": "due" if run.from_due(outcome.lane) else "sent",
        "metrics": {m.field: stats.sample(m).as_data() for m in METRICS.values() if m in stats.values},
        "requirements": statuses(run.header.workload.require, stats.sample),
    }


def json_pieces(run: LoadRun, each_result: Iterable[str]) -> Iterator[str]:
    """The report in pieces, to be written one after another."""
    opening = {"schema": SCHEMA, "run": run.header.id, "prompt": run.header.prompt}
    steps = [_step(run, outcome) for outcome in load_verdict.all_lane_steps(run)]
    yield json.dumps(opening)[:-1] + ', "results": ['
    for index, result in enumerate(each_result):
        yield ", " + result if index else result
    summary = summarize(run)
    curves = {
        "lengths": [each.as_data(run.names) for each in summary.lengths],
        "capacity": capacity_data(run),
    }
    yield "], " + json.dumps({"steps": steps, **curves, "verdict": summary.verdict_as_json()})[1:] + "\n"
