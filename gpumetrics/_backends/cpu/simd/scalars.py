"""Scalar operations that Numba lacks."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import overload

from .jit import HELPER_OPTIONS, intrinsic, read_only
from .lanes import FEATURES

# Numba has no float16 arrays, so their bits travel under a type that nothing else has.
_HALF = np.dtype([("bits", np.uint16)])


def readable(X: np.ndarray) -> np.ndarray:
    """Return `X` as `element` takes it."""
    return read_only(X.view(_HALF) if X.dtype == np.float16 else X)


def element(X: Any, row: Any, column: Any) -> Any:
    """Return `X[row, column]` as a float64."""


@overload(element, jit_options=HELPER_OPTIONS, strict=False)
def _element(X: Any, row: Any, column: Any) -> Any:
    if isinstance(X.dtype, types.Record):
        return lambda X, row, column: _half_to_double(X[np.uint64(row), np.uint64(column)].bits)
    return lambda X, row, column: np.float64(X[np.uint64(row), np.uint64(column)])


def half_to_double(builder: Any, bits: Any) -> Any:
    """Convert a scalar or a vector. Without F16C, LLVM would call a library that is absent."""

    def shaped(scalar: Any) -> Any:
        return ir.VectorType(scalar, bits.type.count) if isinstance(bits.type, ir.VectorType) else scalar

    word, double = shaped(ir.IntType(64)), shaped(ir.DoubleType())
    if "+f16c" in FEATURES:
        return builder.fpext(builder.bitcast(bits, shaped(ir.HalfType())), double)
    half = builder.zext(bits, word)
    size = builder.and_(half, word(0x7FFF))
    is_special = builder.icmp_unsigned(">=", size, word(0x7C00))
    exponent_shift = builder.select(is_special, word(2016 << 52), word(1008 << 52))
    normal = builder.bitcast(builder.add(builder.shl(size, word(42)), exponent_shift), double)
    units = builder.sitofp(builder.trunc(size, shaped(ir.IntType(32))), double)
    subnormal = builder.fmul(units, double(2.0**-24))
    value = builder.select(builder.icmp_unsigned("<", size, word(0x400)), subnormal, normal)
    return builder.select(builder.icmp_unsigned("==", size, half), value, builder.fneg(value))


@intrinsic
def _half_to_double(typing: Any, bits: Any) -> Any:
    return types.float64(types.uint16), lambda context, builder, _, values: half_to_double(builder, *values)


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Ask for a cache line ahead of its use. Any address is safe."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointer, word = builder.inttoptr(values[0], cgutils.voidptr_t), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], signature)
        # The flags ask for a read of data, into every level.
        builder.call(function, [pointer, word(0), word(3), word(1)])

    return types.void(types.int64), lower


@intrinsic
def accumulate(typing: Any, total: Any, term: Any) -> Any:
    """Add in any order, so that the loop vectorises. `fastmath` would reorder the terms' insides too."""
    signature = types.float64(types.float64, types.float64)
    return signature, lambda context, builder, _, values: builder.fadd(*values, flags=("reassoc", "nsz"))


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c`, rounded once."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda context, builder, _, values: builder.fma(*values)
