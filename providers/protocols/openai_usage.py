"""The counts, timings and cost in a reply from any of OpenAI's APIs, or from a server that imitates one."""

from typing import Any

from ..events import Facts, ServerTimings, Usage
from .base.counts import first_count, priced_tier
from .base.json_fields import Json, as_amount, dig
from .base.reporter import Reporter

_USD_PER_XAI_TICK = 1e-10
_INPUT_DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details")
_OUTPUT_DETAILS = ("completion_tokens_details", "output_tokens_details", "output_token_details")
_CACHE_READS = ("cached_tokens", "prompt_cache_hit_tokens", "num_cached_tokens", "cache_read_input_tokens")
_CACHE_WRITES = ("cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens")


def report_usage(reply: Reporter, message: Json, usage: Any) -> None:
    reply.usage(read_usage(message, usage), dig(usage, "total_tokens"))
    reply.timings(_timings(message, usage))
    names = ("prefill_tokens_per_s", "decode_tokens_per_s")
    if speeds := {name: speed for name in names if (speed := as_amount(dig(usage, "extra", name)))}:
        reply.report(Facts({f"server_{name}": round(speed, 1) for name, speed in speeds.items()}))
    reply.cost(reported_cost(usage))


def reported_cost(usage: Any) -> float | None:
    """The cost that OpenRouter, Perplexity and xAI report in their usage."""
    amounts = (
        as_amount(dig(usage, "cost")),
        as_amount(dig(usage, "cost", "total_cost")),
        as_amount(dig(usage, "cost_in_usd_ticks"), _USD_PER_XAI_TICK),
    )
    usd = next((usd for usd in amounts if usd is not None), None)
    if dig(usage, "is_byok"):
        # With the user's own key, OpenRouter's cost is only its fee, and the vendor bills the rest.
        upstream = as_amount(dig(usage, "cost_details", "upstream_inference_cost"))
        usd = None if upstream is None else upstream + (usd or 0)
    return usd


def read_usage(message: Json, usage: Any) -> Usage:
    """The counts of chat, Responses or Realtime, whose names for them gateways mix."""
    counts = usage if type(usage) is dict else {}
    read = next(filter(None, map(counts.get, _INPUT_DETAILS)), None)
    made = next(filter(None, map(counts.get, _OUTPUT_DETAILS)), None)
    places = (read, counts) if type(read) is dict else (counts,)
    # llama.cpp also has counts among its timings, where the prompt's leaves out the cache.
    llama = timings if type(timings := message.get("timings")) is dict else {}
    cached = first_count(*(each.get(name) for each in places for name in _CACHE_READS), llama.get("cache_n"))
    prompt = None if (evaluated := first_count(llama.get("prompt_n"))) is None else evaluated + (cached or 0)
    return Usage(
        first_count(counts.get("prompt_tokens"), counts.get("input_tokens"), prompt),
        first_count(counts.get("completion_tokens"), counts.get("output_tokens"), llama.get("predicted_n")),
        first_count(dig(made, "reasoning_tokens"), counts.get("reasoning_tokens")),
        cached,
        first_count(*(each.get(name) for each in places for name in _CACHE_WRITES)),
        input_audio_tokens=first_count(dig(read, "audio_tokens")),
        output_audio_tokens=first_count(dig(made, "audio_tokens")),
        cached_audio_tokens=first_count(dig(read, "cached_tokens_details", "audio_tokens")),
        input_audio_seconds=as_amount(dig(usage, "prompt_audio_seconds")),
        service_tier=priced_tier(message.get("service_tier"), dig(usage, "service_tier")) if usage else None,
    )


def _timings(message: Json, usage: Any) -> ServerTimings:
    # Groq and SambaNova report timings in `usage`, MLC and streamrace in `usage.extra`, others beside it.
    places = (usage, dig(usage, "extra"), message.get("time_info"), message.get("perf_metrics"))
    tables = [place for place in places[::-1] if type(place) is dict]  # So an earlier place wins.
    given = {name: value for table in tables for name, value in table.items() if value is not None}

    def ms(*names: str) -> float | None:
        return as_amount(given[found[0]], 1000) if (found := [n for n in names if n in given]) else None

    return ServerTimings(
        queue_ms=ms("queue_time", "queue_s"),
        prompt_ms=ms("prompt_time", "prefill_s") or as_amount(dig(message, "timings", "prompt_ms")),
        first_token_ms=ms("time_to_first_token", "ttft_s", "server-time-to-first-token"),
        completion_ms=ms("completion_time", "decode_s") or as_amount(dig(message, "timings", "predicted_ms")),
        total_ms=ms("total_time", "total_latency", "end_to_end_latency_s", "server-processing-time"),
    )
