"""Packs: eight numbers that compiled code handles in one instruction (SIMD).

A function written with arithmetic and the helpers below takes numbers or packs, so the rules that
move one player also look at a row of cells at once. Each element is rounded as a lone number would
be, on every processor. Without the compiler, a pack is a NumPy array and the helpers are NumPy's.

This is low-level code, and it is here for its speed: a step with its observation is about three times
as fast as with a plain loop over the cells. `perf/simd.py` measures that.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
Numbers = Any  # a number or a pack


def load(array: np.ndarray, start: int) -> Numbers:
    """The pack that begins at `array[start]`. The array must be contiguous and long enough."""
    return array[start : start + WIDTH].copy()


def store(array: np.ndarray, start: int, pack: Numbers) -> None:
    """Write a pack from `array[start]` on, rounded to the array's type."""
    array[start : start + WIDTH] = pack


def where(condition: Any, yes: Numbers, no: Numbers) -> Numbers:
    chosen: Any = np.where(condition, yes, no)
    return chosen[()]


def minimum(a: Numbers, b: Numbers) -> Numbers:
    return np.minimum(a, b)


def maximum(a: Numbers, b: Numbers) -> Numbers:
    return np.maximum(a, b)


def floor(a: Numbers) -> Numbers:
    return np.floor(a)


class _Pack(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(name=f"Pack({element})")


@register_model(_Pack)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack: _Pack) -> None:
        super().__init__(manager, pack, ir.VectorType(manager.lookup(pack.element).get_value_type(), WIDTH))


def _common(*operands: Any) -> Any:
    """The type of the first pack among the operands; float64 if there is none."""
    return next((operand for operand in operands if isinstance(operand, _Pack)), types.float64)


def _convert(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    if isinstance(source, _Pack):
        return value
    if not isinstance(target, _Pack):
        return context.cast(builder, value, source, target)
    element = context.cast(builder, value, source, target.element)
    empty = context.get_value_type(target)(None)
    first = builder.insert_element(empty, element, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, WIDTH)(None))


def _binary(function: Any, emit: Callable[..., Any], compares: bool = False, scalars: bool = False) -> None:
    """Teach Numba `function` on packs, and on two numbers too if `scalars`."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        common = _common(a, b)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return emit(builder, *(_convert(context, builder, *pair, common) for pair in pairs))

        return (_Pack(types.boolean) if compares else common)(a, b), generate

    @overload(function, jit_options={"forceinline": True})
    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba wants the lambda's signature, to the letter
        return (lambda a, b: apply(a, b)) if scalars or isinstance(_common(a, b), _Pack) else None


_binary(operator.add, ir.IRBuilder.fadd)
_binary(operator.sub, ir.IRBuilder.fsub)
_binary(operator.mul, ir.IRBuilder.fmul)
_binary(operator.truediv, ir.IRBuilder.fdiv)
_binary(operator.le, lambda builder, a, b: builder.fcmp_ordered("<=", a, b), compares=True)
_binary(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), compares=True)
_binary(minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), scalars=True)
_binary(maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), scalars=True)


@intrinsic
def _where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    common = _common(yes, no, _Pack(types.float64) if isinstance(condition, _Pack) else None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(_convert(context, builder, *pair, common) for pair in pairs))

    return common(condition, yes, no), generate


@intrinsic
def _floor(_: Any, a: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.floor.v{WIDTH}f64" if isinstance(a, _Pack) else "llvm.floor.f64"
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return _common(a)(_common(a)), generate


def _address(context: Any, builder: Any, array: Any, values: Any) -> Any:
    data = context.make_array(array)(context, builder, values[0]).data
    pack = context.get_value_type(_Pack(array.dtype))
    return builder.bitcast(builder.gep(data, [values[1]]), pack.as_pointer())


@intrinsic
def _load(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pack = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, array, values), align=4, typ=pack)

    return _Pack(array.dtype)(array, types.intp), generate


@intrinsic
def _store(_: Any, array: Any, start: Any, pack: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rounded = builder.fptrunc(values[2], context.get_value_type(_Pack(array.dtype)))
        builder.store(rounded, _address(context, builder, array, values), align=4)

    return types.void(array, types.intp, pack), generate


_INLINED = {"jit_options": {"forceinline": True}}
overload(where, strict=False, **_INLINED)(lambda c, yes, no: lambda c, yes, no: _where(c, yes, no))
overload(floor, **_INLINED)(lambda a: lambda a: _floor(a))
overload(load, **_INLINED)(lambda array, start: lambda array, start: _load(array, start))
overload(store, **_INLINED)(lambda array, start, pack: lambda array, start, pack: _store(array, start, pack))
