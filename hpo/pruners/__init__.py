"""Pruners stop candidates that fall behind, and promote those that deserve more."""

import math
from collections.abc import Callable

from ..evaluation.objective import Objective
from ..evaluation.roles import Pruner
from .folds import FoldPruner
from .forests import ForestPruner, Guide


def _averages(objective: Objective) -> bool:
    return bool(objective.tunable.fidelity and objective.tunable.fidelity.averages)


def pruner_for(
    objective: Objective,
    guide: Guide,
    *,
    longest_fit: float = math.inf,
    longest_growth: Callable[[], float] = lambda: math.inf,
    exports: bool = False,
) -> Pruner:
    """If a pruner `exports`, leading trials hand in a model.

    In a timed search, a booster has `longest_fit` seconds on a fold. A forest has what `longest_growth` gives
    when it is promoted.
    """
    if _averages(objective):
        return ForestPruner(objective, guide, math.isfinite(longest_fit), longest_growth, exports)
    return FoldPruner(longest_fit, exports)


def typical_cost(objective: Objective) -> float:
    return (ForestPruner if _averages(objective) else FoldPruner).typical_cost
