"""The inner loops of the search, as portable LLVM vector code.

Points are packed in leaves: blocks with a 32-bit lane for each point, and a line for each numeric
column, then each categorical column, then half the squared norm. On a grid, two numeric columns
share a line as 16-bit integers.
"""

from functools import reduce
from typing import Any

from llvmlite import binding, ir
from numba import config, extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic


_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()

# The sums must stay in registers. With AVX2's sixteen, a larger tile spills and halves the speed.
QUERIES, LANES = (8, 32) if "+avx512f" in _FEATURES else (4, 16)
MULTIPLIES_PAIRS = "+avx2" in _FEATURES
"""Whether one instruction multiplies two 16-bit integers in each lane, and adds the products."""

_INT, _WORD = ir.IntType(64), ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(_WORD, LANES)


class _Vectors:
    """Shorthand for emitting operations on a leaf's worth of floats."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder = builder
        self.arguments = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def at(self, pointer: Any, index: Any, stride: Any = 1) -> Any:
        index, stride = (_INT(n) if isinstance(n, int) else n for n in (index, stride))
        return self.builder.gep(pointer, [self.builder.mul(index, stride)])

    def line(self, pointer: Any, index: Any) -> Any:
        return self.builder.bitcast(self.at(pointer, index, LANES), _VECTOR.as_pointer())

    def load(self, pointer: Any, index: Any) -> Any:
        return self.builder.load(self.line(pointer, index), align=4)

    def spread(self, value: Any) -> Any:
        one = self.builder.insert_element(_VECTOR(None), value, _WORD(0))
        return self.builder.shuffle_vector(one, _VECTOR(None), _WORDS(None))

    def spread_from(self, pointer: Any, index: Any, stride: int = 1) -> Any:
        return self.spread(self.builder.load(self.at(pointer, index, stride)))

    def larger(self, first: Any, second: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", first, second), first, second)

    def add_product(self, total: Any, first: Any, second: Any) -> None:
        kind, name = ir.FunctionType(_VECTOR, [_VECTOR] * 3), f"llvm.fmuladd.v{LANES}f32"
        fused = cgutils.get_or_insert_function(self.builder.module, kind, name)
        self.builder.store(
            self.builder.call(fused, [first, second, self.builder.load(total)]), total
        )

    def add_pair_products(self, total: Any, first: Any, second: Any) -> None:
        """Spelled out lane by lane, which LLVM recognises as that one instruction."""
        builder = self.builder
        halves, wide = (ir.VectorType(kind, 2 * LANES) for kind in (ir.IntType(16), _WORD))
        products = builder.mul(
            *(builder.sext(builder.bitcast(v, halves), wide) for v in (first, second))
        )
        even, odd = (
            builder.shuffle_vector(products, wide(None), _WORDS(list(range(start, 2 * LANES, 2))))
            for start in (0, 1)
        )
        builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)

    def subtract_dots(self, totals: list[Any], asking: list[Any], leaf: Any, lines: Any) -> None:
        with cgutils.for_range(self.builder, lines) as loop:
            line = self.builder.fneg(self.load(leaf, loop.index))
            for query, total in zip(asking, totals, strict=True):
                self.add_product(total, self.spread_from(query, loop.index, LANES), line)

    def dots_on_grid(self, asking: list[Any], leaf: Any, lines: Any) -> list[Any]:
        dots = [cgutils.alloca_once_value(self.builder, _WORDS(None)) for _ in asking]
        with cgutils.for_range(self.builder, lines) as loop:
            line = self.load(leaf, loop.index)
            for query, dot in zip(asking, dots, strict=True):
                self.add_pair_products(dot, self.spread_from(query, loop.index, LANES), line)
        return [self.builder.sitofp(self.builder.load(dot), _VECTOR) for dot in dots]

    def add_where(self, total: Any, condition: Any, amount: Any) -> None:
        before = self.builder.load(total)
        after = self.builder.select(condition, self.builder.fadd(before, amount), before)
        self.builder.store(after, total)

    def bits(self, condition: Any) -> Any:
        return self.builder.zext(self.builder.bitcast(condition, ir.IntType(LANES)), _INT)


@intrinsic
def tile(
    _: Any,
    queries: Any,
    slots: Any,
    limits: Any,
    leaf: Any,
    leaf_limits: Any,
    shape: Any,
    sums: Any,
    hits: Any,
) -> Any:
    """Bound half the squared distance from the queries in `slots` to each point of a leaf.

    Returns, as bits, the queries with a bound under their limit or the point's. Only then does
    anything leave the registers: the bounds go to `sums`, and each query's lanes to `hits`.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        do = _Vectors(context, builder, signature, arguments)
        queries, slots, limits, leaf, leaf_limits, shape, sums, hits = do.arguments
        numeric, width, penalty, area = cgutils.unpack_tuple(builder, shape)
        leaf_size = builder.mul(builder.add(width, _INT(1)), _INT(LANES))
        slots = [builder.load(do.at(slots, place)) for place in range(QUERIES)]
        asking = [
            do.at(
                do.at(queries, builder.udiv(slot, _INT(LANES)), leaf_size),
                builder.urem(slot, _INT(LANES)),
            )
            for slot in slots
        ]
        totals = [cgutils.alloca_once(builder, _VECTOR) for _ in asking]

        def start_from_norms() -> None:
            for query, total in zip(asking, totals, strict=True):
                norms = builder.fadd(do.load(leaf, width), do.spread_from(query, width, LANES))
                builder.store(norms, total)

        with builder.if_else(builder.fcmp_ordered(">", area, area.type(0))) as (on_grid, in_floats):
            with on_grid:
                dots = do.dots_on_grid(asking, leaf, numeric)
                start_from_norms()
                for dot, total in zip(dots, totals, strict=True):
                    do.add_product(total, dot, do.spread(builder.fneg(area)))
            with in_floats:
                start_from_norms()
                do.subtract_dots(totals, asking, leaf, numeric)
        with cgutils.for_range(builder, width, start=numeric) as loop:
            line = do.load(leaf, loop.index)
            for query, total in zip(asking, totals, strict=True):
                differs = builder.fcmp_unordered(
                    "!=", do.spread_from(query, loop.index, LANES), line
                )
                do.add_where(total, differs, do.spread(penalty))

        bounds, theirs = [builder.load(total) for total in totals], do.load(leaf_limits, 0)
        under = [
            builder.fcmp_ordered("<", bound, do.larger(do.spread_from(limits, slot), theirs))
            for bound, slot in zip(bounds, slots, strict=True)
        ]
        any_hit = builder.icmp_unsigned("!=", do.bits(reduce(builder.or_, under)), _INT(0))
        which = cgutils.alloca_once(builder, _INT)
        builder.store(_INT(0), which)
        with builder.if_then(any_hit, likely=False):
            for place in range(QUERIES):
                builder.store(bounds[place], do.line(sums, place), align=4)
                builder.store(lanes := do.bits(under[place]), do.at(hits, place))
                hit = builder.icmp_unsigned("!=", lanes, _INT(0))
                bit = builder.select(hit, _INT(1 << place), _INT(0))
                builder.store(builder.or_(builder.load(which), bit), which)
        return builder.load(which)

    return types.int64(queries, slots, limits, leaf, leaf_limits, shape, sums, hits), emit


