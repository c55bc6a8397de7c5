"""One lane's round as plain data."""

from dataclasses import dataclass
from typing import Any

import msgspec

from ..metrics.definitions import METRICS
from ..metrics.token_counts import Source, output_count
from ..metrics.trace import Mark, Status, Trace, parsed_arguments
from ..runs.base import shown_name
from ..runs.race_run import RaceRun, Round
from .case_grid import failed_checks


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


def _counts(trace: Trace) -> dict[str, Any]:
    """The token counts. They are all None after an error, since they cannot be trusted then."""
    count, usage = output_count(trace), trace.usage
    source = count.source if count else usage.source if usage.input_tokens is not None else None
    counts = {
        "input_tokens": usage.input_tokens,
        "reasoning_tokens": usage.reasoning_tokens,
        "cached_tokens": usage.cached_tokens,
        "token_source": source,
    }
    return dict.fromkeys(counts) if trace.status == "error" else counts


def result_of(run: RaceRun, round_: Round, lane: int) -> Result:
    spec, trace = run.header.lanes[lane], round_.traces[lane]
    failure, sent_at = trace.failure, trace.sent_at or 0
    measured: dict[str, Any] = {
        field: value
        if (value := metric.of(trace)) is None
        else round(value, 9 if metric.unit == "usd" else 3)
        for field, metric in METRICS.items()
    }
    return Result(
        lane=shown_name(spec),
        model=spec.model,
        served_model=trace.served_model,
        provider=spec.provider,
        label=run.label(lane),
        simulated=spec.simulated,
        round=round_.number,
        case=round_.question.case,
        turn=round_.question.turn,
        length=round_.length,
        passed=trace.passed,
        mark=trace.mark,
        failed_checks=failed_checks(trace),
        response_id=trace.response_id,
        status=trace.status or "cancelled",
        error=failure.message if failure else None,
        advice=(failure.advice or None) if failure else None,
        error_code=failure.code if failure else None,
        http_status=trace.http_status,
        finish_reason=trace.end.reason if trace.end else None,
        attempts=len(trace.attempts),
        text=trace.text,
        reasoning=trace.reasoning,
        tool_calls=[{"name": name, "arguments": parsed_arguments(text)} for name, text in trace.tool_calls],
        dimensions=trace.dimensions,
        speed_estimated=measured["tokens_per_s"] is not None and METRICS["tokens_per_s"].is_estimated(trace),
        stage_ms={name: round(ms, 3) for name, ms in trace.stages.items()},
        heard=trace.heard,
        limit_wait_ms=round(trace.throttled_s * 1000, 3),
        shared_device=run.shares_device(round_, lane),
        dropped_settings=list(trace.ready.dropped),
        server_timings={k: v for k, v in msgspec.structs.asdict(trace.server).items() if v is not None},
        facts=dict(trace.facts),
        notes=list(trace.notes),
        logprobs=[msgspec.to_builtins(p) for c in trace.contents for p in getattr(c, "logprobs", ())],
        picked=round_.picked == lane,
        chunk_ms=[round((at - sent_at) * 1000, 3) for at in trace.chunks.at],
        **_counts(trace),
        **measured,
    )
