"""The int8 decoder's innermost loops and atomics, as LLVM IR that is portable across instruction sets.

numba's own vectoriser does not produce this code.
Arguments that are 2-D may be views: only their first element and their row stride are used.
"""

import ctypes
import math
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from .layout import CACHE_LINE, GROUP, GROUP_BYTES, MAX_LEVEL, MIN_SCALE, PANEL, WEIGHT_BYTES

AVX512 = "+avx512bw" in (config.__dict__["CPU_FEATURES"] or get_host_cpu_features())
LANES = 16 if AVX512 else 8
# One pass takes this many rows of activations, panels of weights and columns of the cache. Its sums must all
# fit in vector registers, of which AVX-512 has 32 and AVX2 16.
TILE = 4
TILE_PANELS, TILE_COLUMNS = (3, 64) if AVX512 else (1, 16)
PREFETCH_BYTES = 1024

I8, I16, I32, I64, F32 = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
SUMS, FLOATS = ir.VectorType(I32, LANES), ir.VectorType(F32, LANES)
FAST: Any = ("fast",)
Registers = dict[tuple[int, int], Any]

_yield = ctypes.windll.kernel32.SwitchToThread if sys.platform == "win32" else ctypes.CDLL(None).sched_yield
# Called by symbol name, since numba cannot cache code that embeds an address.
binding.add_symbol("streamrace_yield", ctypes.cast(_yield, ctypes.c_void_p).value)


class _Memory:
    """An array argument, addressed by row and byte."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self._builder = builder
        self._start = builder.bitcast(array.data, I8.as_pointer())
        self._stride = builder.extract_value(array.strides, 0)
        self.width = builder.extract_value(array.shape, kind.ndim - 1)

    def at(self, kind: Any, offset: Any, plus: int = 0, row: int = 0) -> Any:
        builder = self._builder
        start = builder.gep(self._start, [builder.mul(self._stride, I64(row))])
        return builder.bitcast(builder.gep(builder.gep(start, [offset]), [I64(plus)]), kind.as_pointer())

    def load(self, kind: Any, offset: Any, plus: int = 0, row: int = 0) -> Any:
        return self._builder.load(self.at(kind, offset, plus, row), align=1)

    def prefetch(self, offset: Any, plus: int = 0, row: int = 0) -> None:
        ahead = self.at(I8, offset, plus + PREFETCH_BYTES, row)
        _call(self._builder, "llvm.prefetch.p0", ir.VoidType(), ahead, I32(0), I32(3), I32(1))


def _intrinsic(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Lets numba call a function that builds IR. It is given the builder, then the call's arguments."""

    def define(build: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = (
                _Memory(context, builder, kind, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, arguments, strict=True)
            )
            return build(builder, *values)

        return intrinsic(
            wraps(build)(lambda typing, *kinds: (result(*map(types.unliteral, kinds)), generate))
        )

    return define


def _call(builder: Any, name: str, result: Any, *arguments: Any, fastmath: Any = ()) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), arguments, fastmath=fastmath
    )


def _splat(builder: Any, value: Any, lanes: int = LANES) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, I32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(I32, lanes)(None))


def _registers(builder: Any, kind: Any, rows: int, columns: int) -> Registers:
    """A zeroed vector for each part of each row of a tile."""
    slots = {
        (row, part): cgutils.alloca_once(builder, kind)
        for row in range(rows)
        for part in range(columns // LANES)
    }
    for slot in slots.values():
        builder.store(kind(None), slot)
    return slots


def _add_product(builder: Any, slot: Any, left: Any, right: Any) -> None:
    builder.store(_call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, left, right, builder.load(slot)), slot)


def _add_pair_products(builder: Any, slot: Any, weights: Any, pair: Any) -> None:
    """Widen, multiply and add neighbours: the pattern that x86 does in one `pmaddwd`."""
    wide = ir.VectorType(I32, 2 * LANES)
    products = builder.mul(builder.sext(weights, wide), builder.sext(pair, wide))
    even, odd = (
        builder.shuffle_vector(products, products, SUMS(list(range(at, 2 * LANES, 2)))) for at in (0, 1)
    )
    builder.store(builder.add(builder.load(slot), builder.add(even, odd)), slot)


