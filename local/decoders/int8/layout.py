"""How the int8 decoder's weights, KV cache and scratch space lie in memory.

A matrix is split into panels of 16 rows, so that one pass reads memory sequentially and each SIMD lane sums
one row:

    panel = group*        group = (16 rows x 2 columns of int8)*, then 16 bfloat16 scales
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..base import CACHE_STEP, Array
from ..llama_shape import Shape

PANEL = 16
# Columns that share a scale. Longer groups are faster and less exact; past 516, a sum could overflow int32.
GROUP = 32
WEIGHT_BYTES = GROUP * PANEL
GROUP_BYTES = WEIGHT_BYTES + PANEL * 2
CACHE_LINE = 64
MAX_LEVEL = 32767
# Keeps a group of zeros from being divided by zero.
MIN_SCALE = 1e-20
QUERY_BLOCK = 16
# Attention is computed for this many positions at a time, so that threads can share one long head.
SPAN = CACHE_STEP
KEY_BLOCK = 64
KEYS, VALUES = 0, 1


class Model(NamedTuple):
    matrices: tuple[Array, ...]
    """qkv, out, gate_up, down and head, each [layer, panel, byte]."""
    norms: Array
    """Two rows for each layer, then the final one."""
    qkv_bias: Array
    qk_norm: Array
    """[layer, head, head_size], with zero heads if the model has no QK norm."""
    windows: Array
    inner: int
    epsilon: np.float32


class Cache(NamedTuple):
    """Keys and values are int16, since a long prompt's cache is as slow to read as the weights."""

    levels: Array
    """[layer, head, span, KEYS or VALUES, level]. A span's keys are [position // 64, head_size,
    position % 64], and its values [position, head_size]."""
    steps: Array
    """[layer, head, span, KEYS or VALUES, position]: the scale of each key and value."""
    cos: Array
    sin: Array


class Scratch(NamedTuple):
    hidden: Array
    wide: Array
    """[token, column]: each stage's output, and the next one's input."""
    levels: Array
    steps: Array
    """`levels` holds the activations quantised to int16, and `steps` the scale of each group."""
    queries: Array
    """[KV head, token and query head, head_size]"""
    scores: Array
    """A block of query rows for each thread."""
    attended: Array
    """[KV head, span, token and query head, head_size + 2]: a span's weighted sum of values, its highest
    score, and the sum of its weights relative to that score."""
    logits: Array


class PackedWeights(NamedTuple):
    shape: Shape
    model: Model
    embedding: Array
    head: Array
    """These two keep their original precision. numpy has no bfloat16, so that is held as int16."""


def fits_kernels(shape: Shape) -> bool:
    """Whether the model divides into the kernels' panels of 16 rows and groups of 32 columns."""
    columns = (shape.hidden, shape.inner, shape.heads * shape.head_size)
    return not (shape.head_size % 16 or any(count % 32 for count in columns))


def zeros(*shape: int, dtype: Any = np.float32) -> Array:
    """A zeroed array: cache-line aligned, on huge pages (`empty` requests them) and already paged in."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + CACHE_LINE, np.uint8)
    block.fill(0)
    skip = -block.ctypes.data % CACHE_LINE
    return block[skip : skip + size].view(dtype).reshape(shape)


def new_counters() -> Array:
    return np.zeros((2, 2 * CACHE_LINE // 8), np.int64)


def new_cache(shape: Shape, capacity: int) -> Cache:
    cos, sin = shape.rotations(capacity)
    spans = (shape.layers, shape.kv_heads, capacity // SPAN, 2)
    return Cache(zeros(*spans, SPAN * shape.head_size, dtype=np.int16), zeros(*spans, SPAN), cos, sin)


def new_scratch(shape: Shape, chunk: int, capacity: int, threads: int) -> Scratch:
    # The padding keeps rows from being a power of two apart, where they would collide in the CPU cache.
    widest = max(shape.hidden, shape.qkv_width, 2 * shape.inner) + PANEL
    longest_input = max(shape.hidden, shape.heads * shape.head_size, shape.inner) + 2 * PANEL
    query_rows = chunk * shape.heads // shape.kv_heads
    return Scratch(
        hidden=zeros(chunk, shape.hidden),
        wide=zeros(chunk, widest),
        levels=zeros(chunk, longest_input, dtype=np.int16),
        steps=zeros(chunk, longest_input // GROUP),
        queries=zeros(shape.kv_heads, query_rows, shape.head_size),
        scores=zeros(threads, QUERY_BLOCK, SPAN + PANEL),
        attended=zeros(shape.kv_heads, capacity // SPAN, query_rows, shape.head_size + PANEL),
        logits=zeros(1, shape.vocabulary + PANEL),
    )


def new_model(shape: Shape) -> Model:
    return Model(
        matrices=tuple(
            zeros(layers, -(-rows // PANEL), columns // GROUP * GROUP_BYTES, dtype=np.int8)
            for layers, rows, columns in shape.matrices()
        ),
        norms=zeros(2 * shape.layers + 1, shape.hidden),
        qkv_bias=zeros(shape.layers, shape.qkv_width),
        qk_norm=zeros(shape.layers, shape.heads + shape.kv_heads if shape.qk_norm else 0, shape.head_size),
        windows=np.array(shape.windows, np.int64),
        inner=shape.inner,
        epsilon=np.float32(shape.epsilon),
    )
