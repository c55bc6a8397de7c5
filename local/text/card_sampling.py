"""Samples on the GPU, a step ahead of the host, so that the card never waits for Python."""

from collections.abc import Generator
from functools import partial

import torch
from torch import Tensor

from ..decoders.recording import Recorder, RecordingDecoder
from .sampling import MIN_TEMPERATURE, Sampler

# The token that the host waits for, and the one after it.
IN_FLIGHT = 2


class CardSampler:
    """From the same random numbers, it draws the tokens that `Sampler` does, but for rounding."""

    def __init__(self, decoder: RecordingDecoder, logits: Tensor, record: Recorder) -> None:
        """`logits` is any of the decoder's, for its shape, type and device."""
        self._decoder = decoder
        self._logits, self._offsets = torch.zeros_like(logits), torch.zeros_like(logits)
        self._temperature = logits.new_ones(1, dtype=torch.float32)
        self._top_p, self._draw = (logits.new_ones(1, dtype=torch.float64) for _ in range(2))
        self._greedy = record(self._pick_best)
        self._drawn = {nucleus: record(partial(self._pick_by_chance, nucleus)) for nucleus in (False, True)}
        # A copy to the host waits for the card unless its target is pinned.
        copies = torch.zeros(IN_FLIGHT, 2, dtype=torch.long, pin_memory=logits.is_cuda)
        self._slots = [(copy, torch.get_device_module(logits.device).Event()) for copy in copies]

    def tokens(self, logits: Tensor, sampler: Sampler, count: int) -> Generator[int | None, None, None]:
        """Yield up to `count` tokens, each as soon as the host has it. None means that the model overflowed.

        The decoder is fed all but the last. If the reply ends early, it has been fed one that is not wanted.
        """
        self._offsets.zero_()
        for token in sampler.banned:
            self._offsets[token].fill_(-torch.inf)
        self._temperature.fill_(max(sampler.temperature, MIN_TEMPERATURE))
        self._top_p.fill_(sampler.top_p)
        pick = self._drawn[sampler.top_p < 1] if sampler.temperature else self._greedy
        slots, choice, begun = self._slots, None, 0
        try:
            for done in range(count):
                # The first token is read before another step is launched, which would delay its timestamp.
                while begun < min(done + IN_FLIGHT if done else 1, count):
                    if choice is not None:
                        logits = self._decoder.feed_from_device(choice[:1])
                    torch.add(logits, self._offsets, out=self._logits)
                    if sampler.temperature:
                        self._draw.fill_(sampler.draw())
                    choice, (copy, arrival) = pick(), slots[begun % IN_FLIGHT]
                    copy.copy_(choice, non_blocking=True)
                    arrival.record()
                    begun += 1
                copy, arrival = slots[done % IN_FLIGHT]
                arrival.synchronize()
                token, is_finite = copy.tolist()
                yield token if is_finite else None
        finally:
            # A step that is still running would be charged to the next request, or to another lane.
            for _, arrival in slots:
                arrival.synchronize()

    def _pick_best(self) -> Tensor:
        best, token = self._logits.max(0, keepdim=True)
        return self._choice(token, best)

    def _pick_by_chance(self, nucleus: bool) -> Tensor:
        logits, order = self._logits.sort(descending=True, stable=True) if nucleus else (self._logits, None)
        best = logits.amax(0, keepdim=True)
        # A GPU adds in no fixed order. In float64 that does not change the token that a seed gives.
        ends = ((logits - best.float()) / self._temperature).exp().cumsum(0, dtype=torch.float64)
        mass = ends[self._search(ends, self._top_p * ends[-1:])] if nucleus else ends[-1:]
        index = self._search(ends, self._draw * mass)
        return self._choice(index if order is None else order[index], best)

    @staticmethod
    def _search(ends: Tensor, point: Tensor) -> Tensor:
        # After an overflow the search can fall off the end, and the token is fed before the host sees that.
        return torch.searchsorted(ends, point).clamp(max=len(ends) - 1)

    @staticmethod
    def _choice(token: Tensor, best_logit: Tensor) -> Tensor:
        return torch.cat([token, (best_logit.abs() < torch.inf).long()])
