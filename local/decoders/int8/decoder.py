"""The int8 Llama decoder for CPUs: quantises and packs the weights, and calls the compiled kernels."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...devices import require_cache_memory
from ..base import cache_capacity
from ..llama_weights import Shape, Weights
from .intrinsics import CACHE_LINE, GROUP, GROUP_BYTES, PANEL, WEIGHT_BYTES
from .kernels import QUERY_BLOCK, Array, Cache, Model, Scratch, forward

PANELS_PACKED_AT_ONCE = 64
# Logits this close to the best are recomputed exactly. It is about ten times the quantisation error.
RESCORE_MARGIN = 0.5
MAX_RESCORED = 64


class Int8Decoder:
    def __init__(self, weights: Weights) -> None:
        self.prefill_chunk = 128
        self.notes: list[str] = []
        self._shape = weights.shape
        self._model = _pack_model(weights)
        self._embedding = weights.embedding().clone()
        # An untied head stays memory-mapped, since few of its rows are ever read.
        self._exact_head = self._embedding if weights.tied else weights.head()
        self._length = self._capacity = self._threads = 0
        self._cache = _new_cache(self._shape, 0)
        self._counters = _new_counters()
        self._executor = ThreadPoolExecutor()

    def reserve(self, tokens: int, threads: int) -> None:
        # torch only looks up embeddings and samples here. Its idle threads would spin and slow ours.
        torch.set_num_threads(1)
        if tokens <= self._capacity and threads == self._threads:
            return
        if tokens > self._capacity:
            self._grow_cache(tokens)
        self._scratch = _new_scratch(self._shape, self.prefill_chunk, self._capacity, threads)
        self._hidden = torch.from_numpy(self._scratch.hidden)
        self._logits = torch.from_numpy(self._scratch.logits)[0, : self._shape.vocabulary]
        if threads != self._threads:
            self._executor.shutdown()
            self._executor, self._threads = ThreadPoolExecutor(max(threads - 1, 1)), threads

    def rewind(self, length: int) -> int:
        self._length = min(length, self._length)
        return self._length

    def feed(self, tokens: Sequence[int]) -> Tensor:
        start, count = self._length, len(tokens)
        # The kernels do no bounds checks.
        if not 0 < count <= min(self.prefill_chunk, self._capacity - start):
            raise ValueError(f"no room was reserved for {count} tokens after {start}")
        self._hidden[:count] = self._embedding[tokens[0] if count == 1 else torch.tensor(tokens)]
        # Each step has its own counters, so a thread that starts late finds nothing left to do.
        counters, self._counters = self._counters, _new_counters()
        step = (self._model, self._cache, self._scratch, counters, self._counters, start, count)
        for thread in range(1, self._threads):
            self._executor.submit(forward, *step, thread)
        forward(*step, 0)
        self._length += count
        self._rescore_top_logits()
        return self._logits

    def _rescore_top_logits(self) -> None:
        """Recompute the top logits from the original weights. It is cheap, and int8 can flip near ties."""
        logits, final_state = self._logits.numpy(), self._scratch.wide[0, : self._shape.hidden]
        close = np.flatnonzero(logits > logits.max() - RESCORE_MARGIN)[:MAX_RESCORED]
        if len(close) > 1:
            logits[close] = self._exact_head[torch.from_numpy(close)].float().numpy() @ final_state

    def _grow_cache(self, tokens: int) -> None:
        capacity = cache_capacity(tokens)
        require_cache_memory("cpu", self._shape.cache_values(capacity) * 4, tokens)
        old, new = self._cache, _new_cache(self._shape, capacity)
        panels = -(-self._length // PANEL)
        new.keys[:, :, :panels] = old.keys[:, :, :panels]
        new.values[:, :, :, : self._length] = old.values[:, :, :, : self._length]
        self._cache, self._capacity = new, capacity


def _zeros(*shape: int, dtype: Any = np.float32) -> Array:
    """A zeroed array: cache-line aligned, on huge pages (`empty` requests them) and already paged in."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + CACHE_LINE, np.uint8)
    block.fill(0)
    skip = -block.ctypes.data % CACHE_LINE
    return block[skip : skip + size].view(dtype).reshape(shape)