def _group_sums(
    builder: Any, panels: _Memory, levels: _Memory, group: Any, rows: int, width: int
) -> Registers:
    """Exact integer sums over one group of `width` panels, a cache line of each at a time."""
    sums = _registers(builder, SUMS, rows, width * PANEL)
    pairs_per_line = CACHE_LINE // (2 * PANEL)
    first_weight, first_level = builder.mul(group, I64(GROUP_BYTES)), builder.mul(group, I64(GROUP * 2))
    with cgutils.for_range(builder, I64(WEIGHT_BYTES // CACHE_LINE)) as line:
        weight = builder.add(first_weight, builder.mul(line.index, I64(CACHE_LINE)))
        level = builder.add(first_level, builder.mul(line.index, I64(pairs_per_line * 4)))
        for panel in range(width):
            panels.prefetch(weight, row=panel)
        for number in range(pairs_per_line):
            for (row, part), slot in sums.items():
                panel, lane = divmod(part * LANES, PANEL)
                weights = panels.load(
                    ir.VectorType(I8, 2 * LANES), weight, 2 * (number * PANEL + lane), panel
                )
                pair = _splat(builder, levels.load(I32, level, 4 * number, row))
                _add_pair_products(
                    builder, slot, weights, builder.bitcast(pair, ir.VectorType(I16, 2 * LANES))
                )
    return sums


def _panel_multiplier(rows: int, width: int) -> Any:
    @_intrinsic(types.void)
    def multiply(
        builder: Any, out: _Memory, levels: _Memory, steps: _Memory, panels: _Memory, add: Any
    ) -> None:
        """Set `out[:rows]` to the quantised activations times the first `width` panels, or add that to it."""
        totals = _registers(builder, FLOATS, rows, width * PANEL)
        with cgutils.for_range(builder, builder.udiv(panels.width, I64(GROUP_BYTES))) as group:
            first_scale = builder.add(builder.mul(group.index, I64(GROUP_BYTES)), I64(WEIGHT_BYTES))
            panels.prefetch(first_scale)
            for (row, part), slot in _group_sums(builder, panels, levels, group.index, rows, width).items():
                panel, lane = divmod(part * LANES, PANEL)
                short = panels.load(ir.VectorType(I16, LANES), first_scale, 2 * lane, panel)
                scales = builder.bitcast(builder.shl(builder.zext(short, SUMS), SUMS([16] * LANES)), FLOATS)
                step = _splat(builder, steps.load(F32, builder.mul(group.index, I64(4)), row=row))
                exact = builder.sitofp(builder.load(slot), FLOATS)
                _add_product(builder, totals[row, part], exact, builder.fmul(scales, step))
        for (row, part), slot in totals.items():
            target = out.at(FLOATS, I64(0), part * LANES * 4, row)
            before = builder.select(add, builder.load(target, align=1), FLOATS(None))
            builder.store(builder.fadd(before, builder.load(slot)), target, align=1)

    return multiply


multiply_row = _panel_multiplier(1, 1)
multiply_tile = _panel_multiplier(TILE, TILE_PANELS)


def _cache_multiplier(columns: int) -> Any:
    @_intrinsic(types.void)
    def multiply(builder: Any, out: _Memory, left: _Memory, right: _Memory, stride: Any, depth: Any) -> None:
        """`out[:4, :columns] = left[:4, :depth] @ right`, whose rows of int16 are `stride` apart."""
        totals = _registers(builder, FLOATS, TILE, columns)
        with cgutils.for_range(builder, depth) as loop:
            offset = builder.mul(loop.index, builder.mul(stride, I64(2)))
            for byte in range(0, 2 * columns, CACHE_LINE):
                right.prefetch(offset, byte)
            for (row, part), slot in totals.items():
                factor = _splat(builder, left.load(F32, builder.mul(loop.index, I64(4)), row=row))
                line = right.load(ir.VectorType(I16, LANES), offset, part * LANES * 2)
                _add_product(builder, slot, factor, builder.sitofp(line, FLOATS))
        for (row, part), slot in totals.items():
            builder.store(builder.load(slot), out.at(FLOATS, I64(0), part * LANES * 4, row), align=1)

    return multiply


multiply_cache_panel = _cache_multiplier(PANEL)
multiply_cache_tile = _cache_multiplier(TILE_COLUMNS)


@_intrinsic(types.float32)
def quantise_group(builder: Any, levels: _Memory, values: _Memory) -> Any:
    """Round the first `GROUP` values to int16 multiples of a step, and return the step."""
    floats, shorts = ir.VectorType(F32, GROUP), ir.VectorType(I16, GROUP)
    group = values.load(floats, I64(0))
    sizes = _call(builder, f"llvm.fabs.v{GROUP}f32", floats, group)
    largest = _call(builder, f"llvm.vector.reduce.fmax.v{GROUP}f32", F32, sizes, fastmath=FAST)
    largest = _call(builder, "llvm.maxnum.f32", F32, largest, F32(MIN_SCALE), fastmath=FAST)
    scaled = builder.fmul(group, _splat(builder, builder.fdiv(F32(MAX_LEVEL), largest), GROUP))
    whole = _call(builder, f"llvm.rint.v{GROUP}f32", floats, scaled)
    builder.store(builder.fptosi(whole, shorts), levels.at(shorts, I64(0)), align=1)
    return builder.fmul(largest, F32(1 / MAX_LEVEL))


@_intrinsic(types.float32)
def fast_max(builder: Any, one: Any, other: Any) -> Any:
    """The larger of two float32s. Unlike `max`, it lets the enclosing loop be vectorised."""
    return _call(builder, "llvm.maxnum.f32", F32, one, other, fastmath=FAST)


@_intrinsic(types.float32)
def exp(builder: Any, power: Any) -> Any:
    """A vectorisable exp, accurate to seven digits and clamped so that it is never denormal or infinite."""
    twos = builder.fmul(power, F32(math.log2(math.e)))
    twos = _call(builder, "llvm.maxnum.f32", F32, twos, F32(-80), fastmath=FAST)
    twos = _call(builder, "llvm.minnum.f32", F32, twos, F32(80), fastmath=FAST)
    whole = _call(builder, "llvm.rint.f32", F32, twos)
    rest = builder.fsub(twos, whole)
    series = F32(0)
    for order in reversed(range(7)):
        term = F32(math.log(2) ** order / math.factorial(order))
        series = _call(builder, "llvm.fmuladd.f32", F32, series, rest, term, fastmath=FAST)
    exponent = builder.shl(builder.fptosi(whole, I32), I32(23))
    return builder.bitcast(builder.add(builder.bitcast(series, I32), exponent), F32)


@_intrinsic(types.int64)
def atomic_increment(builder: Any, counter: _Memory) -> Any:
    """Atomically add one to `counter[0]`, and return its previous value."""
    return builder.atomic_rmw("add", counter.at(I64, I64(0)), I64(1), "acq_rel")


@_intrinsic(types.int64)
def atomic_load(builder: Any, counter: _Memory) -> Any:
    """Read `counter[0]` with acquire ordering, so writes made before an increment are visible."""
    return builder.load_atomic(counter.at(I64, I64(0)), "acquire", 8)


@_intrinsic(types.void)
def yield_core(builder: Any) -> None:
    _call(builder, "streamrace_yield", I32)
