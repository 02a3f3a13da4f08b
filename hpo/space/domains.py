"""Sets of values that a parameter or one of its levels stands for. Each maps 0..1 onto its values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cagen_py.support.errors import InputError, suggestion

from ..learners.params import identity, is_number

KINDS = ("range", "log_range", "choice", "uniform", "log_uniform")


class Domain:
    def at(self, place: float) -> Any:
        """Return the value at a place from 0 to 1. A uniformly random place is a draw."""
        raise NotImplementedError

    def __contains__(self, value: Any) -> bool:
        """Whether a value is one of these, and of their type: to a forest, `1` and `1.0` differ."""
        raise NotImplementedError

    def cut(self, count: int) -> list[Domain]:
        """Return up to `count` adjacent levels that together make up this domain."""
        return [_Slice(self, level / count, (level + 1) / count) for level in range(count)]

    def probes(self, count: int) -> list[Any]:
        """Return up to `count` values spread over the domain, both ends among them."""
        return list(dict.fromkeys(self.at(place) for place in np.linspace(0, 1, count).tolist()))

    def __str__(self) -> str:
        values = self.probes(8)
        words = [f"{v:.3g}" if isinstance(v, float) else " ".join(str(v).split()) for v in values]
        spans = len(values) > 2 and all(map(is_number, values)) and values == sorted(values)
        return f"{words[0]} to {words[-1]}" if spans else " or ".join(words)


@dataclass(frozen=True)
class Choice(Domain):
    values: Sequence[Any]

    def at(self, place: float) -> Any:
        return self.values[min(int(place * len(self.values)), len(self.values) - 1)]

    def __contains__(self, value: Any) -> bool:
        if isinstance(self.values, range):
            return type(value) is int and value in self.values
        return identity(value) in map(identity, self.values)

    def cut(self, count: int) -> list[Domain]:
        count = min(count, len(self.values))
        ends = [level * len(self.values) // count for level in range(count + 1)]
        return [Choice(self.values[ends[level] : ends[level + 1]]) for level in range(count)]

    def probes(self, count: int) -> list[Any]:
        return (
            list(self.values) if len(self.values) <= count else [self.at(p) for p in np.linspace(0, 1, count)]
        )


@dataclass(frozen=True)
class Interval(Domain):
    low: float
    high: float
    log: bool = False
    whole: bool = False

    def at(self, place: float) -> Any:
        low, high = self.low, self.high + self.whole
        value = low * (high / low) ** place if self.log else low + (high - low) * place
        if self.whole:
            return int(min(value + 1e-9, self.high))
        # Enough digits to tell a thousand places apart, and no more to read.
        step = (value * math.log(high / low) if self.log else high - low) / 1000
        return float(min(max(round(value, 1 - math.floor(math.log10(step or 1))), low), high))

    def __contains__(self, value: Any) -> bool:
        return type(value) is (int if self.whole else float) and bool(self.low <= value <= self.high)

    def cut(self, count: int) -> list[Domain]:
        if not self.whole:
            return super().cut(count)
        starts = sorted({self.at(level / count) for level in range(count)})
        ends = [start - 1 for start in starts[1:]] + [self.high]
        return [Interval(start, end, self.log, True) for start, end in zip(starts, ends, strict=True)]


@dataclass(frozen=True)
class Distribution(Domain):
    """One of SciPy's frozen distributions."""

    frozen: Any

    def at(self, place: float) -> Any:
        value = self.frozen.ppf(min(max(place, 1e-6), 1 - 1e-6))
        return int(value) if hasattr(self.frozen, "pmf") and value % 1 == 0 else float(value)

    def __contains__(self, value: Any) -> bool:
        return (
            type(value) is type(self.at(0.5))
            and bool(self.at(0) <= value <= self.at(1))
            and (not hasattr(self.frozen, "pmf") or bool(self.frozen.pmf(value) > 0))
        )


@dataclass(frozen=True)
class _Slice(Domain):
    whole: Domain
    start: float
    end: float

    def at(self, place: float) -> Any:
        return self.whole.at(self.start + (self.end - self.start) * place)

    def __contains__(self, value: Any) -> bool:
        return value in self.whole and bool(self.at(0) <= value <= self.at(1))


def parse_domain(spec: dict[str, Any], where: str) -> Domain:
    """Read `{"range": [100, 300, 50]}` and its kin."""
    if len(spec) != 1 or next(iter(spec)) not in KINDS:
        unknown = next((key for key in spec if key not in KINDS), "")
        raise InputError(f"{where}: {spec} is not one kind of sub-domain{suggestion(unknown, KINDS)}")
    ((kind, given),) = spec.items()
    if not isinstance(given, list) or not given:
        raise InputError(f"{where}: {kind!r} takes a list that is not empty")
    if kind == "choice":
        return Choice(given)
    shape = "[low, high] or [low, high, step]" if kind == "range" else "[low, high]"
    if len(given) not in (2, 2 + (kind == "range")) or not all(is_number(x) and abs(x) < 1e18 for x in given):
        raise InputError(f"{where}: {kind!r} takes the numbers {shape}, not {given}")
    low, high, step = (*given, 1)[:3]
    if low > high or step <= 0 or (kind.startswith("log") and low <= 0):
        least = "0 < low" if kind.startswith("log") else "step > 0 and low" if kind == "range" else "low"
        raise InputError(f"{where}: {kind!r} needs {least} <= high, not {given}")
    whole = all(isinstance(number, int) for number in given)
    if kind == "range" and whole:
        return Choice(range(low, high + 1, step))
    if kind == "range":
        if len(given) == 2 or (high - low) / step > 100_000:
            raise InputError(
                f"{where}: a range of fractions needs a step and at most 100,000 values; or use 'uniform'"
            )
        return Choice([float(f"{low + n * step:.12g}") for n in range(int((high - low) / step + 1e-9) + 1)])
    if kind == "log_range" and not whole:
        raise InputError(f"{where}: 'log_range' takes whole numbers; use 'log_uniform' for {given}")
    return Interval(low, high, log=kind.startswith("log"), whole=kind == "log_range")
