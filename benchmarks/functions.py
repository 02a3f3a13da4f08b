"""Standard test functions, each given an integer, a categorical and three idle parameters.

The last coordinate is the integer, the category adds one of three penalties, and no optimum is at the centre.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import cos, exp, pi, sin, sqrt

_STEPS = 30  # Of the last coordinate, which is the integer.
_PENALTIES = {"a": 0.5, "b": 0.0, "c": 1.0}  # Of the category, in a problem's `unit`.
_IDLE = {"idle_real": {"log_uniform": [0.001, 1]}, "idle_whole": {"range": [1, 8]}, "idle_word": ["u", "v"]}


@dataclass(frozen=True)
class Problem:
    formula: Callable[[Any], Any]
    bounds: Sequence[tuple[float, float]]  # Lopsided, so that no optimum is at the centre or on a grid.
    unit: float = 1.0

    @property
    def space(self) -> dict[str, Any]:
        reals = {f"x{n}": {"uniform": list(ends)} for n, ends in enumerate(self.bounds[:-1])}
        return reals | {"step": {"range": [0, _STEPS]}, "kind": list(_PENALTIES)} | _IDLE

    def __call__(self, params: dict[str, Any]) -> float:
        low, high = self.bounds[-1]
        reals = [params[f"x{n}"] for n in range(len(self.bounds) - 1)]
        x = np.array([*reals, low + (high - low) * params["step"] / _STEPS])
        return float(self.formula(x)) + self.unit * _PENALTIES[params["kind"]]


def branin(x: Any) -> Any:
    valley = x[1] - 5.1 * x[0] ** 2 / (4 * pi**2) + 5 * x[0] / pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * pi)) * cos(x[0]) + 10


def _hartmann(x: Any, widths: Any, centres: Any) -> Any:
    return -exp(-(np.array(widths) * (x - np.array(centres) / 1e4) ** 2).sum(1)) @ [1, 1.2, 3, 3.2]


def hartmann3(x: Any) -> Any:
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    return _hartmann(x, [[3, 10, 30], [0.1, 10, 35]] * 2, centres)


def hartmann6(x: Any) -> Any:
    widths = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    return _hartmann(x, widths, centres)


def rosenbrock(x: Any) -> Any:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def ackley(x: Any) -> Any:
    return 20 + np.e - 20 * exp(-0.2 * sqrt((x**2).mean())) - exp(cos(2 * pi * x).mean())


def levy(x: Any) -> Any:
    w = 1 + (x - 1) / 4
    middle = ((w[:-1] - 1) ** 2 * (1 + 10 * sin(pi * w[:-1] + 1) ** 2)).sum()
    return sin(pi * w[0]) ** 2 + middle + (w[-1] - 1) ** 2 * (1 + sin(2 * pi * w[-1]) ** 2)


def styblinski_tang(x: Any) -> Any:
    return (x**4 - 16 * x**2 + 5 * x).sum() / 2


def griewank(x: Any) -> Any:
    return 1 + (x**2).sum() / 4000 - cos(x / sqrt(np.arange(1, len(x) + 1))).prod()


def six_hump_camel(x: Any) -> Any:
    return (4 - 2.1 * x[0] ** 2 + x[0] ** 4 / 3) * x[0] ** 2 + x[0] * x[1] + (4 * x[1] ** 2 - 4) * x[1] ** 2


def goldstein_price(x: Any) -> Any:
    a, b = x
    first = 1 + (a + b + 1) ** 2 * (19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2)
    return first * (30 + (2 * a - 3 * b) ** 2 * (18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2))


def zakharov(x: Any) -> Any:
    weighted = x @ np.arange(1, len(x) + 1) / 2
    return (x**2).sum() + weighted**2 + weighted**4


def rastrigin(x: Any) -> Any:
    return (10 + x**2 - 10 * cos(2 * pi * x)).sum()


DEVELOPMENT = {
    "Branin": Problem(branin, [(-5, 10), (0, 15)], 2),
    "Hartmann 6": Problem(hartmann6, [(0, 1)] * 6, 0.3),
    "Rosenbrock 4": Problem(rosenbrock, [(-2.3, 1.9)] * 4, 10),
    "Ackley 4": Problem(ackley, [(-21.3, 37.1)] * 4, 2),
    "Levy 4": Problem(levy, [(-11.3, 7.9)] * 4),
    "Styblinski-Tang 3": Problem(styblinski_tang, [(-4.9, 5.2)] * 3, 10),
}
HELD_OUT = {  # No setting of the sampler was chosen by them.
    "Hartmann 3": Problem(hartmann3, [(0, 1)] * 3, 0.3),
    "Griewank 4": Problem(griewank, [(-413, 687)] * 4, 2),
    "Six-hump camel": Problem(six_hump_camel, [(-2.6, 3.3), (-2.2, 1.7)]),
    "Goldstein-Price": Problem(goldstein_price, [(-1.9, 2.2)] * 2, 10),
    "Zakharov 4": Problem(zakharov, [(-4.7, 9.9)] * 4, 5),
    "Rastrigin 3": Problem(rastrigin, [(-3.9, 5.6)] * 3, 5),
}
