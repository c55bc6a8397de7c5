"""A job's `usage`: the lane's own token counts, and this server's timings, measured as a race would."""

from collections.abc import Iterable

from ..providers.lane import now
from ..providers.protocols.base.http import present
from ..providers.protocols.base.json_fields import Json
from ..race.metrics.definitions import tokens_per_s
from ..race.metrics.trace import Trace


class UsageTracker:
    def __init__(self, shared_prompts: bool, embeds: bool) -> None:
        """Choices that share a prompt count it once, unless a provider bills for it each time."""
        self._shared_prompts, self._embeds = shared_prompts, embeds
        self._arrived_at = self._began_at = now()
        self._replies: list[Trace] = []

    def open(self) -> Trace:
        if not self._replies:
            self._began_at = now()
        self._replies.append(Trace())
        return self._replies[-1]

    def usage(self, choices: int = 1) -> Json | None:
        """None if the lane gave no counts: an estimate would pass for a fact."""
        prompts = [reply.usage for reply in self._replies[:: choices if self._shared_prompts else 1]]
        read = _total(usage.input_tokens for usage in prompts)
        written = 0 if self._embeds else _total(reply.usage.output_tokens for reply in self._replies)
        if read is None or written is None:
            return None
        thought = sum(reply.usage.reasoning_tokens or 0 for reply in self._replies)
        return present(
            prompt_tokens=read,
            completion_tokens=None if self._embeds else written,
            total_tokens=read + written,
            prompt_tokens_details=present(cached_tokens=_total(usage.cached_tokens for usage in prompts)),
            completion_tokens_details=present(reasoning_tokens=thought or None),
            extra=self._extra(),
        )

    def _extra(self) -> Json:
        """Of the first reply, since the others wait for it. Where MLC has a name for a figure, it is used."""
        reply = self._replies[0]
        figures: dict[str, float | None] = {"queue_s": self._began_at - self._arrived_at + reply.throttled_s}
        if (arrivals := reply.chunks.at) and reply.sent_at is not None:
            prefill_s = arrivals[-1 if self._embeds else 0] - reply.sent_at
            fresh_tokens = (reply.usage.input_tokens or 0) - (reply.usage.cached_tokens or 0)
            figures |= {
                "ttft_s": arrivals[0] - self._arrived_at,
                "prefill_s": prefill_s,
                "prefill_tokens_per_s": fresh_tokens / prefill_s,
            }
            if not self._embeds:
                figures |= {
                    "decode_s": arrivals[-1] - arrivals[0],
                    "decode_tokens_per_s": tokens_per_s(reply),
                }
        figures["end_to_end_latency_s"] = now() - self._arrived_at
        rounded = {name: round(value, 6) for name, value in figures.items() if value is not None}
        return rounded | present(notes=reply.notes)


def _total(counts: Iterable[int | None]) -> int | None:
    listed = list(counts)
    return None if None in listed else sum(filter(None, listed))
