"""What decoders share whose one-token step is recorded once, as a CUDA graph, and then replayed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, partial

import torch
from torch import Tensor
from torch.nn import functional

from ...common.text import first_line
from ..devices import require_cache_memory
from .base import CACHE_STEP, cache_capacity

Step = Callable[[], Tensor]
Recorder = Callable[[Step], Step]
"""Captures a step whose shapes and addresses never change, and returns a faster equivalent."""

WARM_UP_STEPS = 2


@cache
def _side_stream() -> torch.cuda.Stream:
    # There is only one, since cuBLAS keeps a workspace for each stream that it has run on.
    return torch.cuda.Stream()


def record_cuda_graph(step: Step) -> Step:
    # Libraries initialise and kernels compile on their first call, which is not allowed during a capture.
    side = _side_stream()
    side.wait_stream(torch.cuda.current_stream())
    try:
        with torch.cuda.stream(side):
            for _ in range(WARM_UP_STEPS):
                step()
    finally:
        torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    # The outer block restores the stream even if ending the capture raises.
    with torch.cuda.stream(side), torch.cuda.graph(graph, stream=side):
        result = step()

    def replay() -> Tensor:
        graph.replay()
        return result

    # The first replay uploads the graph, which must not be timed.
    replay()
    return replay


class RecordingDecoder(ABC):
    """A decoder with a preallocated KV cache. Without a recorder, it runs every step afresh."""

    prefill_chunk: int

    def __init__(self, name: str, device: torch.device, record: Recorder | None) -> None:
        self.notes: list[str] = []
        self._plain_name, self._recorded_name = name, f"{name}, CUDA graph"
        self._device, self._record = device, record
        self._caches: list[Tensor] = []
        """The KV cache's tensors. In each, the third of four dimensions is the position."""
        self._length = self._capacity = 0
        self._token = torch.zeros(1, dtype=torch.long, device=device)
        self._position = torch.zeros_like(self._token)
        self._recorded: dict[int, Step] = {}
        self._has_recorded = False

    @property
    def name(self) -> str:
        return self._recorded_name if self._recorded else self._plain_name

    @torch.no_grad()
    def reserve(self, tokens: int, threads: int) -> None:
        torch.set_num_threads(threads)
        if tokens <= self._capacity:
            return
        capacity = cache_capacity(max(tokens, self._length))
        token_bytes = sum(len(each) * each.shape[1] * each.shape[3] * each.itemsize for each in self._caches)
        # torch numbers Apple's one GPU, which is known everywhere else as "mps".
        require_cache_memory(str(self._device).replace("mps:0", "mps"), token_bytes * capacity, tokens)
        # If memory runs out half way, the next request starts again.
        self._recorded, self._capacity = {}, 0
        self._grow(capacity)
        self._capacity = capacity
        if self._record:
            self._record_steps(self._record)

    def rewind(self, length: int) -> int:
        if self._recorded and length < self._length:
            # A recorded step reads past the last token, and a mask does not hide a NaN left by an overflow.
            for each in self._caches:
                each[:, :, length : self._length].zero_()
        self._length = min(length, self._length)
        return self._length

    @torch.no_grad()
    def feed(self, tokens: Sequence[int]) -> Tensor:
        # A recurrent layer starts otherwise than it goes on, so no recorded step takes the first token.
        if len(tokens) == 1 and self._length:
            self._token.fill_(tokens[0])
            return self._advance()
        start, end = self._take_positions(len(tokens))
        positions = torch.arange(start, end, device=self._device)
        return self._forward(torch.tensor(tokens, device=self._device), positions, end)

    @torch.no_grad()
    def feed_from_device(self, token: Tensor) -> Tensor:
        """Like `feed`, for a token that the host need not know yet. It does not wait for the device."""
        self._token.copy_(token)
        return self._advance()

    @abstractmethod
    def _forward(self, tokens: Tensor, positions: Tensor, span: int) -> Tensor:
        """Attend over the first `span` positions of the cache, and return the last token's logits."""

    def _step(self, span: int) -> Tensor:
        """The step that is recorded. It must never wait for the device, or copy from the host."""
        return self._forward(self._token, self._position, span)

    def _spans(self) -> list[int]:
        """A step is recorded for each doubling, so that a short reply attends over less of the cache."""
        doublings = (CACHE_STEP << power for power in range(self._capacity.bit_length()))
        return sorted({min(span, self._capacity) for span in doublings})

    def _grow(self, capacity: int) -> None:
        for index, each in enumerate(self._caches):
            self._caches[index] = functional.pad(each, (0, 0, 0, capacity - each.shape[2]))

    def _take_positions(self, count: int) -> tuple[int, int]:
        # On a GPU, a write past the cache would break every later request too.
        if self._length + count > self._capacity:
            raise ValueError(f"no room was reserved for {count} tokens after {self._length}")
        self._length += count
        return self._length - count, self._length

    def _advance(self) -> Tensor:
        start, end = self._take_positions(1)
        self._position.fill_(start)
        for span, step in self._recorded.items():
            if end <= span:
                return step()
        return self._forward(self._token, self._position, end)

    def _record_steps(self, record: Recorder) -> None:
        # Recording runs the step. It does so at the first position, which every span has.
        self._position.zero_()
        first_entries = [each[:, :, 0].clone() for each in self._caches]
        try:
            self._recorded = {span: record(partial(self._step, span)) for span in self._spans()}
            self._has_recorded = True
        except Exception as error:
            # The first recording is part of the trial at load, which drops a decoder that fails.
            if not self._has_recorded:
                raise
            self._record = None
            cause = first_line(error)
            self.notes.append(
                f"Capturing a CUDA graph failed, so this lane runs the slower plain step: {cause}"
            )
        for each, entry in zip(self._caches, first_entries, strict=True):
            each[:, :, 0] = entry
