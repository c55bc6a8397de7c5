"""The whole int8 forward pass in compiled code, for one token or a chunk of the prompt.

Every thread runs `forward` and takes numbered tasks from one shared counter. A task may start once all tasks
of earlier stages are done. So a thread that is preempted delays the others only by its current task, whereas
a barrier would make them wait for it at every stage.
"""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.core import config
from numba.core.registry import cpu_target

from ....common.paths import cache_folder
from ..base import Array
from . import intrinsics, layout
from .intrinsics import (
    TILE,
    TILE_COLUMNS,
    TILE_PANELS,
    atomic_increment,
    atomic_load,
    exp,
    fast_max,
    multiply_cache_panel,
    multiply_cache_tile,
    multiply_row,
    multiply_tile,
    quantise_group,
    yield_core,
)
from .layout import (
    GROUP,
    KEY_BLOCK,
    KEYS,
    MAX_LEVEL,
    MIN_SCALE,
    PANEL,
    QUERY_BLOCK,
    SPAN,
    VALUES,
    Cache,
    Model,
    Scratch,
)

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
Place = tuple[int, int, int]
"""A layer, a KV head and a span of the cache."""

# numba's cache only notices changes to this file, and would keep running stale intrinsics.
_sources = b"".join(Path(module.__file__ or "").read_bytes() for module in (intrinsics, layout))
CACHE_FOLDER = cache_folder() / f"kernels-{hashlib.sha256(_sources).hexdigest()[:12]}"
config.__dict__["CACHE_DIR"] = str(CACHE_FOLDER)
# Without reference counting, threads that share an array do not contend for its cache line.
_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# A function that is not inlined is optimised twice over. The process that compiles it would run one version,
# and later processes the other, which rounds differently.
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
_inner: Any = njit(**_INNER_OPTIONS)
_entry: Any = njit(cache=True, nogil=True, **_OPTIONS)
# numba would do this at the first call. Here, it overlaps the reading of a cached model.
cpu_target.target_context.refresh()  # pyright: ignore[reportAttributeAccessIssue]


@_inner
def normalise(out: Array, values: Array, weight: Array, epsilon: np.float32) -> None:
    squares = ZERO
    for i in range(len(weight)):
        squares += values[i] * values[i]
    gain = ONE / np.sqrt(squares / np.float32(len(weight)) + epsilon)
    for i in range(len(weight)):
        out[i] = values[i] * gain * weight[i]


@_inner
def quantisation_step(values: Array, count: int) -> np.float32:
    largest = np.float32(MIN_SCALE)
    for i in range(count):
        largest = fast_max(largest, abs(values[i]))
    return largest / np.float32(MAX_LEVEL)


