"""Several numbers at a time, for kernels. All of the package's LLVM IR is here.

LLVM vectorizes neither loops as short as a row nor sums whose order it may not change. These
types spell the vectors out, and fix the order of each sum so that every CPU gets the same bits.
Offsets count elements from the start of a C-contiguous array, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
LINE_WORDS = 8
"""The 64-bit words of a cache line."""
_INDEX = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int = WIDTH) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


register_model(Lanes)(_Model)


def _define_operator(symbols: tuple[Any, Any], for_floats: str, for_integers: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return left if isinstance(left, Lanes) and left == right else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_float = isinstance(signature.return_type.dtype, types.Float)
        return getattr(builder, for_floats if is_float else for_integers)(*arguments)

    for symbol in symbols:
        type_callable(symbol)(lambda context: typer)
        lower_builtin(symbol, Lanes, Lanes)(lower)


_define_operator((operator.add, operator.iadd), "fadd", "add")
_define_operator((operator.sub, operator.isub), "fsub", "sub")
_define_operator((operator.mul, operator.imul), "fmul", "mul")
_define_operator((operator.and_, operator.iand), "and_", "and_")


def _operation(define: Callable[..., Any]) -> Callable[..., Any]:
    operation: Callable[..., Any] = intrinsic(define)
    return operation


def _constants(values: Any) -> Any:
    return ir.Constant(ir.VectorType(_INDEX, len(values)), list(values))


def _repeated(builder: Any, value: Any) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, WIDTH), None)
    first = builder.insert_element(vector, value, _INDEX(0))
    return builder.shuffle_vector(first, vector, _constants([0] * WIDTH))


def _address(
    context: Any, builder: Any, array_type: Any, array: Any, offset: Any, width: int = WIDTH
) -> Any:
    start = builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])
    vector = context.get_value_type(Lanes(array_type.dtype, width))
    return builder.bitcast(start, vector.as_pointer())


def _call(builder: Any, name: str, result: Any, arguments: list[Any], suffix: str = "") -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{result.count}{result.element.intrinsic_name}{suffix}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _lesser(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _folded(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        low, high = (_constants(range(start, start + half)) for start in (0, half))
        vector = combine(
            builder.shuffle_vector(vector, vector, low),
            builder.shuffle_vector(vector, vector, high),
        )
    return builder.extract_element(vector, _INDEX(0))


@_operation
def splat(typing: Any, value: Any) -> Any:
    return Lanes(value)(value), lambda _, builder, __, given: _repeated(builder, given[0])


@_operation
def load(typing: Any, array: Any, offset: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, array, *given), align=1)

    return Lanes(array.dtype)(array, types.intp), lower


@_operation
def load_line(typing: Any, words: Any, offset: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, given: Any) -> Any:
        address = _address(context, builder, words, given[0], given[1], LINE_WORDS)
        return builder.load(address, align=1)

    return Lanes(words.dtype, LINE_WORDS)(words, types.intp), lower


@_operation
def load_first(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    """Up to `count` elements, then zeros. Nothing past them is read."""

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        counts = _repeated(builder, builder.trunc(given[2], _INDEX))
        wanted = builder.icmp_signed("<", _constants(range(WIDTH)), counts)
        address = _address(context, builder, array, given[0], given[1])
        arguments = [address, _INDEX(1), wanted, ir.Constant(vector, None)]
        return _call(builder, "masked.load", vector, arguments, ".p0")

    return Lanes(array.dtype)(array, types.intp, types.intp), lower


@_operation
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Floats are rounded to the array's type."""

    def lower(context: Any, builder: Any, _: Any, given: Any) -> Any:
        vector, wanted = given[2], context.get_value_type(Lanes(array.dtype, lanes.width))
        if isinstance(array.dtype, types.Integer) and isinstance(lanes.dtype, types.Float):
            vector = builder.fptosi(_call(builder, "rint", vector.type, [vector]), wanted)
        elif array.dtype != lanes.dtype:
            vector = builder.fptrunc(vector, wanted)
        address = _address(context, builder, array, given[0], given[1], lanes.width)
        builder.store(vector, address, align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, lanes), lower


