"""The whole int8 forward pass in compiled code, for one token or a chunk of the prompt.

Every thread runs `forward` and draws numbered tasks from one counter. A task may start once all tasks of
earlier stages are done. So a thread that loses its core holds up the others only by the one task it has,
where a barrier would make them wait for it at every stage.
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
    current,
    exp,
    increment,
    larger,
    multiply_floats,
    multiply_row,
    multiply_tile,
    yield_core,
)

Array = np.ndarray[Any, Any]

LARGEST_LEVEL = np.float32(32767)
QUERY_BLOCK = 16
TOKENS_PER_TASK = 8
# Weight bytes times tokens. Longer tasks stream memory better, and shorter ones share out more evenly.
WORK_PER_TASK = 1 << 19
SPINS_BEFORE_YIELDING = 2000
# A millisecond or two: enough to span the sampling between two tokens without being put to sleep.
LINGER_SPINS = SPINS_BEFORE_YIELDING + 3000
FOREVER = 1 << 62
TAKEN, DONE = 0, 1
ZERO, ONE = np.float32(0), np.float32(1)

(NORM, QKV, ROTATE, ATTEND, GATHER, OUT, MLP_NORM, GATE_UP, ACTIVATE, DOWN) = STAGES = range(10)
STAGE_COUNT = len(STAGES)
HEAD = 4
"""Its place in `Model.matrices`, after the four of a layer."""

# numba would notice a change only in this file, and go on running stale intrinsics.
_digest = hashlib.sha256(Path(intrinsics.__file__).read_bytes()).hexdigest()[:12]
config.__dict__["CACHE_DIR"] = str(user_cache_path("streamrace") / f"kernels-{_digest}")
# With no reference counts, threads that view one array do not fight over its cache line.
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
    """[layer, head, head_size], with no heads for a model that has none."""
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
    """[token, column]: what a stage hands to the next."""
    levels: Array
    steps: Array
    """The activations as int16, and the step between levels in each group."""
    queries: Array
    """[key head, token and query head, head_size]"""
    scores: Array
    mixed: Array
    """These two have a block of query rows for each thread."""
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
    """Sixteen bits and a step for each group keep the small values beside an outlier."""
    for number in range(width // GROUP):
        source, target = values[number * GROUP :], levels[number * GROUP :]
        largest = np.float32(1e-20)
        for i in range(GROUP):
            largest = larger(largest, abs(source[i]))
        steps[number] = largest / LARGEST_LEVEL
        gain = LARGEST_LEVEL / largest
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
    """Finish one token's queries, keys and values, and put each where attention reads it."""
    kv_heads, _, size = queries.shape
    heads = len(bias) // size - 2 * kv_heads
    sharing, half = heads // kv_heads, size // 2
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
                queries[head // sharing, token * sharing + head % sharing],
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
        largest = larger(largest, scores[i])
    for i in range(count):
        scores[i] = exp(scores[i] - largest)
        total += scores[i]
    gain = ONE / total
    for i in range(count):
        scores[i] *= gain


@_inner
def attend(
    mixed: Array,
    scores: Array,
    queries: Array,
    keys: Array,
    values: Array,
    first: int,
    rows: int,
    sharing: int,
    start: int,
    window: int,
) -> None:
    """Attention for `rows` query rows from `first`, which all use one head's keys."""
    size = queries.shape[1]
    oldest = max(start + first // sharing - window + 1, 0)
    end = start + (first + rows - 1) // sharing + 1
    for panel in range(oldest // PANEL, (end + PANEL - 1) // PANEL):
        for row in range(0, rows, TILE):
            multiply_floats(scores[row:, panel * PANEL :], queries[first + row :], keys[panel], size)
    for row in range(rows):
        line, position = scores[row], start + (first + row) // sharing
        visible = max(position - window + 1, 0)
        softmax(line[visible:], position + 1 - visible)
        for i in range(oldest, visible):
            line[i] = ZERO
        for i in range(position + 1, end):
            line[i] = ZERO
    for panel in range(size // PANEL):
        for row in range(0, rows, TILE):
            multiply_floats(
                mixed[row:, panel * PANEL :], scores[row:, oldest:], values[panel, oldest], end - oldest
            )


@_inner
def await_count(counter: Array, count: int, most_spins: int) -> None:
    for spin in range(most_spins):
        if current(counter) >= count:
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
    hidden, wide, levels, steps, queries, scores, mixed, logits = scratch
    layers, threads = len(model.windows), len(scores)
    kv_heads, _, size = queries.shape
    sharing = (model.qkv_bias.shape[1] // size - 2 * kv_heads) // kv_heads
    blocks = (count * sharing + QUERY_BLOCK - 1) // QUERY_BLOCK
    ticket, earlier = increment(counters[TAKEN]), 0

    # After the last layer come two more stages: the final norm, and the head in the place of qkv.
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
                rows, window = min(count * sharing - first, QUERY_BLOCK), model.windows[layer]
                keys, values = cache.keys[layer, head], cache.values[layer, head]
                attend(
                    mixed[thread],
                    scores[thread],
                    queries[head],
                    keys,
                    values,
                    first,
                    rows,
                    sharing,
                    start,
                    window,
                )
                for row in range(rows):
                    token, sharer = (first + row) // sharing, (first + row) % sharing
                    source, target = mixed[thread, row], wide[token][(head * sharing + sharer) * size :]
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
                        width = kv_heads * sharing * size
                    elif stage == ACTIVATE:
                        width = model.inner
                        activate(line, width)
                    else:
                        width, weight = hidden.shape[1], model.norms[2 * layer + (stage == MLP_NORM)]
                        normalise(line, hidden[count - 1 if final else token], weight, model.epsilon)
                    quantise(levels[token], steps[token], line, width)
            increment(counters[DONE])
            ticket = increment(counters[TAKEN])
        earlier += tasks

    if thread == 0:
        await_count(counters[DONE], earlier, FOREVER)
    else:
        await_count(next_counters[TAKEN], 1, LINGER_SPINS)