@_inner
def quantise(levels: Array, steps: Array, values: Array, width: int) -> None:
    """Quantise activations to int16 with a scale per group, which preserves small values near an outlier."""
    for number in range(width // GROUP):
        steps[number] = quantise_group(levels[number * GROUP :], values[number * GROUP :])


@_inner
def activate(gate_up: Array, inner: int) -> None:
    up = gate_up[inner:]
    for i in range(inner):
        gate_up[i] = gate_up[i] * up[i] / (ONE + exp(-gate_up[i]))


@_inner
def multiply(
    out: Array, scratch: Scratch, panels: Array, add: bool, count: int, first: int, end: int
) -> None:
    levels, steps = scratch.levels, scratch.steps
    for number in range(first, end, TILE_PANELS):
        width = min(end - number, TILE_PANELS)
        tiled = count - count % TILE if width == TILE_PANELS else 0
        for row in range(0, tiled, TILE):
            multiply_tile(out[row:, number * PANEL :], levels[row:], steps[row:], panels[number:], add)
        for panel in range(number, number + width):
            for row in range(tiled, count):
                multiply_row(out[row:, panel * PANEL :], levels[row:], steps[row:], panels[panel:], add)


@_inner
def rotate(model: Model, cache: Cache, scratch: Scratch, layer: int, token: int, position: int) -> None:
    """Apply bias, QK norm and RoPE to one token, then store its queries, keys and values for attention."""
    qkv, queries = scratch.wide[token], scratch.queries
    bias, qk_norm = model.qkv_bias[layer], model.qk_norm[layer]
    kv_heads, _, size = queries.shape
    heads = len(bias) // size - 2 * kv_heads
    q_per_kv, half, gain = heads // kv_heads, size // 2, ONE / np.sqrt(np.float32(size))
    cos, sin = cache.cos[position], cache.sin[position]
    for i in range(len(bias)):
        qkv[i] += bias[i]
    for head in range(heads + kv_heads):
        low, high = qkv[head * size :], qkv[head * size + half :]
        if len(qk_norm):
            normalise(low, low, qk_norm[head], model.epsilon)
        for i in range(half):
            low[i], high[i] = low[i] * cos[i] - high[i] * sin[i], high[i] * cos[i] + low[i] * sin[i]
        if head < heads:
            query = queries[head // q_per_kv, token * q_per_kv + head % q_per_kv]
            for i in range(size):
                query[i] = low[i] * gain
        else:
            place = (layer, head - heads, position // SPAN)
            store(cache.levels[place], cache.steps[place], low, low[kv_heads * size :], size, position % SPAN)


@_inner
def store(levels: Array, steps: Array, key: Array, value: Array, size: int, position: int) -> None:
    """Quantise one head's key and value into their span of the cache."""
    steps[KEYS, position] = key_step = quantisation_step(key, size)
    steps[VALUES, position] = value_step = quantisation_step(value, size)
    key_gain, value_gain = ONE / key_step, ONE / value_step
    keys = levels[KEYS][position // KEY_BLOCK * KEY_BLOCK * size + position % KEY_BLOCK :]
    values = levels[VALUES][position * size :]
    for i in range(size):
        keys[i * KEY_BLOCK] = np.rint(key[i] * key_gain)
    for i in range(size):
        values[i] = np.rint(value[i] * value_gain)


@_inner
def multiply_cache(out: Array, left: Array, right: Array, rows: int, columns: int, depth: int) -> None:
    tiled = columns - columns % TILE_COLUMNS
    for row in range(0, rows, TILE):
        for column in range(0, tiled, TILE_COLUMNS):
            multiply_cache_tile(out[row:, column:], left[row:], right[column:], columns, depth)
        for column in range(tiled, columns, PANEL):
            multiply_cache_panel(out[row:, column:], left[row:], right[column:], columns, depth)


@_inner
def weigh(scores: Array, key_steps: Array, value_steps: Array, totals: Array) -> None:
    """Turn scores into the weights of the values' levels. `merge_spans` finishes the softmax."""
    largest, total = scores[0] * key_steps[0], ZERO
    for i in range(len(scores)):
        scores[i] *= key_steps[i]
        largest = fast_max(largest, scores[i])
    for i in range(len(scores)):
        weight = exp(scores[i] - largest)
        total += weight
        scores[i] = weight * value_steps[i]
    totals[0], totals[1] = largest, total


@_inner
def attend(
    cache: Cache, scratch: Scratch, thread: int, place: Place, first: int, rows: int, start: int, window: int
) -> None:
    """Attend over one span of the cache, for `rows` of its head's query rows from `first`."""
    _, head, span = place
    levels, steps = cache.levels[place], cache.steps[place]
    queries, scores, attended = scratch.queries[head], scratch.scores[thread], scratch.attended[head, span]
    size, q_per_kv = queries.shape[1], len(queries) // len(scratch.hidden)
    start -= span * SPAN
    oldest = max(start + first // q_per_kv - window + 1, 0)
    end = min(start + (first + rows - 1) // q_per_kv + 1, SPAN)
    if oldest >= end:
        return
    for column in range(oldest - oldest % KEY_BLOCK, end, KEY_BLOCK):
        keys = levels[KEYS][column * size :]
        multiply_cache(scores[:, column:], queries[first:], keys, rows, KEY_BLOCK, size)
    for row in range(rows):
        line, position = scores[row], start + (first + row) // q_per_kv
        low, high = max(position - window + 1, 0), min(max(position + 1, 0), SPAN)
        if low < high:
            weigh(line[low:high], steps[KEYS][low:], steps[VALUES][low:], attended[first + row][size:])
        for i in range(oldest, min(low, end)):
            line[i] = ZERO
        for i in range(high, end):
            line[i] = ZERO
    values = levels[VALUES][oldest * size :]
    multiply_cache(attended[first:], scores[:, oldest:], values, rows, size, end - oldest)


@_inner
def merge_spans(out: Array, attended: Array, row: int, size: int, position: int, window: int) -> None:
    """Combine one query row's results from the spans that it attends to."""
    spans = range(max(position - window + 1, 0) // SPAN, position // SPAN + 1)
    largest, total = attended[position // SPAN, row, size], ZERO
    for span in spans:
        largest = fast_max(largest, attended[span, row, size])
    for span in spans:
        total += exp(attended[span, row, size] - largest) * attended[span, row, size + 1]
    for i in range(size):
        out[i] = ZERO
    for span in spans:
        part = attended[span, row]
        gain = exp(part[size] - largest) / total
        for i in range(size):
            out[i] += gain * part[i]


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
    q_per_kv = queries.shape[1] // len(hidden)
    blocks = (count * q_per_kv + QUERY_BLOCK - 1) // QUERY_BLOCK
    ticket, earlier = atomic_increment(counters[TAKEN]), 0

    # Two more stages follow the last layer: the final norm, and the output head in place of qkv.
    for number in range(layers * STAGE_COUNT + 2):
        layer, stage = number // STAGE_COUNT, number % STAGE_COUNT
        final = layer == layers
        tokens = 1 if final else count
        matrix = HEAD if final else (stage > QKV) + (stage > OUT) + (stage > GATE_UP)
        panels = model.matrices[matrix][0 if final else layer]
        window = model.windows[0 if final else layer]
        first_span = max(start - window + 1, 0) // SPAN
        tiles = (len(panels) + TILE_PANELS - 1) // TILE_PANELS
        multiplying = stage in (QKV, OUT, GATE_UP, DOWN)
        if multiplying:
            tasks = min(threads * (1 + panels.size * tokens // (threads * WORK_PER_TASK)), tiles)
        elif stage == ATTEND:
            tasks = kv_heads * blocks * ((start + count - 1) // SPAN + 1 - first_span)
        else:
            tasks = (tokens + TOKENS_PER_TASK - 1) // TOKENS_PER_TASK

        while ticket < earlier + tasks:
            task = ticket - earlier
            await_count(counters[DONE], earlier, FOREVER)
            if multiplying:
                residual = stage in (OUT, DOWN)
                out = logits if final else hidden if residual else wide
                first = tiles * task // tasks * TILE_PANELS
                end = min(tiles * (task + 1) // tasks * TILE_PANELS, len(panels))
                multiply(out, scratch, panels, residual, tokens, first, end)
            elif stage == ATTEND:
                span, head = first_span + task // blocks // kv_heads, task // blocks % kv_heads
                first = task % blocks * QUERY_BLOCK
                rows = min(count * q_per_kv - first, QUERY_BLOCK)
                attend(cache, scratch, thread, (layer, head, span), first, rows, start, window)
            else:
                for token in range(task * TOKENS_PER_TASK, min((task + 1) * TOKENS_PER_TASK, tokens)):
                    line = wide[token]
                    if stage == ROTATE:
                        rotate(model, cache, scratch, layer, token, start + token)
                        continue
                    if stage == GATHER:
                        width = kv_heads * q_per_kv * size
                        for head in range(kv_heads * q_per_kv):
                            parts, row = attended[head // q_per_kv], token * q_per_kv + head % q_per_kv
                            merge_spans(line[head * size :], parts, row, size, start + token, window)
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
