"""Finite fields, as tables. Elements are 0..q-1, read as polynomials with base-p digits."""

from functools import lru_cache

import numpy as np

from ...kernels.hash_family import Field


def prime_power_factors(number: int) -> list[int]:
    factors, divisor = [], 2
    while number > 1:
        power = 1
        while number % divisor == 0:
            number, power = number // divisor, power * divisor
        factors += [power] if power > 1 else []
        divisor += 1
    return factors


def is_prime_power(number: int) -> bool:
    return len(prime_power_factors(number)) == 1


@lru_cache(maxsize=16)
def field(order: int) -> Field:
    prime = next(divisor for divisor in range(2, order + 1) if order % divisor == 0)
    elements = np.arange(order, dtype=np.int16)
    add, place = np.zeros((order, order), np.int16), 1
    while place < order:
        digits = elements // place % prime
        add += (digits[:, None] + digits) % prime * place
        place *= prime
    # Try what x to the field's degree equals, until the powers of x run through every nonzero element.
    top = order // prime
    for overflow in range(1, order):
        multiples, powers = [0], [1]
        for _ in range(prime - 1):
            multiples.append(int(add[multiples[-1], overflow]))
        for _ in range(order - 1):
            powers.append(int(add[powers[-1] % top * prime, multiples[powers[-1] // top]]))
        if powers.pop() == 1 and len(set(powers)) == order - 1:
            break
    logarithms = np.argsort(powers).astype(np.int32)
    multiply = np.zeros((order, order), np.int16)
    multiply[1:, 1:] = np.array(powers * 2, np.int16)[logarithms[:, None] + logarithms]
    return Field(add, multiply, np.argmin(add, axis=1).astype(np.int16))
