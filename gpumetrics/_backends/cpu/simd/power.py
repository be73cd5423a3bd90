"""Powers and arcsines of whole vectors.

LLVM would call the C library once per lane, which is fifty times slower.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from .jit import helper
from .lanes import elementwise, larger, nearest_integer, where

_LOG_SERIES = tuple(2 / (math.log(2) * (2 * term + 1)) for term in range(11))
_EXP_SERIES = tuple(math.log(2) ** term / math.factorial(term) for term in range(14))
# This polynomial in x² is within 1e-13 of asin(x) / x for x² up to 1/2.
_ARCSINE_SERIES = tuple(
    np.polynomial.Chebyshev.interpolate(lambda square: np.arcsin(square**0.5) / square**0.5, 15, [0, 0.5])
    .convert(kind=np.polynomial.Polynomial, domain=[-1, 1])
    .coef.tolist()
)


def _exponent(lanes: Any) -> Any: ...
def _two_to(lanes: Any) -> Any: ...


def _layout(floats: Any) -> tuple[Any, Any, Any]:
    """Return the integer vector type of the same size, the width of the mantissa and the exponent's bias."""
    info = np.finfo(np.float32 if isinstance(floats.element, ir.FloatType) else np.float64)
    integers = ir.VectorType(ir.IntType(info.bits), floats.count)
    return integers, *(
        ir.Constant(integers, [int(value)] * floats.count) for value in (info.nmant, info.maxexp - 1)
    )


def _emit_exponent(builder: Any, value: Any) -> Any:
    integers, mantissa_bits, bias = _layout(value.type)
    exponent = builder.sub(builder.lshr(builder.bitcast(value, integers), mantissa_bits), bias)
    return builder.sitofp(exponent, value.type)


def _emit_two_to(builder: Any, value: Any) -> Any:
    integers, mantissa_bits, bias = _layout(value.type)
    return builder.bitcast(
        builder.shl(builder.add(builder.fptosi(value, integers), bias), mantissa_bits), value.type
    )


elementwise(_emit_exponent, _exponent)
elementwise(_emit_two_to, _two_to)


@helper
def power(base: Any, p: float, is_single: bool) -> Any:
    """Return `base ** p` for lanes that are not negative, with a result that does not overflow."""
    whole = _exponent(base * math.sqrt(2))
    mantissa = base * _two_to(0 - whole)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = ratio * 0
    for term in range(4 if is_single else 10, -1, -1):
        series = series * (ratio * ratio) + _LOG_SERIES[term]
    logarithm = larger((whole + series * ratio) * p, -126 if is_single else -1022)
    whole = nearest_integer(logarithm)
    series = ratio * 0
    for term in range(7 if is_single else 13, -1, -1):
        series = series * (logarithm - whole) + _EXP_SERIES[term]
    return where(base == 0, 0, series * _two_to(whole))


@helper
def whole_power(base: Any, exponent: int, top_bit: int) -> Any:
    """This is exponentiation by squaring, from the exponent's highest bit down."""
    result, bit = base, top_bit >> 1
    while bit:
        result = result * result
        if exponent & bit:
            result = result * base
        bit >>= 1
    return result


@helper
def arcsine_ratio(square: Any) -> Any:
    """Return asin(x) / x for lanes of x² up to 1/2. Two Horner chains halve the latency of one."""
    fourth = square * square
    even = odd = square * 0
    for term in range(len(_ARCSINE_SERIES) - 2, -1, -2):
        even = even * fourth + _ARCSINE_SERIES[term]
        odd = odd * fourth + _ARCSINE_SERIES[term + 1]
    return even + odd * square
