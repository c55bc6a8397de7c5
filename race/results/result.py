"""Each request's result as plain data."""

import json
import math
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from ..metrics.definitions import METRICS
from ..metrics.reply import parsed_calls
from ..metrics.token_counts import Source, whole_count
from ..metrics.trace import Mark, Status, Trace
from ..records import Record
from ..runs.base import BaseRun
from ..runs.load_run import LoadRequest, LoadRun
from ..runs.question import Question
from ..runs.race_run import RaceRun
from ..runs.run_file import fold
from .case_grid import failed_checks
from .questions import reference_of, text_of


@dataclass(frozen=True, kw_only=True)
class Result:
    """One lane in one round. Times are milliseconds after the request left; None is undefined."""

    lane: str
    model: str
    served_model: str | None
    """The model that the reply names."""
    provider: str
    label: str
    simulated: bool
    round: int
    case: str
    """The case's id, or its number."""
    turn: int
    length: int | None
    """In a sweep, the prompt length that was asked for."""
    passed: bool | None
    """None where nothing was checked."""
    mark: Mark | None
    failed_checks: list[str]
    reference: str | None
    """The recorded reply or, with `against`, that lane's."""
    judge_reason: str | None
    response_id: str | None
    status: Status
    error: str | None
    advice: str | None
    error_code: str | None
    http_status: int | None
    finish_reason: str | None
    attempts: int
    text: str
    reasoning: str
    tool_calls: list[dict[str, Any]]
    step_count: int | None
    steps: list[dict[str, Any]]
    """Empty unless it is a task."""
    dimensions: int | None
    input_tokens: int | None
    output_tokens: int | None
    reasoning_tokens: int | None
    cached_tokens: int | None
    token_source: Source | None
    speed_estimated: bool
    connect_ms: float | None
    response_ms: float | None
    ttft_ms: float | None
    first_answer_ms: float | None
    first_sentence_ms: float | None
    same_length_ms: float | None
    total_ms: float | None
    tokens_per_s: float | None
    overall_tokens_per_s: float | None
    prefill_tokens_per_s: float | None
    characters_per_s: float | None
    inter_token_ms: float | None
    gap_p50_ms: float | None
    gap_p95_ms: float | None
    gap_max_ms: float | None
    retry_wait_ms: float | None
    first_audio_ms: float | None
    first_audible_ms: float | None
    answer_audible_ms: float | None
    yield_ms: float | None
    yielded: bool | None
    """None unless the turn cut into a reply."""
    first_word_ms: float | None
    audio_s: float | None
    real_time_factor: float | None
    stalls: int | None
    stall_ms: float | None
    stage_ms: dict[str, float]
    """A pipeline's steps, which add up to `first_audio_ms`."""
    heard: str
    limit_wait_ms: float
    cost_usd: float | None
    shared_device: bool
    dropped_settings: list[str]
    server_timings: dict[str, float]
    facts: dict[str, str | int | float]
    notes: list[str]
    logprobs: list[dict[str, Any]]
    picked: bool
    chunk_ms: list[float]


@dataclass(frozen=True, kw_only=True)
class LoadResult(Result):
    """One request of a load test. `round` is its number."""

    step: int
    worker: int
    due_s: float
    wait_ms: float | None
    ttft_from_due_ms: float | None
    total_from_due_ms: float | None


def _counts(trace: Trace) -> dict[str, Any]:
    """The token counts. They are all None after an error, since they cannot be trusted then."""
    count, usage = whole_count(trace), trace.whole_usage
    counts = {name: getattr(usage, name) for name in ("input_tokens", "reasoning_tokens", "cached_tokens")}
    counts["token_source"] = count.source if count else None if usage.input_tokens is None else usage.source
    return dict.fromkeys(counts) if trace.status == "error" else counts


def _measured(field: str, trace: Trace) -> float | None:
    value = METRICS[field].of(trace)
    return value and round(value, 9 if METRICS[field].unit == "usd" else 3)


def _calls(calls: list[tuple[str, str]]) -> list[dict[str, Any]]:
    return [{"name": name, "arguments": arguments} for name, arguments in parsed_calls(calls)]


def _step(step: Trace) -> dict[str, Any]:
    return {
        **{field: _measured(field, step) for field in ("ttft_ms", "total_ms", "output_tokens", "cost_usd")},
        "input_tokens": step.usage.input_tokens,
        "tool_calls": _calls(step.tool_calls),
    }


