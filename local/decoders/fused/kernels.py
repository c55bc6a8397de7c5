"""The Triton kernels of one decoding step. They compute in fp32, whatever the type of what they read.

With OVERLAP, a kernel starts while the one before it is still running (programmatic dependent launch, from
Hopper on). Until `gdc_wait` it must write nothing, and read nothing that any kernel of the step writes.
"""

# Triton reads these functions as its own language, whose types Python's checkers do not know.
# ruff: noqa: ANN001, ANN201, ANN202

import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

# The score of a position that is not attended to. Minus infinity would give NaN when subtracted from itself.
UNSEEN = tl.constexpr(-1e30)


@triton.jit
def project(
    weight, source, target, norm, bias, epsilon,
    HEIGHT: tl.constexpr, WIDTH: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
    GATED: tl.constexpr, RESIDUAL: tl.constexpr, OVERLAP: tl.constexpr,
):  # fmt: skip
    """ROWS values of `weight @ source`, after RMSNorm if there is a `norm`.

    GATED weights have twice HEIGHT rows, SwiGLU's gate and then its input. RESIDUAL adds to `target`.
    """
    if OVERLAP:
        gdc_launch_dependents()
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    column = tl.arange(0, COLUMNS)[None, :]
    inside = (row < HEIGHT)[:, None] & (column < WIDTH)
    tile = weight + row[:, None].to(tl.int64) * WIDTH + column
    # Each weight is read once a step, so it must not push the KV cache or the activations out of L2.
    rows = tl.load(tile, inside, 0.0, eviction_policy="evict_first")
    up_rows = tl.load(tile + HEIGHT * WIDTH, inside, 0.0, eviction_policy="evict_first") if GATED else rows
    if OVERLAP:
        gdc_wait()

    x = tl.load(source + column, column < WIDTH, 0.0).to(tl.float32)
    scale = 1.0
    if norm is not None:
        scale = tl.rsqrt(tl.sum(x * x) / WIDTH + epsilon)
        x *= tl.load(norm + column, column < WIDTH, 0.0).to(tl.float32)
    y = tl.sum(rows.to(tl.float32) * x, 1) * scale
    if bias is not None:
        y += tl.load(bias + row, row < HEIGHT).to(tl.float32)
    if GATED:
        y *= tl.sigmoid(y) * tl.sum(up_rows.to(tl.float32) * x, 1) * scale
    if RESIDUAL:
        y += tl.load(target + row, row < HEIGHT).to(tl.float32)
    tl.store(target + row, y, row < HEIGHT)


