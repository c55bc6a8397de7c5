"""Times transformers' own `generate`: the baseline of the local benchmarks."""

from dataclasses import dataclass
from typing import Any

import torch
from transformers.generation.streamers import BaseStreamer

from streamrace.providers.lane import now


@dataclass(frozen=True)
class Timing:
    first_token_ms: float
    tokens_per_s: float | None

    @classmethod
    def of(cls, sent: float, stamps: list[float], tokens: int) -> "Timing":
        """Builds a timing from timestamps, of which the first is at token 1 and the last at `tokens`."""
        speed = (tokens - 1) / (stamps[-1] - stamps[0]) if len(stamps) > 1 else None
        return cls((stamps[0] - sent) * 1000, speed)


class Stamper(BaseStreamer):
    def __init__(self) -> None:
        self.stamps: list[float] = []

    def put(self, value: Any) -> None:
        self.stamps.append(now())

    def end(self) -> None:
        pass


def time_generate(network: Any, prompt: list[int], tokens: int, **options: Any) -> Timing:
    inputs, stamper = torch.tensor([prompt], device=network.device), Stamper()
    sent = now()
    network.generate(
        inputs,
        attention_mask=torch.ones_like(inputs),
        min_new_tokens=tokens,
        max_new_tokens=tokens,
        do_sample=False,
        streamer=stamper,
        **options,
    )
    # The streamer is given the prompt first.
    return Timing.of(sent, stamper.stamps[1:], tokens)
