"""The dimensions of a Llama-family model, which the tuned decoders share."""

from dataclasses import dataclass

import numpy as np

from .base import Array

NO_WINDOW = 1 << 30


@dataclass(frozen=True)
class Shape:
    vocabulary: int
    hidden: int
    inner: int
    heads: int
    kv_heads: int
    head_size: int
    windows: tuple[int, ...]
    """For each layer, how many positions a token attends to, its own included."""
    epsilon: float
    frequencies: tuple[float, ...]
    rope_gain: float = 1.0
    qkv_bias: bool = False
    qk_norm: bool = False

    @property
    def layers(self) -> int:
        return len(self.windows)

    @property
    def qkv_width(self) -> int:
        return (self.heads + 2 * self.kv_heads) * self.head_size

    def matrices(self) -> list[tuple[int, int, int]]:
        """The (layers, rows, columns) of qkv, out, gate_up, down and the output head."""
        return [
            (self.layers, self.qkv_width, self.hidden),
            (self.layers, self.hidden, self.heads * self.head_size),
            (self.layers, 2 * self.inner, self.hidden),
            (self.layers, self.hidden, self.inner),
            (1, self.vocabulary, self.hidden),
        ]

    def cache_values(self, tokens: int) -> int:
        return 2 * self.layers * self.kv_heads * self.head_size * tokens

    def rotations(self, positions: int) -> tuple[Array, Array]:
        """The RoPE cosines and sines, each [position, head_size / 2]."""
        angles = np.arange(positions, dtype=np.float32)[:, None] * np.array(self.frequencies, np.float32)
        return np.cos(angles) * self.rope_gain, np.sin(angles) * self.rope_gain
