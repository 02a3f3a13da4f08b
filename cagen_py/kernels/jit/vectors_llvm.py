"""The functions of `vectors` as LLVM vector instructions, which LLVM fits to whatever processor it finds."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from . import vectors

_WORD = ir.IntType(32)
_LONG = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, vectors.LANES)
_HALF = ir.VectorType(_WORD, vectors.LANES // 2)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="cagen_py.vector")


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _address(builder: Any, words: Any, at: Any) -> Any:
    return builder.bitcast(builder.gep(words, [at]), _VECTOR.as_pointer())


def _gather(builder: Any, word_in: Callable[[Any], Any], kind: Any = _VECTOR) -> Any:
    vector = kind(None)
    for lane in map(_WORD, range(kind.count)):
        vector = builder.insert_element(vector, word_in(lane), lane)
    return vector


def _lanes(builder: Any, low: Any, high: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(low, high, ir.VectorType(_WORD, len(lanes))(list(lanes)))


def _spread(builder: Any, words: Any, at: Any, steps: Any) -> Any:
    """By halves, since AVX2 permutes eight words in one instruction but sixteen only through memory."""

    def half(first: int) -> Any:
        own = _lanes(builder, steps, steps, range(first, first + _HALF.count))
        sources = builder.sub(own, _lanes(builder, steps, steps, [first] * _HALF.count))
        start = builder.add(at, builder.zext(builder.extract_element(steps, _WORD(first)), _LONG))
        near = builder.load(builder.bitcast(builder.gep(words, [start]), _HALF.as_pointer()), align=4)
        return _gather(
            builder, lambda lane: builder.extract_element(near, builder.extract_element(sources, lane)), _HALF
        )

    return _lanes(builder, half(0), half(_HALF.count), range(vectors.LANES))


def _define(function: Any, result: Any, parameters: list[Any], emit: Callable[..., Any]) -> None:
    """Teach Numba a function. `emit` gets arrays as pointers and integers as 64 bits."""

    def typer(*args: Any) -> Any:
        return result if all(map(isinstance, args, parameters, strict=False)) else None

    fixed_arity = [lambda a: typer(a), lambda a, b: typer(a, b), lambda a, b, c: typer(a, b, c)]
    type_callable(function)(lambda _: fixed_arity[len(parameters) - 1])

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def unwrap(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Integer):
                return context.cast(builder, value, kind, types.int64)
            return value

        if context.enable_boundscheck and parameters[0] is types.Array:
            size = context.make_array(signature.args[0])(context, builder, args[0]).nitems
            first = unwrap(signature.args[1], args[1])
            for place in first, builder.add(first, _LONG(vectors.LANES - 1)):
                cgutils.do_boundscheck(context, builder, place, size)
        emitted = emit(builder, *map(unwrap, signature.args, args, strict=False))
        return context.get_dummy_value() if result is types.none else emitted

    lower_builtin(function, *parameters)(lower)


def register() -> None:
    @register_model(VectorType)
    class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
        def __init__(self, manager: Any, kind: Any) -> None:
            super().__init__(manager, kind, _VECTOR)

    vector, one, two = VectorType(), [VectorType], [VectorType, VectorType]
    place = [types.Array, types.Integer]
    flags = ir.IntType(vectors.LANES)
    _define(operator.and_, vector, two, ir.IRBuilder.and_)
    _define(operator.or_, vector, two, ir.IRBuilder.or_)
    _define(operator.xor, vector, two, ir.IRBuilder.xor)
    _define(operator.add, vector, two, ir.IRBuilder.add)
    _define(operator.invert, vector, one, lambda b, x: b.xor(x, _VECTOR([-1] * vectors.LANES)))
    _define(vectors.load, vector, place, lambda b, words, at: b.load(_address(b, words, at), align=4))
    _define(
        vectors.store, types.none, place + one, lambda b, w, at, x: b.store(x, _address(b, w, at), align=4)
    )
    _define(vectors.splat, vector, [types.Integer], lambda b, x: _gather(b, lambda _: b.trunc(x, _WORD)))
    _define(vectors.bit_counts, vector, one, lambda b, x: _call(b, "llvm.ctpop.v16i32", _VECTOR, x))
    _define(
        vectors.lane_sum,
        types.int64,
        one,
        lambda b, x: b.zext(_call(b, "llvm.vector.reduce.add.v16i32", _WORD, x), _LONG),
    )
    _define(vectors.spread, vector, place + one, _spread)
    _define(vectors.where_equal, vector, two, lambda b, x, y: b.sext(b.icmp_unsigned("==", x, y), _VECTOR))
    _define(
        vectors.any_bit,
        types.boolean,
        one,
        lambda b, x: b.icmp_unsigned(
            "!=", b.bitcast(b.icmp_unsigned("!=", x, _VECTOR(None)), flags), flags(0)
        ),
    )
    _define(vectors.wide, types.int64, [types.Integer], lambda _, x: x)
    _define(vectors.lowest_bit, types.int64, [types.Integer], lambda b, x: b.cttz(x, cgutils.true_bit))
