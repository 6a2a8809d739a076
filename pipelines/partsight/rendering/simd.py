"""Fixed-width SIMD vectors for Numba kernels.

LLVM's loop vectoriser pays off on long loops only, and a CAD triangle covers a few rows and a few
pixels per row. These intrinsics state the vector operations explicitly instead. They emit portable
LLVM IR, which compiles to SSE, AVX2, AVX-512 or NEON.

A vector has `LANE_COUNT` lanes, and exists only inside a compiled function. Arithmetic, bitwise and
comparison operators work lane by lane; a scalar operand is cast to the other operand's lane type.
Integer arithmetic wraps around. Comparisons treat integers as signed, and return a boolean vector.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending
from numba.core import cgutils, types
from numba.core.typing import templates

type Vector = Any

LANE_COUNT = 8
LANE_INDICES = np.arange(LANE_COUNT, dtype=np.int32)

# Row m of each table describes the boolean vector whose `pack_bits` is m.
_LANE_BITS = (np.arange(2**LANE_COUNT)[:, None] >> LANE_INDICES) & 1
TRUE_LANE_COUNTS = _LANE_BITS.sum(axis=1).astype(np.uint8)
# The indices of the true lanes first. As the argument of `permute`, a row compacts a vector.
TRUE_LANE_INDICES = np.argsort(-_LANE_BITS, axis=1, stable=True).astype(np.int32)

# The `IRBuilder` method of each operator: for integer lanes, and for floating-point lanes.
_ARITHMETIC_METHODS: dict[Any, Any] = {
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: (None, "fdiv"),
    operator.and_: ("and_", None),
    operator.or_: ("or_", None),
    operator.xor: ("xor", None),
    operator.lshift: ("shl", None),
    operator.rshift: ("ashr", None),
}
_COMPARISON_SYMBOLS = {operator.lt: "<", operator.gt: ">", operator.ge: ">=", operator.ne: "!="}
_INDEX_VECTOR_TYPE = ir.VectorType(ir.IntType(32), LANE_COUNT)

# Numba's extension API has no type annotations.
_extending: Any = extending
_cgutils: Any = cgutils
_templates: Any = templates
_types: Any = types

# An intrinsic's definition takes the typing context and the types of the arguments that a kernel
# passes, and returns a signature and a code generator.
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _extending.intrinsic


class _VectorType(_types.Type):  # type: ignore[misc]
    """The Numba type of `LANE_COUNT` values of `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Vector({dtype})")


class _VectorModel(_extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        lane_type = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane_type, LANE_COUNT))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper that takes or returns vectors, which only a kernel can call."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(forceinline=True, **options)(function))


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the vector that starts at `array[index]`, without a bounds check.

    `array` is C-contiguous, and `index` has one non-negative integer per dimension.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_get_vector_pointer(context, builder, signature, arguments), align=1)

    return (_VectorType(array.dtype)(array, index), generate) if array.layout == "C" else None


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector or a repeated scalar, cast to the array's dtype, where `load` would read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _get_vector_pointer(context, builder, signature, arguments)
        builder.store(arguments[2], pointer, align=1)
        return context.get_dummy_value()

    signature = _types.none(array, index, _VectorType(array.dtype))
    return (signature, generate) if array.layout == "C" else None


@_intrinsic
def convert(_: Any, value: Any, dtype: Any) -> Any:
    """Return a vector or a repeated scalar as a vector of `dtype`. Floats are truncated."""
    vector = _VectorType(dtype.dtype)
    return vector(vector, dtype), lambda _context, _builder, _signature, arguments: arguments[0]


@_intrinsic
def select(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Return `np.where(condition, if_true, if_false)`, with the type of the vector `if_true`."""
    signature = if_true(condition, if_true, if_true)
    return signature, lambda _context, builder, _signature, arguments: builder.select(*arguments)


@_intrinsic
def minimum(_: Any, first: Any, second: Any) -> Any:
    """Return the smaller value of each lane."""
    return _define_extremum("<", first)


@_intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    """Return the larger value of each lane."""
    return _define_extremum(">", first)


@_intrinsic
def ceil(_: Any, vector: Any) -> Any:
    """Return each floating-point lane rounded up."""
    return _define_float_function("ceil", vector)


@_intrinsic
def trunc(_: Any, vector: Any) -> Any:
    """Return each floating-point lane rounded towards zero."""
    return _define_float_function("trunc", vector)


@_intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    """Return the square root of each floating-point lane."""
    return _define_float_function("sqrt", vector)


@_intrinsic
def absolute(_: Any, vector: Any) -> Any:
    """Return the absolute value of each floating-point lane."""
    return _define_float_function("fabs", vector)


@_intrinsic
def permute(_: Any, vector: Any, indices: Any) -> Any:
    """Return `vector[indices]`, for a vector of lane indices."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        source, source_lanes = arguments
        permuted = source
        for lane in map(ir.IntType(32), range(LANE_COUNT)):
            value = builder.extract_element(source, builder.extract_element(source_lanes, lane))
            permuted = builder.insert_element(permuted, value, lane)
        return permuted

    return vector(vector, indices), generate


@_intrinsic
def deinterleave(_: Any, first: Any, second: Any) -> Any:
    """Return the even and the odd lanes of the concatenation of two vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = range(2 * LANE_COUNT)
        masks = [_INDEX_VECTOR_TYPE(list(lanes[parity::2])) for parity in (0, 1)]
        vectors = [builder.shuffle_vector(*arguments, mask) for mask in masks]
        return context.make_tuple(builder, signature.return_type, vectors)

    return _types.UniTuple(first, 2)(first, first), generate


@_intrinsic
def pack_bits(_: Any, condition: Any) -> Any:
    """Return an integer whose bit i is lane i of a boolean vector."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(LANE_COUNT)), ir.IntType(64))

    return _types.int64(condition), generate


def _get_vector_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return the address of `array[index]`, the first two `arguments`, as a vector pointer."""
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, _types.BaseTuple):
        index_values = _cgutils.unpack_tuple(builder, arguments[1])
        typed_indices = list(zip(index_values, index_type, strict=True))
    else:
        typed_indices = [(arguments[1], index_type)]
    indices = [context.cast(builder, *typed_index, types.intp) for typed_index in typed_indices]
    array = context.make_array(array_type)(context, builder, arguments[0])
    pointer = _cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(
        pointer, context.get_value_type(_VectorType(array_type.dtype)).as_pointer()
    )


def _compare(builder: Any, symbol: str, vector: _VectorType, operands: Any) -> Any:
    compare = builder.fcmp_ordered if vector.is_float else builder.icmp_signed
    return compare(symbol, *operands)


def _define_extremum(symbol: str, vector: _VectorType) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(_compare(builder, symbol, vector, arguments), *arguments)

    return vector(vector, vector), generate


def _define_float_function(name: str, vector: _VectorType) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(arguments[0].type, [arguments[0].type])
        full_name = f"llvm.{name}.v{LANE_COUNT}f{vector.dtype.bitwidth}"
        function = _cgutils.get_or_insert_function(builder.module, function_type, full_name)
        return builder.call(function, arguments)

    return vector(vector), generate


def _broadcast_scalar(
    context: Any, builder: Any, source: Any, target: _VectorType, value: Any
) -> Any:
    lane_value = context.cast(builder, value, source, target.dtype)
    empty = context.get_value_type(target)(ir.Undefined)
    first_lane = builder.insert_element(empty, lane_value, ir.IntType(32)(0))
    return builder.shuffle_vector(first_lane, empty, _INDEX_VECTOR_TYPE([0] * LANE_COUNT))


def _cast_vector(
    context: Any, builder: Any, source: _VectorType, target: _VectorType, value: Any
) -> Any:
    if source.is_float != target.is_float:
        instruction = builder.fptosi if source.is_float else builder.sitofp
    elif source.dtype.bitwidth < target.dtype.bitwidth:
        instruction = builder.fpext if source.is_float else builder.sext
    else:
        instruction = builder.fptrunc if source.is_float else builder.trunc
    return instruction(value, context.get_value_type(target))


def _register_operator(function: Callable[[Any, Any], Any]) -> None:
    symbol = _COMPARISON_SYMBOLS.get(function)

    class OperatorTemplate(templates.AbstractTemplate):
        def generic(self, operands: Any, _keywords: Any) -> Any:
            vectors = {operand for operand in operands if isinstance(operand, _VectorType)}
            if len(vectors) != 1:  # two scalars, or vectors that need an explicit `convert`
                return None
            vector = vectors.pop()
            return (_VectorType(types.boolean) if symbol else vector)(vector, vector)

    def generate(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = signature.args[0]
        if symbol:
            return _compare(builder, symbol, vector, arguments)
        return getattr(builder, _ARITHMETIC_METHODS[function][vector.is_float])(*arguments)

    _templates.infer_global(function)(OperatorTemplate)
    _extending.lower_builtin(function, _VectorType, _VectorType)(generate)


_extending.register_model(_VectorType)(_VectorModel)
_extending.lower_cast(types.Number, _VectorType)(_broadcast_scalar)
_extending.lower_cast(_VectorType, _VectorType)(_cast_vector)
for _function in (*_ARITHMETIC_METHODS, *_COMPARISON_SYMBOLS):
    _register_operator(_function)
