"""The interface between the decoding loop and a model's forward pass."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

    Logits = np.ndarray[Any, Any] | Tensor

Array = np.ndarray[Any, Any]

CACHE_STEP = 256


class Decoder(Protocol):
    prefill_chunk: int
    """The most tokens to feed at once. It bounds scratch memory and how long cancelling takes."""
    notes: list[str]
    """Messages for the user about how the model runs, such as a fallback to a slower path."""

    @property
    def name(self) -> str:
        """Which decoder this is, as the lane's facts report it."""
        ...

    def reserve(self, tokens: int, threads: int) -> None:
        """Allocate the KV cache for a sequence this long, before the race starts. Cached tokens are kept."""
        ...

    def rewind(self, length: int) -> int:
        """Truncate the KV cache to at most `length` tokens, and return how many were kept."""
        ...

    def feed(self, tokens: Sequence[int]) -> "Logits":
        """Append the tokens and return the last one's logits, which are valid until the next call."""
        ...


def cache_capacity(tokens: int) -> int:
    return -(-tokens // CACHE_STEP) * CACHE_STEP


def on_host(logits: "Logits") -> Array:
    """The logits as floats in main memory. For a GPU's, this waits until its step has finished."""
    return logits if isinstance(logits, np.ndarray) else logits.float().cpu().numpy()
