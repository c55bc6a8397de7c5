"""The interface between the decoding loop and a model's forward pass."""

from collections.abc import Sequence
from typing import Protocol

from torch import Tensor

CACHE_STEP = 256


class Decoder(Protocol):
    prefill_chunk: int
    """The most tokens to feed at once. It bounds scratch memory and how long cancelling takes."""
    notes: list[str]
    """Messages for the user about how the model runs, such as a fallback to a slower path."""

    def reserve(self, tokens: int, threads: int) -> None:
        """Allocate the KV cache for a sequence this long, before the race starts. Cached tokens are kept."""
        ...

    def rewind(self, length: int) -> int:
        """Truncate the KV cache to at most `length` tokens, and return how many were kept."""
        ...

    def feed(self, tokens: Sequence[int]) -> Tensor:
        """Append the tokens and return the last one's logits, which are valid until the next call."""
        ...


def cache_capacity(tokens: int) -> int:
    return -(-tokens // CACHE_STEP) * CACHE_STEP