@_operation
def transpose(typing: Any, square: Any, array: Any, offset: Any, stride: Any) -> Any:
    """Store the columns of a `WIDTH` by `WIDTH` square, `stride` apart."""

    def lower(context: Any, builder: Any, _: Any, given: Any) -> Any:
        index, half = context.get_value_type(types.intp), WIDTH // 2
        rows = [
            builder.load(_address(context, builder, square, given[0], index(row * WIDTH)), align=1)
            for row in range(WIDTH)
        ]
        zips = [
            _constants([lane // 2 + start + lane % 2 * WIDTH for lane in range(WIDTH)])
            for start in (0, half)
        ]
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(*pair, order) for pair in pairs for order in zips]
        for number, column in enumerate(rows):
            at = builder.add(given[2], builder.mul(given[3], index(number)))
            builder.store(column, _address(context, builder, array, given[1], at), align=1)
        return context.get_dummy_value()

    return types.void(square, array, types.intp, types.intp), lower


@_operation
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """Fused where the CPU can, so its last bit is the one thing here that differs between CPUs."""

    def lower(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return _call(builder, "fmuladd", given[0].type, list(given))

    return left(left, right, addend), lower


@_operation
def rounded(typing: Any, floats: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        nearest = _call(builder, "rint", given[0].type, list(given))
        return builder.fptosi(nearest, context.get_value_type(signature.return_type))

    return Lanes(types.int64)(floats), lower


@_operation
def lesser(typing: Any, left: Any, right: Any) -> Any:
    return left(left, right), lambda _, builder, __, given: _lesser(builder, *given)


@_operation
def where_less(typing: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", given[0], given[1]), given[2], given[3])

    return chosen(left, right, chosen, otherwise), lower


@_operation
def where_nan(typing: Any, lanes: Any, chosen: Any, otherwise: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, given: Any) -> Any:
        is_nan = builder.fcmp_unordered("uno", given[0], given[0])
        return builder.select(is_nan, given[1], given[2])

    return chosen(lanes, chosen, otherwise), lower


@_operation
def where_set(typing: Any, flags: Any, kept: Any) -> Any:
    """`kept`, with zero in each lane whose bit is not set in the `WIDTH` bits of `flags`."""

    def lower(context: Any, builder: Any, _: Any, given: Any) -> Any:
        is_set = builder.bitcast(given[0], ir.VectorType(ir.IntType(1), WIDTH))
        return builder.select(is_set, given[1], ir.Constant(given[1].type, None))

    return kept(types.uint16, kept), lower


@_operation
def total(typing: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, given: Any) -> Any:
        is_float = isinstance(lanes.dtype, types.Float)
        return _folded(builder, given[0], builder.fadd if is_float else builder.add)

    return lanes.dtype(lanes), lower


@_operation
def ones(typing: Any, lanes: Any) -> Any:
    """How many bits are set in each lane."""
    return lanes(lanes), lambda _, builder, __, given: _call(
        builder, "ctpop", given[0].type, list(given)
    )


@_operation
def first_equal(typing: Any, integers: Any, value: Any) -> Any:
    """The first of the `WIDTH` lanes that holds `value`, or else `WIDTH`."""

    def lower(context: Any, builder: Any, _: Any, given: Any) -> Any:
        equal = builder.icmp_unsigned("==", given[0], _repeated(builder, given[1]))
        first = builder.cttz(builder.bitcast(equal, ir.IntType(WIDTH)), cgutils.false_bit)
        return builder.zext(first, ir.IntType(64))

    return types.int64(integers, integers.dtype), lower


def padded(length: int) -> int:
    return -(-length // WIDTH) * WIDTH
