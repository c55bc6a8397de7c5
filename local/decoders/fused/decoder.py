"""The Llama decoder whose step is six kernels a layer. It reads a prompt as the torch decoder does."""

from typing import Any

import torch
from torch import Tensor
from triton import cdiv, next_power_of_2

from ..llama_torch import TorchDecoder
from ..llama_weights import LoadedWeights
from ..recording import Recorder
from . import kernels

# These sizes come from the cards' specifications and the compiler's output, not from timing on a card.
TILE_WEIGHTS = 8192
WEIGHTS_PER_WARP = 2048
MAX_WARPS = 16
# With the usual eight KV heads, there is a split for nearly each of an H100's multiprocessors.
SPLITS = 16
# At 16 bits. A block of twice the bytes would not fit a consumer card's shared memory.
POSITIONS = 64
# Triton multiplies no smaller matrix.
MIN_SIDE = 16


class FusedDecoder(TorchDecoder):
    def __init__(self, weights: LoadedWeights, record: Recorder, overlap: bool) -> None:
        super().__init__(weights, record)
        self._recorded_name = "fused, overlapped" if overlap else "fused"
        self._launch: dict[str, Any] = {"OVERLAP": overlap, "launch_pdl": overlap}
        shape, new = weights.shape, weights.embedding.new_empty
        self._qkv, self._attended = new(shape.qkv_width), new(shape.heads * shape.head_size)
        self._inner, self._logits = new(shape.inner), new(shape.vocabulary)
        self._parts = new(shape.heads, SPLITS, shape.head_size, dtype=torch.float32)
        self._log_masses = new(shape.heads, SPLITS, dtype=torch.float32)

    def _spans(self) -> list[int]:
        return [self._capacity]

    def _step(self, span: int) -> Tensor:
        weights, [caches] = self._weights, self._caches
        hidden = weights.embedding[self._token]
        for layer, cache, window in zip(weights.layers, caches, weights.shape.windows, strict=True):
            self._project(layer.qkv, hidden, self._qkv, layer.attention_norm, layer.qkv_bias)
            self._attend(layer.qk_norm, cache, window)
            self._project(layer.out, self._attended, hidden, residual=True)
            self._project(layer.gate_up, hidden, self._inner, layer.mlp_norm, gated=True)
            self._project(layer.down, self._inner, hidden, residual=True)
        self._project(weights.head, hidden, self._logits, weights.final_norm)
        return self._logits

    def _project(
        self,
        weight: Tensor,
        source: Tensor,
        target: Tensor,
        norm: Tensor | None = None,
        bias: Tensor | None = None,
        gated: bool = False,
        residual: bool = False,
    ) -> None:
        height, width = target.numel(), source.numel()
        # The kernels do no bounds checks, and a checkpoint need not agree with its config.
        if weight.shape != (height * (1 + gated), width) or not weight.is_contiguous():
            raise ValueError(f"a weight of shape {tuple(weight.shape)} is not as the model's config says")
        # A program holds whole rows in registers, so that it can fetch them before its input is ready.
        columns = next_power_of_2(width)
        row_weights = columns * (1 + gated)
        rows = max(TILE_WEIGHTS // row_weights, 1)
        kernel: Any = kernels.project[(cdiv(height, rows),)]
        kernel(
            *(weight, source, target, norm, bias, self._weights.shape.epsilon),
            *(height, width, rows, columns, gated, residual),
            num_warps=min(rows * row_weights // WEIGHTS_PER_WARP, MAX_WARPS),
            **self._launch,
        )

    def _attend(self, norms: Tensor | None, cache: Tensor, window: int) -> None:
        shape = self._weights.shape
        lanes = max(next_power_of_2(shape.head_size), MIN_SIDE)
        queries = max(next_power_of_2(shape.heads // shape.kv_heads), MIN_SIDE)
        positions = POSITIONS * 2 // cache.itemsize
        attend: Any = kernels.attend[(shape.kv_heads, SPLITS)]
        attend(
            *(self._qkv, norms, self._cos, self._sin, self._position, cache, self._parts, self._log_masses),
            *(cache.shape[1], window, shape.epsilon),
            *(shape.heads, shape.kv_heads, shape.head_size, lanes, queries, SPLITS, positions),
            **self._launch,
        )
        join: Any = kernels.join[(shape.heads,)]
        join(self._parts, self._log_masses, self._attended, shape.head_size, lanes, SPLITS, **self._launch)
