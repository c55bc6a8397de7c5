"""The int8 Llama decoder for CPUs, which calls the compiled kernels."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ...devices import require_cache_memory
from ..base import Array, cache_capacity
from .kernels import forward
from .layout import SPAN, PackedWeights, new_cache, new_counters, new_scratch

# Logits this close to the best are recomputed exactly. It is about ten times the quantisation error.
RESCORE_MARGIN = 0.5
MAX_RESCORED = 64


class Int8Decoder:
    name = "int8"

    def __init__(self, weights: PackedWeights) -> None:
        self.prefill_chunk = 128
        self.notes: list[str] = []
        self._shape, self._model, self._embedding, self._exact_head = weights
        self._length = self._capacity = self._threads = 0
        self._cache = new_cache(self._shape, 0)
        self._counters = new_counters()
        self._executor = ThreadPoolExecutor()

    def reserve(self, tokens: int, threads: int) -> None:
        if tokens <= self._capacity and threads == self._threads:
            return
        if tokens > self._capacity:
            self._grow_cache(tokens)
        self._scratch = new_scratch(self._shape, self.prefill_chunk, self._capacity, threads)
        if threads != self._threads:
            self._executor.shutdown()
            self._executor, self._threads = ThreadPoolExecutor(max(threads - 1, 1)), threads

    def rewind(self, length: int) -> int:
        self._length = min(length, self._length)
        return self._length

    def feed(self, tokens: Sequence[int]) -> Array:
        start, count = self._length, len(tokens)
        # The kernels do no bounds checks.
        if not 0 < count <= min(self.prefill_chunk, self._capacity - start):
            raise ValueError(f"no room was reserved for {count} tokens after {start}")
        self._scratch.hidden[:count] = _as_floats(self._embedding[list(tokens)])
        # Each step has its own counters, so a thread that starts late finds nothing left to do.
        counters, self._counters = self._counters, new_counters()
        step = (self._model, self._cache, self._scratch, counters, self._counters, start, count)
        for thread in range(1, self._threads):
            self._executor.submit(forward, *step, thread)
        forward(*step, 0)
        self._length += count
        logits = self._scratch.logits[0, : self._shape.vocabulary]
        self._rescore_top_logits(logits)
        return logits

    def _rescore_top_logits(self, logits: Array) -> None:
        """Recompute the top logits from the original weights. It is cheap, and int8 can flip near ties."""
        final_state = self._scratch.wide[0, : self._shape.hidden]
        close = np.flatnonzero(logits > logits.max() - RESCORE_MARGIN)[:MAX_RESCORED]
        if len(close) > 1:
            logits[close] = _as_floats(self._exact_head[close]) @ final_state

    def _grow_cache(self, tokens: int) -> None:
        capacity = cache_capacity(tokens)
        require_cache_memory("cpu", self._shape.cache_values(capacity) * 2, tokens)
        old, new = self._cache, new_cache(self._shape, capacity)
        spans = self._capacity // SPAN
        new.levels[:, :, :spans], new.steps[:, :, :spans] = old.levels, old.steps
        self._cache, self._capacity = new, capacity


def _as_floats(rows: Array) -> Array:
    # A bfloat16 is the upper half of a float32.
    return (
        (rows.astype(np.int32) << 16).view(np.float32) if rows.dtype == np.int16 else rows.astype(np.float32)
    )
