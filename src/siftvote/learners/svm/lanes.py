"""Scalar operations that LLVM can vectorise."""

from math import factorial, log
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from siftvote.core.jit import ORDERED_MATH, kernel

# Callers leave out an intrinsic's first parameter, which its declared type does not allow for.
intrinsic: Any = extending.intrinsic


def _integer_like(real: Any) -> Any:
    return types.int32 if real.bitwidth == 32 else types.int64


@intrinsic
def ranked(typing: Any, value: Any, index: Any, mask: Any) -> Any:
    """An integer that sorts as `value` does, with `index` in the bits of `mask`.

    The largest of these holds the arg-max, and an integer maximum is a reduction that vectorises.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(value.bitwidth)
        position, low_bits = (
            context.cast(builder, arguments[k], signature.args[k], signature.return_type) for k in (1, 2)
        )
        bits = builder.bitcast(arguments[0], word)
        # Negative floats sort backwards as integers, so all their bits but the sign are flipped.
        flip = builder.lshr(builder.ashr(bits, word(value.bitwidth - 1)), word(1))
        return builder.or_(builder.and_(builder.xor(bits, flip), builder.not_(low_bits)), position)

    return _integer_like(value)(value, index, mask), generate


@intrinsic
def _power_of_two(typing: Any, exponent: Any) -> Any:
    """2 to a whole power given as a float, written straight into the exponent's bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(exponent.bitwidth)
        bias, shift = (127, 23) if exponent.bitwidth == 32 else (1023, 52)
        whole = builder.fptosi(arguments[0], ir.IntType(32))  # AVX2 has no conversion to 64 bits.
        if exponent.bitwidth == 64:
            whole = builder.sext(whole, word)
        return builder.bitcast(builder.shl(builder.add(whole, word(bias)), word(shift)), arguments[0].type)

    return exponent(exponent), generate


def decay(x: Any) -> Any:
    """exp(-x) - 1 for x >= 0. In a kernel it is a polynomial, since libm's `expm1` does not vectorise."""
    return np.expm1(-x)


@extending.overload(decay, jit_options={"fastmath": ORDERED_MATH, "forceinline": True})
def _decay(x: Any) -> Any:
    real, degree = (np.float32, 7) if x.bitwidth == 32 else (np.float64, 12)
    terms = tuple(real(1 / factorial(k)) for k in range(degree, 0, -1))
    ln2, log2e = real(log(2)), real(1 / log(2))

    def polynomial(x: Any) -> Any:
        x = -x if x < real(60) else real(-60)
        octave = np.floor(x * log2e + real(0.5))
        rest = x - octave * ln2
        series = real(0)
        for term in terms:
            series = (series + term) * rest
        scale = _power_of_two(octave)
        return scale * series + (scale - real(1))

    return polynomial


@kernel(fastmath=ORDERED_MATH, forceinline=True)
def logarithm(x: float) -> Any:
    """The natural log in single precision, of an x from 1e-38 to 1e38."""
    real, bits = np.float32, np.float32(x).view(np.int32)
    octave = np.int32((bits - 0x3F3504F3) >> 23)  # That leaves a rest between the roots of 1/2 and 2.
    rest = np.int32(bits - (octave << 23)).view(np.float32)
    ratio = (rest - real(1)) / (rest + real(1))
    square = ratio * ratio
    series = real(2) + square * (real(2 / 3) + square * (real(2 / 5) + square * real(2 / 7)))
    return ratio * series + real(octave) * real(log(2))