@triton.jit
def _rotated(qkv, norms, head, lane, wanted, cos, sin, epsilon, SIZE: tl.constexpr):
    """Some heads of `qkv` after their own RMSNorm, if they have one, and RoPE. The sines carry the sign."""
    own, opposite = head * SIZE + lane, head * SIZE + (lane + SIZE // 2) % SIZE
    x = tl.load(qkv + own, wanted, 0.0).to(tl.float32)
    rolled = tl.load(qkv + opposite, wanted, 0.0).to(tl.float32)
    if norms is not None:
        scale = tl.rsqrt(tl.sum(x * x, 1) / SIZE + epsilon)[:, None]
        x *= scale * tl.load(norms + own, wanted, 0.0)
        rolled *= scale * tl.load(norms + opposite, wanted, 0.0)
    return (x * cos + rolled * sin).to(qkv.dtype.element_ty)


@triton.jit
def attend(
    qkv, norms, cosines, sines, position, cache, parts, log_masses, capacity, window, epsilon,
    HEADS: tl.constexpr, KV_HEADS: tl.constexpr, SIZE: tl.constexpr, LANES: tl.constexpr,
    QUERIES: tl.constexpr, SPLITS: tl.constexpr, POSITIONS: tl.constexpr, OVERLAP: tl.constexpr,
):  # fmt: skip
    """Attention of one KV head's queries over one of SPLITS shares of the positions, so that a long context
    is spread over the card. The position is read on the card, so one graph serves every length.
    """
    if OVERLAP:
        gdc_launch_dependents()
    kv_head, split = tl.program_id(0), tl.program_id(1)
    now = tl.load(position).to(tl.int32)
    oldest = tl.maximum(now + 1 - window, 0)
    share = tl.cdiv(now + 1 - oldest, SPLITS * POSITIONS) * POSITIONS
    start = oldest + split * share
    end = tl.minimum(start + share, now)

    lane, member = tl.arange(0, LANES)[None, :], tl.arange(0, QUERIES)
    head, in_group = kv_head * (HEADS // KV_HEADS) + member, member < HEADS // KV_HEADS
    in_head = lane < SIZE
    wanted = in_group[:, None] & in_head
    cos = tl.load(cosines + now * SIZE + lane, in_head, 0.0)
    sin = tl.load(sines + now * SIZE + lane, in_head, 0.0)
    keys = cache + kv_head.to(tl.int64) * capacity * SIZE + lane
    values = cache + (KV_HEADS + kv_head).to(tl.int64) * capacity * SIZE + lane
    if OVERLAP:
        gdc_wait()

    queries = _rotated(qkv, norms, head[:, None], lane, wanted, cos, sin, epsilon, SIZE)
    new_key = _rotated(qkv, norms, HEADS + kv_head, lane, in_head, cos, sin, epsilon, SIZE)
    new_value = tl.load(qkv + (HEADS + KV_HEADS + kv_head) * SIZE + lane, in_head, 0.0)
    # The first split caches the new token and starts its softmax from it, so no split reads it back.
    first = split == 0
    tl.store(keys + now * SIZE, new_key, in_head & first)
    tl.store(values + now * SIZE, new_value, in_head & first)
    top = tl.where(first, tl.sum(queries.to(tl.float32) * new_key.to(tl.float32), 1) * SIZE**-0.5, UNSEEN)
    mass = tl.zeros([QUERIES], tl.float32) + first.to(tl.float32)
    total = mass[:, None] * new_value.to(tl.float32)

    for block in range(start, end, POSITIONS):
        at = block + tl.arange(0, POSITIONS)
        cached = (at < end)[:, None] & in_head
        key = tl.load(keys + at[:, None] * SIZE, cached, 0.0)
        value = tl.load(values + at[:, None] * SIZE, cached, 0.0)
        scores = tl.dot(queries, tl.trans(key), input_precision="ieee") * SIZE**-0.5
        scores = tl.where((at < end)[None, :], scores, UNSEEN)
        new_top = tl.maximum(top, tl.max(scores, 1))
        fade, odds = tl.exp(top - new_top), tl.exp(scores - new_top[:, None])
        mass = mass * fade + tl.sum(odds, 1)
        total = total * fade[:, None] + tl.dot(odds.to(value.dtype), value, input_precision="ieee")
        top = new_top

    # The top score alone has a mass of 1, so this changes only a split with no positions.
    mass = tl.maximum(mass, 1.0)
    slot = head * SPLITS + split
    tl.store(parts + slot[:, None] * SIZE + lane, total / mass[:, None], wanted)
    tl.store(log_masses + slot, top + tl.log(mass), in_group)


@triton.jit
def join(
    parts, log_masses, target,
    SIZE: tl.constexpr, LANES: tl.constexpr, SPLITS: tl.constexpr, OVERLAP: tl.constexpr,
):  # fmt: skip
    """Averages one head's splits, each by its share of the softmax."""
    if OVERLAP:
        gdc_launch_dependents()
        gdc_wait()
    head, lane = tl.program_id(0), tl.arange(0, LANES)
    slot = head * SPLITS + tl.arange(0, SPLITS)
    log_mass = tl.load(log_masses + slot)
    part = tl.load(parts + slot[:, None] * SIZE + lane[None, :], (lane < SIZE)[None, :], 0.0)
    mass = tl.exp(log_mass - tl.max(log_mass))
    tl.store(target + head * SIZE + lane, tl.sum(part * mass[:, None], 0) / tl.sum(mass), lane < SIZE)
