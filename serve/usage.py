"""Builds a response's `usage`: the lane's token counts, and the server's timings, measured as in a race."""

from collections.abc import Iterable

from ..providers.events import Content, End, Event
from ..providers.lane import now
from ..providers.protocols.base.http import non_empty
from ..providers.protocols.base.json_fields import Json
from ..race.metrics.definitions import tokens_per_s
from ..race.metrics.trace import Trace


class UsageTracker:
    def __init__(self, shared_prompts: bool, embeds: bool) -> None:
        """With `shared_prompts`, a prompt counts once for all its choices. Providers bill for each one."""
        self._shared_prompts, self._embeds = shared_prompts, embeds
        self._arrived_at = self._began_at = now()
        self._replies: list[Trace] = []
        self._tokens_sent: dict[int, int | None] = {}

    def new_trace(self) -> Trace:
        if not self._replies:
            self._began_at = now()
        self._replies.append(Trace())
        return self._replies[-1]

    def whole(self, choices: int = 1) -> Json | None:
        """The `usage` object, or None if the lane gave no counts: an estimate would be taken as exact."""
        prompts = [reply.usage for reply in self._replies[:: choices if self._shared_prompts else 1]]
        prompt_tokens = _total(usage.input_tokens for usage in prompts)
        output_tokens = 0 if self._embeds else _total(reply.usage.output_tokens for reply in self._replies)
        if prompt_tokens is None or output_tokens is None:
            return None
        reasoning_tokens = sum(reply.usage.reasoning_tokens or 0 for reply in self._replies)
        return non_empty(
            prompt_tokens=prompt_tokens,
            completion_tokens=None if self._embeds else output_tokens,
            total_tokens=prompt_tokens + output_tokens,
            prompt_tokens_details=non_empty(
                cached_tokens=_total(usage.cached_tokens for usage in prompts),
                cache_write_tokens=_total(usage.cache_write_tokens for usage in prompts),
            ),
            completion_tokens_details=non_empty(reasoning_tokens=reasoning_tokens or None),
            extra=self._extra(),
        )

    def so_far(self, index: int, event: Event) -> Json | None:
        """A reply's counts up to this event, or None while they are not exact. Call it for every event."""
        usage, sent = self._replies[index].usage, self._tokens_sent.get(index, 0)
        # The trace runs ahead of a slow client, so its output count holds only at the end.
        if isinstance(event, End):
            sent = usage.output_tokens
        elif isinstance(event, Content):
            sent = self._tokens_sent[index] = _total([sent, event.tokens])
        if usage.input_tokens is None or sent is None:
            return None
        return {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": sent,
            "total_tokens": usage.input_tokens + sent,
        }

    def _extra(self) -> Json:
        """The first reply's timings (the others queue behind it), under MLC's names where it has one."""
        reply = self._replies[0]
        timings: dict[str, float | None] = {"queue_s": self._began_at - self._arrived_at + reply.throttled_s}
        if (arrivals := reply.chunks.at) and reply.sent_at is not None:
            prefill_s = arrivals[-1 if self._embeds else 0] - reply.sent_at
            uncached_tokens = (reply.usage.input_tokens or 0) - (reply.usage.cached_tokens or 0)
            timings |= {
                "ttft_s": arrivals[0] - self._arrived_at,
                "prefill_s": prefill_s,
                "prefill_tokens_per_s": uncached_tokens / prefill_s,
            }
            if not self._embeds:
                timings |= {
                    "decode_s": arrivals[-1] - arrivals[0],
                    "decode_tokens_per_s": tokens_per_s(reply),
                }
        timings["end_to_end_latency_s"] = now() - self._arrived_at
        rounded = {name: round(value, 6) for name, value in timings.items() if value is not None}
        return rounded | non_empty(notes=reply.notes)


def _total(counts: Iterable[int | None]) -> int | None:
    listed = list(counts)
    return None if None in listed else sum(filter(None, listed))
