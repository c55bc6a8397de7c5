"""The int8 decoder's innermost loops and atomics, as LLVM IR that is portable across instruction sets.

numba's own vectoriser does not produce this code.
Arguments that are 2-D may be views: only their first element and their row stride are used.
"""

import ctypes
import math
import sys
from collections.abc import Iterator
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from .layout import CACHE_LINE, GROUP, GROUP_BYTES, PANEL, WEIGHT_BYTES

# The floats in a vector register, and the rows of activations in one pass, whose sums must all fit in
# registers. AVX-512 has 32 of them, and AVX2 has 16.
LANES, TILE = (
    (16, 8) if "+avx512bw" in (config.__dict__["CPU_FEATURES"] or get_host_cpu_features()) else (8, 4)
)
SMALL_TILE = 4
PREFETCH_BYTES = 1024

I8, I16, I32, I64, F32 = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
SUMS, FLOATS = ir.VectorType(I32, LANES), ir.VectorType(F32, LANES)
FAST: Any = ("fast",)
Registers = dict[tuple[int, int], Any]
# Hides the signature from type checkers, which would expect callers to pass numba's typing context.
_intrinsic: Any = intrinsic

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

    def prefetch(self, offset: Any) -> None:
        ahead = self.at(I8, offset, PREFETCH_BYTES)
        _call(self._builder, "llvm.prefetch.p0", ir.VoidType(), ahead, I32(0), I32(3), I32(1))


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> Iterator[_Memory]:
    for kind, value in zip(signature.args, arguments, strict=True):
        if isinstance(kind, types.Array):
            yield _Memory(context, builder, kind, value)


def _call(builder: Any, name: str, result: Any, *arguments: Any, fastmath: Any = ()) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), arguments, fastmath=fastmath
    )


def _splat(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, I32(0))
    return builder.shuffle_vector(single, single, SUMS(None))


def _registers(builder: Any, kind: Any, rows: int) -> Registers:
    """A zeroed vector for each part of each row of a tile."""
    slots = {
        (row, part): cgutils.alloca_once(builder, kind)
        for row in range(rows)
        for part in range(PANEL // LANES)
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


def _group_sums(builder: Any, panel: _Memory, levels: _Memory, group: Any, rows: int) -> Registers:
    """Exact integer sums over one group, a cache line of weights at a time."""
    sums = _registers(builder, SUMS, rows)
    pairs_per_line = CACHE_LINE // (2 * PANEL)
    first_weight, first_level = builder.mul(group, I64(GROUP_BYTES)), builder.mul(group, I64(GROUP * 2))
    with cgutils.for_range(builder, I64(WEIGHT_BYTES // CACHE_LINE)) as line:
        weight = builder.add(first_weight, builder.mul(line.index, I64(CACHE_LINE)))
        level = builder.add(first_level, builder.mul(line.index, I64(pairs_per_line * 4)))
        panel.prefetch(weight)
        for number in range(pairs_per_line):
            for (row, part), slot in sums.items():
                weights = panel.load(
                    ir.VectorType(I8, 2 * LANES), weight, 2 * (number * PANEL + part * LANES)
                )
                pair = _splat(builder, levels.load(I32, level, 4 * number, row))
                _add_pair_products(
                    builder, slot, weights, builder.bitcast(pair, ir.VectorType(I16, 2 * LANES))
                )
    return sums


def _panel_multiplier(rows: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, levels, steps, panel = _arrays(context, builder, signature, arguments)
        totals = _registers(builder, FLOATS, rows)
        with cgutils.for_range(builder, builder.udiv(panel.width, I64(GROUP_BYTES))) as group:
            first_scale = builder.add(builder.mul(group.index, I64(GROUP_BYTES)), I64(WEIGHT_BYTES))
            panel.prefetch(first_scale)
            for (row, part), slot in _group_sums(builder, panel, levels, group.index, rows).items():
                short = panel.load(ir.VectorType(I16, LANES), first_scale, part * LANES * 2)
                scales = builder.bitcast(builder.shl(builder.zext(short, SUMS), SUMS([16] * LANES)), FLOATS)
                step = _splat(builder, steps.load(F32, builder.mul(group.index, I64(4)), row=row))
                exact = builder.sitofp(builder.load(slot), FLOATS)
                _add_product(builder, totals[row, part], exact, builder.fmul(scales, step))
        for (row, part), slot in totals.items():
            target = out.at(FLOATS, I64(0), part * LANES * 4, row)
            before = builder.select(arguments[-1], builder.load(target, align=1), FLOATS(None))
            builder.store(builder.fadd(before, builder.load(slot)), target, align=1)

    @_intrinsic
    def multiply(typing: Any, out: Any, levels: Any, steps: Any, panel: Any, add: Any) -> Any:
        """Set `out[:rows, :16]` to the quantised activations times the panel, or add that to it."""
        return types.void(out, levels, steps, panel, types.boolean), generate

    return multiply


multiply_row = _panel_multiplier(1)
multiply_tile = _panel_multiplier(TILE)


def _cache_multiplier(rows: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, left, right = _arrays(context, builder, signature, arguments)
        totals = _registers(builder, FLOATS, rows)
        with cgutils.for_range(builder, arguments[-1]) as loop:
            offset = builder.mul(loop.index, I64(PANEL * 2))
            if rows == SMALL_TILE:
                right.prefetch(offset)
            for (row, part), slot in totals.items():
                factor = _splat(builder, left.load(F32, builder.mul(loop.index, I64(4)), row=row))
                line = right.load(ir.VectorType(I16, LANES), offset, part * LANES * 2)
                _add_product(builder, slot, factor, builder.sitofp(line, FLOATS))
        for (row, part), slot in totals.items():
            builder.store(builder.load(slot), out.at(FLOATS, I64(0), part * LANES * 4, row), align=1)

    @_intrinsic
    def multiply(typing: Any, out: Any, left: Any, right: Any, depth: Any) -> Any:
        """`out[:rows, :16] = left[:rows, :depth] @ right[:depth]`, where `right` has rows of 16 int16."""
        return types.void(out, left, right, types.int64), generate

    return multiply


multiply_cache_small_tile = _cache_multiplier(SMALL_TILE)
multiply_cache_tile = _cache_multiplier(TILE)


@_intrinsic
def fast_max(typing: Any, one: Any, other: Any) -> Any:
    """The larger of two floats. Unlike `max`, it lets the enclosing loop be vectorised."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.maxnum.f32", F32, *arguments, fastmath=FAST)

    return types.float32(types.float32, types.float32), generate


@_intrinsic
def exp(typing: Any, power: Any) -> Any:
    """A vectorisable exp, accurate to seven digits and clamped so that it is never denormal or infinite."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        twos = builder.fmul(arguments[0], F32(math.log2(math.e)))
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

    return types.float32(types.float32), generate


@_intrinsic
def atomic_increment(typing: Any, counter: Any) -> Any:
    """Atomically add one to `counter[0]`, and return its previous value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [memory] = _arrays(context, builder, signature, arguments)
        return builder.atomic_rmw("add", memory.at(I64, I64(0)), I64(1), "acq_rel")

    return types.int64(counter), generate


@_intrinsic
def atomic_load(typing: Any, counter: Any) -> Any:
    """Read `counter[0]` with acquire ordering, so writes made before an increment are visible."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [memory] = _arrays(context, builder, signature, arguments)
        return builder.load_atomic(memory.at(I64, I64(0)), "acquire", 8)

    return types.int64(counter), generate


@_intrinsic
def yield_core(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _call(builder, "streamrace_yield", I32)

    return types.void(), generate