def _result(run: BaseRun, lane: int, trace: Trace, question: Question, **of_its_round: Any) -> Result:
    spec, failure, sent_at = run.header.lanes[lane], trace.failure, trace.sent_at or 0
    measured: dict[str, Any] = {field: _measured(field, trace) for field in METRICS}
    # A task that was stopped while it waited for its tools has not begun another step.
    steps = [step for step in trace.every_step if step.attempts]
    return Result(
        lane=run.names[lane],
        model=spec.model,
        served_model=trace.served_model,
        provider=spec.provider,
        label=run.label(lane),
        simulated=spec.simulated,
        case=question.case,
        turn=question.turn,
        passed=trace.passed,
        mark=trace.mark,
        failed_checks=failed_checks(trace),
        judge_reason=trace.judged and trace.judged.reason,
        response_id=trace.response_id,
        status=trace.status or "cancelled",
        error=failure.message if failure else None,
        advice=(failure.advice or None) if failure else None,
        error_code=failure.code if failure else None,
        http_status=trace.http_status,
        finish_reason=trace.end.reason if trace.end else None,
        attempts=sum(len(step.attempts) - 1 for step in steps) + bool(steps),
        text=trace.text,
        reasoning=trace.reasoning,
        tool_calls=_calls(trace.every_call),
        steps=list(map(_step, steps)) if trace.is_task else [],
        dimensions=trace.dimensions,
        speed_estimated=measured["tokens_per_s"] is not None and METRICS["tokens_per_s"].is_estimated(trace),
        stage_ms={name: round(ms, 3) for name, ms in trace.stages.items()},
        heard=trace.heard,
        yielded=trace.yielding and trace.yielding.yielded,
        limit_wait_ms=round(trace.throttled_s * 1000, 3),
        dropped_settings=list(trace.ready.dropped),
        server_timings={k: v for k, v in msgspec.structs.asdict(trace.server).items() if v is not None},
        facts=dict(trace.facts),
        notes=list(trace.notes),
        logprobs=[msgspec.to_builtins(p) for c in trace.contents for p in getattr(c, "logprobs", ())],
        chunk_ms=[round((at - sent_at) * 1000, 3) for step in (*trace.steps, trace) for at in step.chunks.at],
        **_counts(trace),
        **measured,
        **of_its_round,
    )


def _race_results(run: RaceRun) -> Iterator[Result]:
    for each in run.timed_rounds:
        facts = {"round": each.number, "length": each.length, "reference": reference_of(run, each) or None}
        for lane, (trace, shared) in enumerate(zip(each.traces, run.shared_in(each), strict=True)):
            of_lane = {"shared_device": shared is not None, "picked": each.picked == lane}
            yield _result(run, lane, trace, each.question, **facts, **of_lane)


def _load_result(run: LoadRun, request: LoadRequest, shared: bool) -> LoadResult:
    number, wait = request.number - run.header.workload.warmup, request.wait_ms
    length = run.steps[request.step].length
    facts: dict[str, Any] = {"round": number, "length": length, "shared_device": shared, "picked": False}
    facts["reference"] = (message := request.question.asked.reference) and text_of(message)
    result = _result(run, request.lane, request.trace, request.question, **facts)

    def from_due(ms: float | None) -> float | None:
        return None if ms is None or wait is None else round(ms + wait, 3)

    return LoadResult(
        **vars(result),
        step=request.step + 1,
        worker=request.worker + 1,
        due_s=round(request.due_at - run.steps[0].began_at, 6),
        wait_ms=from_due(0),
        ttft_from_due_ms=from_due(result.ttft_ms),
        total_from_due_ms=from_due(result.total_ms),
    )


class ResultSpool:
    """A load test's results as JSON, each worked out as its request finishes, and kept on disk."""

    def __init__(self, run: LoadRun) -> None:
        self._run, self._shared, self._keys, self._offsets = run, run.shared, array("q"), array("q", [0])
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._error: OSError | None = None
        run.on_finished = self._keep

    def _keep(self, request: LoadRequest) -> None:
        result = _load_result(self._run, request, self._shared[request.lane] is not None)
        # That figure waits for the other lanes. No other value is NaN.
        left = json.dumps(vars(result) | {"same_length_ms": math.nan}).encode()
        try:
            while left:
                left = left[self._file.write(left) :]
        except OSError as error:  # A full disk must not stop a test that is under way.
            self._error = error
        self._keys.append(request.number * len(self._shared) + request.lane)
        self._offsets.append(self._file.tell())

    def __iter__(self) -> Iterator[str]:
        """By request and then lane, which is not the order that they finished in."""
        with self._file as file:
            if self._error and self._run.save_error:  # The user is told of the disk already.
                return
            if self._error:
                raise self._error
            for index in sorted(range(len(self._keys)), key=self._keys.__getitem__):
                text = file.read(self._offsets[index + 1] - file.seek(self._offsets[index])).decode()
                ms = self._run.same_length.ms.get(self._keys[index])
                figure = json.dumps(ms and round(ms, 3))
                yield text.replace('"same_length_ms": NaN', f'"same_length_ms": {figure}', 1)


def _load_results(final: LoadRun, records: Iterable[Record]) -> Iterator[Result]:
    if not final.save_error:  # Else the file is not whole, and the disk may have no room for a spool.
        spool = ResultSpool(run := LoadRun(final.header))
        fold(run, records)
        yield from (LoadResult(**json.loads(each)) for each in spool)


def results_of(run: RaceRun | LoadRun, records: Iterable[Record] = ()) -> Iterator[Result]:
    """By round or request, and then by lane. A load test, which keeps no replies, needs its records."""
    return _load_results(run, records) if isinstance(run, LoadRun) else _race_results(run)
