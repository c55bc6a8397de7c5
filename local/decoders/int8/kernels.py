"""The whole int8 forward pass in compiled code, for one token or a chunk of the prompt.

Every thread runs `forward` and takes numbered tasks from one shared counter. A task may start once all tasks
of earlier stages are done. So a thread that is preempted delays the others only by its current task, whereas
a barrier would make them wait for it at every stage.
"""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.core import config
from platformdirs import user_cache_path

from . import intrinsics
from .intrinsics import (
    GROUP,
    PANEL,
    TILE,
    atomic_increment,
    atomic_load,
    exp,
    fast_max,
    multiply_floats,
    multiply_row,
    multiply_tile,
    yield_core,
)

Array = np.ndarray[Any, Any]

MAX_LEVEL = np.float32(32767)
QUERY_BLOCK = 16
TOKENS_PER_TASK = 8
# Weight bytes times tokens. Longer tasks stream memory better; shorter ones balance the threads better.
WORK_PER_TASK = 1 << 19
SPINS_BEFORE_YIELDING = 2000
# A millisecond or two: long enough that a thread stays awake while the next token is sampled.
LINGER_SPINS = SPINS_BEFORE_YIELDING + 3000
FOREVER = 1 << 62
TAKEN, DONE = 0, 1
ZERO, ONE = np.float32(0), np.float32(1)

(NORM, QKV, ROTATE, ATTEND, GATHER, OUT, MLP_NORM, GATE_UP, ACTIVATE, DOWN) = STAGES = range(10)
STAGE_COUNT = len(STAGES)
HEAD = 4
"""The output head's index in `Model.matrices`, after a layer's four matrices."""

# numba's cache only notices changes to this file, and would keep running stale intrinsics.
_digest = hashlib.sha256(Path(intrinsics.__file__).read_bytes()).hexdigest()[:12]
config.__dict__["CACHE_DIR"] = str(user_cache_path("streamrace") / f"kernels-{_digest}")
# Without reference counting, threads that share an array do not contend for its cache line.
_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_inner: Any = njit(**_INNER_OPTIONS)
_entry: Any = njit(cache=True, nogil=True, **_OPTIONS)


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
    keys: Array
    """[layer, head, position // 16, head_size, position % 16]"""
    values: Array
    """[layer, head, head_size // 16, position, 16]"""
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
    attended: Array
    """`scores` and `attended` have a block of query rows for each thread."""
    logits: Array


@_inner
def normalise(out: Array, values: Array, weight: Array, epsilon: np.float32) -> None:
    squares = ZERO
    for i in range(len(weight)):
        squares += values[i] * values[i]
    gain = ONE / np.sqrt(squares / np.float32(len(weight)) + epsilon)
    for i in range(len(weight)):
        out[i] = values[i] * gain * weight[i]


