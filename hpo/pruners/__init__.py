"""Pruners stop candidates that fall behind, and promote those that deserve more."""

from __future__ import annotations

from ..evaluation.objective import Objective
from ..evaluation.roles import Pruner
from .folds import FoldPruner
from .forests import ForestPruner, Guide


def _averages(objective: Objective) -> bool:
    return bool(objective.tunable.fidelity and objective.tunable.fidelity.averages)


def pruner_for(objective: Objective, guide: Guide, is_timed: bool = False) -> Pruner:
    return ForestPruner(objective, guide, is_timed) if _averages(objective) else FoldPruner()


def typical_cost(objective: Objective) -> float:
    return (ForestPruner if _averages(objective) else FoldPruner).typical_cost