def _new_counters() -> Array:
    return np.zeros((2, 2 * CACHE_LINE // 8), np.int64)


def _new_cache(shape: Shape, capacity: int) -> Cache:
    cos, sin = shape.rotations(capacity)
    return Cache(
        keys=_zeros(shape.layers, shape.kv_heads, capacity // PANEL, shape.head_size, PANEL),
        values=_zeros(shape.layers, shape.kv_heads, shape.head_size // PANEL, capacity, PANEL),
        cos=cos.numpy(),
        sin=sin.numpy(),
    )


def _new_scratch(shape: Shape, chunk: int, capacity: int, threads: int) -> Scratch:
    # The padding keeps rows from being a power of two apart, where they would collide in the CPU cache.
    widest = max(shape.hidden, shape.qkv_width, 2 * shape.inner) + PANEL
    longest_input = max(shape.hidden, shape.heads * shape.head_size, shape.inner) + 2 * PANEL
    return Scratch(
        hidden=_zeros(chunk, shape.hidden),
        wide=_zeros(chunk, widest),
        levels=_zeros(chunk, longest_input, dtype=np.int16),
        steps=_zeros(chunk, longest_input // GROUP),
        queries=_zeros(shape.kv_heads, chunk * shape.heads // shape.kv_heads, shape.head_size),
        scores=_zeros(threads, QUERY_BLOCK, capacity + PANEL),
        attended=_zeros(threads, QUERY_BLOCK, shape.head_size),
        logits=_zeros(1, shape.vocabulary + PANEL),
    )


def _pack_model(weights: Weights) -> Model:
    shape = weights.shape
    sizes = [
        (shape.layers, shape.qkv_width, shape.hidden),
        (shape.layers, shape.hidden, shape.heads * shape.head_size),
        (shape.layers, 2 * shape.inner, shape.hidden),
        (shape.layers, shape.hidden, shape.inner),
        (1, shape.vocabulary, shape.hidden),
    ]
    model = Model(
        matrices=tuple(
            _zeros(layers, -(-rows // PANEL), columns // GROUP * GROUP_BYTES, dtype=np.int8)
            for layers, rows, columns in sizes
        ),
        norms=_zeros(2 * shape.layers + 1, shape.hidden),
        qkv_bias=_zeros(shape.layers, shape.qkv_width),
        qk_norm=_zeros(shape.layers, shape.heads + shape.kv_heads if shape.qk_norm else 0, shape.head_size),
        windows=np.array(shape.windows, np.int64),
        inner=shape.inner,
        epsilon=np.float32(shape.epsilon),
    )
    for index, layer in enumerate(weights.layers()):
        for packed, matrix in zip(
            model.matrices, (layer.qkv, layer.out, layer.gate_up, layer.down), strict=False
        ):
            _pack_matrix(packed[index], matrix)
        model.norms[2 * index] = layer.attention_norm.float().numpy()
        model.norms[2 * index + 1] = layer.mlp_norm.float().numpy()
        if layer.qkv_bias is not None:
            model.qkv_bias[index] = layer.qkv_bias.float().numpy()
        if layer.qk_norm is not None:
            model.qk_norm[index] = layer.qk_norm.float().numpy()
    model.norms[-1] = weights.final_norm().float().numpy()
    _pack_matrix(model.matrices[-1][0], weights.head())
    return model


def _pack_matrix(panels: Array, matrix: Tensor) -> None:
    targets = torch.from_numpy(panels).unflatten(-1, (-1, GROUP_BYTES)).split(PANELS_PACKED_AT_ONCE)
    for target, rows in zip(targets, matrix.split(PANELS_PACKED_AT_ONCE * PANEL), strict=True):
        padded = functional.pad(rows.float(), (0, 0, 0, -len(rows) % PANEL))
        values = padded.view(len(target), PANEL, -1, GROUP)
        scales = (values.abs().amax(-1, keepdim=True).clamp_(min=1e-20) / 127).bfloat16()
        levels = (values / scales.float()).round_().clamp_(-127, 127).to(torch.int8)
        # Viewed as int16, two neighbouring columns of a row move together.
        pairs = levels.view(torch.int16).permute(0, 2, 3, 1)
        target[..., :WEIGHT_BYTES].view(torch.int16).unflatten(-1, (GROUP // 2, PANEL)).copy_(pairs)
        target[..., WEIGHT_BYTES:].view(torch.bfloat16).copy_(scales[..., 0].transpose(1, 2))