@intrinsic
def reach(_: Any, packet: Any, limits: Any, lows: Any, highs: Any, shape: Any) -> Any:
    """Return, as bits, which of a leaf of queries are within their limits of a box."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        do = _Vectors(context, builder, signature, arguments)
        packet, limits, lows, highs, shape = do.arguments
        numeric, width, penalty, _ = cgutils.unpack_tuple(builder, shape)
        zero = _VECTOR(None)
        total = cgutils.alloca_once_value(builder, zero)

        def outside(column: Any) -> Any:
            line = do.load(packet, column)
            below = builder.fsub(do.spread_from(lows, column), line)
            return do.larger(below, builder.fsub(line, do.spread_from(highs, column)))

        with cgutils.for_range(builder, numeric) as loop:
            gap = do.larger(outside(loop.index), zero)
            do.add_product(total, gap, gap)
        builder.store(builder.fmul(builder.load(total), _VECTOR([0.5] * LANES)), total)
        with cgutils.for_range(builder, width, start=numeric) as loop:
            differs = builder.fcmp_ordered(">", outside(loop.index), zero)
            do.add_where(total, differs, do.spread(penalty))
        return do.bits(builder.fcmp_ordered("<", builder.load(total), do.load(limits, 0)))

    return types.int64(packet, limits, lows, highs, shape), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(bits), emit


@intrinsic
def prefetch(_: Any, values: Any, index: Any) -> Any:
    """Start loading `values[index]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        do = _Vectors(context, builder, signature, arguments)
        address = builder.bitcast(do.at(*do.arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _WORD, _WORD, _WORD])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, _WORD(0), _WORD(3), _WORD(1)])

    return types.none(values, index), emit
