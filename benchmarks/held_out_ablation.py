"""`hpo` with one part of the blend's design taken out: python -m benchmarks.held_out_ablation PART ARGUMENT..."""

import sys
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np

from hpo.samplers import portfolio
from hpo.samplers.random_rows import random_rows

WHOLE = "every part"  # For runs beside the others, where the stored "auto 20" had other hardware.
_ROWS = portfolio.portfolio_rows


def _random(seed: int) -> Any:
    return random_rows(portfolio.portfolio_space(), len(_ROWS(seed)), np.random.default_rng(seed))


def _shuffled(seed: int) -> Any:
    with patch.object(portfolio, "_FIRST_ROWS", []):
        return np.random.default_rng(seed).permutation(_ROWS(seed)).tolist()


def _best_alone(
    labels: Any, outputs: Any, score: Callable[[Any], float], row_weights: Any
) -> dict[int, float]:
    return {int(np.argmax([score(output) for output in outputs])): 1.0}


def _no_linear(seed: int) -> Any:
    learners = portfolio.portfolio_space().parameters[0].labels
    return [row for row in _ROWS(seed) if learners[row[0]] not in ("linear", "kernel")]


PARTS: dict[str, tuple[str, Any]] = {
    WHOLE: ("hpo.samplers.portfolio.portfolio_rows", _ROWS),
    "random rows": ("hpo.samplers.portfolio.portfolio_rows", _random),
    "unordered array": ("hpo.samplers.portfolio.portfolio_rows", _shuffled),
    "no linear models": ("hpo.samplers.portfolio.portfolio_rows", _no_linear),
    "no derived features": ("hpo.learners.coding.useful_features", lambda *_: ([], [])),
    "no blend": ("hpo.api.blend.blending.choose_weights", _best_alone),
    "no lower rate": ("hpo.api.refit._MOST_SLOWDOWN", 1.0),
}

if __name__ == "__main__":
    from cli.tuner import main

    with patch(*PARTS[sys.argv.pop(1)]):
        main()
