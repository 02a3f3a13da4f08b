"""The arithmetic of rules, in which a number means what is written: 0.1 + 0.2 is 0.3."""

import math
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

# Far beyond any float, yet small enough that no rule can stall on one huge number.
_MAX_POWER_BITS = 4096
_MAX_DECIMAL_EXPONENT = 10_000
_ROUNDED_POWER_DIGITS = 40  # Over twice what a float holds.


def exact(value: Any) -> Any:
    """Return a value with its decimals as fractions. A float means the shortest decimal that prints it."""
    if isinstance(value, int | str):
        return value
    if isinstance(value, float):
        return _fraction(float(value)) if math.isfinite(value) else value
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(exact, value))
    if isinstance(value, np.floating):
        return exact(float(str(value)))  # Widening first would show float32's error as digits.
    if isinstance(value, np.generic) and value.dtype.kind in "biu":
        return value.item()
    if isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) <= _MAX_DECIMAL_EXPONENT:
        return Fraction(value)
    return value


@lru_cache(1 << 14)
def _fraction(value: float) -> Fraction:
    return Fraction(repr(value))


# Dividing by infinity gives a finite float, so these three make their results exact again.
def divide(left: Any, right: Any) -> Any:
    return exact((Fraction(left) if isinstance(left, int) else left) / right)


def floor_divide(left: Any, right: Any) -> Any:
    return exact(left // right)


def modulo(left: Any, right: Any) -> Any:
    return exact(left % right)


def power(base: Any, exponent: Any) -> Any:
    """Exact, unless the result is irrational or has over a thousand digits: then it is rounded."""
    if not (isinstance(base, int | Fraction) and isinstance(exponent, int | Fraction)):
        return exact(base**exponent)
    if base < 0 and exponent.denominator > 1:
        raise ValueError("a negative number has no fractional power")
    top, bottom = (_root(part, exponent.denominator) for part in (base.numerator, base.denominator))
    if top is not None and bottom is not None:
        bits = (max(abs(top), bottom).bit_length() - 1) * abs(exponent.numerator)
        if bits <= _MAX_POWER_BITS:
            result = Fraction(top, bottom) ** exponent.numerator
            return result.numerator if result.denominator == 1 else result
    sign = -1 if base < 0 and exponent.numerator % 2 else 1
    return sign * _rounded_power(abs(Fraction(base)), Fraction(exponent))


def _root(number: int, degree: int) -> int | None:
    """Return the whole root, if there is one (Newton's method)."""
    if degree == 1 or number <= 1:
        return number
    if degree >= number.bit_length():
        return None
    root = 1 << -(-number.bit_length() // degree)
    while (lower := ((degree - 1) * root + number // root ** (degree - 1)) // degree) < root:
        root = lower
    return root if root**degree == number else None


def _rounded_power(base: Fraction, exponent: Fraction) -> Fraction:
    context = Context(_ROUNDED_POWER_DIGITS, Emin=-_MAX_DECIMAL_EXPONENT, traps=[])
    result = context.power(*(context.divide(x.numerator, x.denominator) for x in (base, exponent)))
    if result > 2**_MAX_POWER_BITS:
        raise OverflowError("the power is too large")
    if not result.is_normal(context):
        raise OverflowError("the power is too close to zero")
    return Fraction(result)