@_inner
def quantise(levels: Array, steps: Array, values: Array, width: int) -> None:
    """Quantise activations to int16 with a scale per group, which preserves small values near an outlier."""
    for number in range(width // GROUP):
        source, target = values[number * GROUP :], levels[number * GROUP :]
        largest = np.float32(1e-20)
        for i in range(GROUP):
            largest = fast_max(largest, abs(source[i]))
        steps[number] = largest / MAX_LEVEL
        gain = MAX_LEVEL / largest
        for i in range(GROUP):
            target[i] = np.rint(source[i] * gain)


@_inner
def activate(gate_up: Array, inner: int) -> None:
    up = gate_up[inner:]
    for i in range(inner):
        gate_up[i] = gate_up[i] * up[i] / (ONE + exp(-gate_up[i]))


@_inner
def multiply(
    out: Array,
    levels: Array,
    steps: Array,
    panels: Array,
    add: bool,
    count: int,
    first: int,
    end: int,
) -> None:
    tiled = count - count % TILE
    for number in range(first, end):
        panel, column = panels[number], number * PANEL
        for row in range(0, tiled, TILE):
            multiply_tile(out[row:, column:], levels[row:], steps[row:], panel, add)
        for row in range(tiled, count):
            multiply_row(out[row:, column:], levels[row:], steps[row:], panel, add)


@_inner
def rotate(
    qkv: Array,
    bias: Array,
    qk_norm: Array,
    epsilon: np.float32,
    queries: Array,
    cache: Cache,
    layer: int,
    token: int,
    position: int,
) -> None:
    """Apply bias, QK norm and RoPE to one token, then store its queries, keys and values for attention."""
    kv_heads, _, size = queries.shape
    heads = len(bias) // size - 2 * kv_heads
    q_per_kv, half = heads // kv_heads, size // 2
    cos, sin = cache.cos[position], cache.sin[position]
    for i in range(len(bias)):
        qkv[i] += bias[i]
    for head in range(heads + kv_heads):
        low, high = qkv[head * size :], qkv[head * size + half :]
        if len(qk_norm):
            normalise(low, low, qk_norm[head], epsilon)
        for i in range(half):
            low[i], high[i] = low[i] * cos[i] - high[i] * sin[i], high[i] * cos[i] + low[i] * sin[i]
        if head < heads:
            query, gain = (
                queries[head // q_per_kv, token * q_per_kv + head % q_per_kv],
                ONE / np.sqrt(np.float32(size)),
            )
            for i in range(size):
                query[i] = low[i] * gain
        else:
            keys, values = (
                cache.keys[layer, head - heads, position // PANEL],
                cache.values[layer, head - heads],
            )
            for i in range(size):
                keys[i, position % PANEL] = low[i]
                values[i // PANEL, position, i % PANEL] = low[kv_heads * size + i]


@_inner
def softmax(scores: Array, count: int) -> None:
    largest, total = scores[0], ZERO
    for i in range(count):
        largest = fast_max(largest, scores[i])
    for i in range(count):
        scores[i] = exp(scores[i] - largest)
        total += scores[i]
    gain = ONE / total
    for i in range(count):
        scores[i] *= gain


@_inner
def attend(
    attended: Array,
    scores: Array,
    queries: Array,
    keys: Array,
    values: Array,
    first: int,
    rows: int,
    q_per_kv: int,
    start: int,
    window: int,
) -> None:
    """Compute attention for `rows` query rows starting at `first`, which all share one KV head."""
    size = queries.shape[1]
    oldest = max(start + first // q_per_kv - window + 1, 0)
    end = start + (first + rows - 1) // q_per_kv + 1
    for panel in range(oldest // PANEL, (end + PANEL - 1) // PANEL):
        for row in range(0, rows, TILE):
            multiply_floats(scores[row:, panel * PANEL :], queries[first + row :], keys[panel], size)
    for row in range(rows):
        line, position = scores[row], start + (first + row) // q_per_kv
        visible = max(position - window + 1, 0)
        softmax(line[visible:], position + 1 - visible)
        for i in range(oldest, visible):
            line[i] = ZERO
        for i in range(position + 1, end):
            line[i] = ZERO
    for panel in range(size // PANEL):
        for row in range(0, rows, TILE):
            multiply_floats(
                attended[row:, panel * PANEL :], scores[row:, oldest:], values[panel, oldest], end - oldest
            )


@_inner
def await_count(counter: Array, count: int, max_spins: int) -> None:
    for spin in range(max_spins):
        if atomic_load(counter) >= count:
            return
        if spin > SPINS_BEFORE_YIELDING:
            yield_core()


@_entry
def forward(
    model: Model,
    cache: Cache,
    scratch: Scratch,
    counters: Array,
    next_counters: Array,
    start: int,
    count: int,
    thread: int,
) -> None:
    """Run `count` tokens, whose embeddings are in `scratch.hidden`, from position `start`."""
    hidden, wide, levels, steps, queries, scores, attended, logits = scratch
    layers, threads = len(model.windows), len(scores)
    kv_heads, _, size = queries.shape
    q_per_kv = (model.qkv_bias.shape[1] // size - 2 * kv_heads) // kv_heads
    blocks = (count * q_per_kv + QUERY_BLOCK - 1) // QUERY_BLOCK
    ticket, earlier = atomic_increment(counters[TAKEN]), 0

    # Two more stages follow the last layer: the final norm, and the output head in place of qkv.
    for number in range(layers * STAGE_COUNT + 2):
        layer, stage = number // STAGE_COUNT, number % STAGE_COUNT
        final = layer == layers
        tokens = 1 if final else count
        matrix = HEAD if final else (stage > QKV) + (stage > OUT) + (stage > GATE_UP)
        panels = model.matrices[matrix][0 if final else layer]
        multiplying = stage in (QKV, OUT, GATE_UP, DOWN)
        if multiplying:
            tasks = min(threads * (1 + panels.size * tokens // (threads * WORK_PER_TASK)), len(panels))
        elif stage == ATTEND:
            tasks = kv_heads * blocks
        else:
            tasks = (tokens + TOKENS_PER_TASK - 1) // TOKENS_PER_TASK

        while ticket < earlier + tasks:
            task = ticket - earlier
            await_count(counters[DONE], earlier, FOREVER)
            if multiplying:
                residual = stage in (OUT, DOWN)
                out = logits if final else hidden if residual else wide
                first, end = len(panels) * task // tasks, len(panels) * (task + 1) // tasks
                multiply(out, levels, steps, panels, residual, tokens, first, end)
            elif stage == ATTEND:
                head, first = task // blocks, task % blocks * QUERY_BLOCK
                rows, window = min(count * q_per_kv - first, QUERY_BLOCK), model.windows[layer]
                keys, values = cache.keys[layer, head], cache.values[layer, head]
                attend(
                    attended[thread],
                    scores[thread],
                    queries[head],
                    keys,
                    values,
                    first,
                    rows,
                    q_per_kv,
                    start,
                    window,
                )
                for row in range(rows):
                    token, q_head = (first + row) // q_per_kv, (first + row) % q_per_kv
                    source, target = attended[thread, row], wide[token][(head * q_per_kv + q_head) * size :]
                    for i in range(size):
                        target[i] = source[i]
            else:
                for token in range(task * TOKENS_PER_TASK, min((task + 1) * TOKENS_PER_TASK, tokens)):
                    line = wide[token]
                    if stage == ROTATE:
                        bias, qk_norm = model.qkv_bias[layer], model.qk_norm[layer]
                        rotate(
                            line, bias, qk_norm, model.epsilon, queries, cache, layer, token, start + token
                        )
                        continue
                    if stage == GATHER:
                        width = kv_heads * q_per_kv * size
                    elif stage == ACTIVATE:
                        width = model.inner
                        activate(line, width)
                    else:
                        width, weight = hidden.shape[1], model.norms[2 * layer + (stage == MLP_NORM)]
                        normalise(line, hidden[count - 1 if final else token], weight, model.epsilon)
                    quantise(levels[token], steps[token], line, width)
            atomic_increment(counters[DONE])
            ticket = atomic_increment(counters[TAKEN])
        earlier += tasks

    if thread == 0:
        await_count(counters[DONE], earlier, FOREVER)
    else:
        await_count(next_counters[TAKEN], 1, LINGER_SPINS)
