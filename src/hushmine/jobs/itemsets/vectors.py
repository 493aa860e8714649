"""Vector instructions for the kernels. LLVM fits them to whatever the processor has."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LINE_WORDS = 8
"""Rows of bits are whole lines of this many words."""
RUN_ITEMS = 16
"""`copy_run` reads and writes this many items, however few of them count."""

_LINE = ir.VectorType(ir.IntType(64), LINE_WORDS)
_RUN = ir.VectorType(ir.IntType(16), RUN_ITEMS)


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> list[Any]:
    """All the arguments but the last come in pairs: an array, and a place in it."""
    pointers = []
    for place in range(0, len(arguments) - 1, 2):
        array = context.make_array(signature.args[place])(context, builder, arguments[place])
        first = builder.gep(array.data, [arguments[place + 1]])
        pointers.append(builder.bitcast(first, kind.as_pointer()))
    return pointers


def _both(builder: Any, first: Any, second: Any, line: Any) -> Any:
    return builder.and_(
        *(builder.load(builder.gep(row, [line]), align=8) for row in (first, second))
    )


def _call_llvm(builder: Any, name: str, returns: Any, line: Any) -> Any:
    kind = ir.FunctionType(returns, [_LINE])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LINE_WORDS}i64")
    return builder.call(function, [line])


@intrinsic  # type: ignore[untyped-decorator]
def shared_bits(_typing: Any, first: Any, at: Any, second: Any, second_at: Any, lines: Any) -> Any:
    """How many bits two rows share. numba's own loops vectorize only rows far longer than most."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = _pointers(context, builder, signature, arguments, _LINE)
        total = cgutils.alloca_once_value(builder, ir.Constant(_LINE, None))
        with cgutils.for_range(builder, arguments[-1]) as loop:
            ones = _call_llvm(builder, "ctpop", _LINE, _both(builder, left, right, loop.index))
            builder.store(builder.add(builder.load(total), ones), total)
        return _call_llvm(builder, "vector.reduce.add", _LINE.element, builder.load(total))

    return types.int64(first, types.int64, second, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def intersect(
    _typing: Any,
    out: Any,
    out_at: Any,
    first: Any,
    at: Any,
    second: Any,
    second_at: Any,
    lines: Any,
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, left, right = _pointers(context, builder, signature, arguments, _LINE)
        with cgutils.for_range(builder, arguments[-1]) as loop:
            line = _both(builder, left, right, loop.index)
            builder.store(line, builder.gep(target, [loop.index]), align=8)
        return context.get_dummy_value()

    index = types.int64
    return types.none(out, index, first, index, second, index, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def copy_run(_typing: Any, out: Any, out_at: Any, items: Any, at: Any, end_mark: Any) -> Any:
    """Copy a run of 16-bit items. Returns how many come before the end mark, or all of them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, source = _pointers(context, builder, signature, arguments, _RUN)
        run = builder.load(source, align=2)
        builder.store(run, target, align=2)
        marks = ir.Constant(_RUN, None)
        for lane in range(RUN_ITEMS):
            marks = builder.insert_element(marks, arguments[-1], ir.IntType(32)(lane))
        flags = builder.bitcast(builder.icmp_unsigned("==", run, marks), ir.IntType(RUN_ITEMS))
        return builder.zext(builder.cttz(flags, cgutils.false_bit), ir.IntType(64))

    return types.int64(out, types.int64, items, types.int64, types.uint16), generate
