"""What the decoding loop needs from a model, whichever code runs it."""

from collections.abc import Sequence
from typing import Protocol

from torch import Tensor

CACHE_STEP = 256


class Decoder(Protocol):
    prefill_chunk: int
    """The most tokens to feed at once. It bounds scratch memory, and the wait for a cancellation."""
    notes: list[str]
    """What the user should know about how it runs."""

    def reserve(self, tokens: int, threads: int) -> None:
        """Before the start, make room for a sequence this long. What is cached stays."""
        ...

    def rewind(self, length: int) -> int:
        """Keep at most the first `length` cached tokens, and say how many were kept."""
        ...

    def feed(self, tokens: Sequence[int]) -> Tensor:
        """Append the tokens. The logits after the last one are valid until the next call."""
        ...


def cache_capacity(tokens: int) -> int:
    return -(-tokens // CACHE_STEP) * CACHE_STEP
