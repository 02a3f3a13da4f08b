"""A worker's task for a blend: one candidate on one fold, stopped where its loss is least, with its predictions."""

import math
import time
from typing import NamedTuple, cast

import numpy as np

from ..executors.base import describe
from ..learners.params import Params
from ..learners.predictions import Output
from .scoring import Scoring
from .table_folds import TableObjective, Trained
from .trial import Outcome

_STEP = 1.08  # Between scorings. A curve is flat at its best.
_PATIENCE_SHARE, _PATIENCE_TREES = 1.2, 12  # Past the best.
_WORTHWHILE = 2e-4  # A smaller relative gain does not restart the patience.


class FoldResult(NamedTuple):
    outcome: Outcome
    size: int = 0
    # For the fold's validation rows and then the unseen rows, as the learner sees them.
    output: Output | None = None
    model: Trained | None = None  # If it was asked for.


def fit_fold(
    objective: TableObjective, params: Params, fold: int, seconds: float, beats: float
) -> FoldResult:
    """Train for at most about `seconds`. The model comes along if its loss `beats` that."""
    began, folds = time.perf_counter(), objective.folds
    rows = folds.splits.folds[fold].valid
    try:
        growth = objective.begin(params, objective.fold(fold))
        has_curve = bool(growth.fidelity and growth.fidelity.rate and growth.fidelity.name in params)
        least, kept, output = math.inf, 0, np.empty(0)
        mark = math.inf, 0  # The last gain that was worthwhile.
        steps = growth.steps(seconds - (time.perf_counter() - began), _STEP if has_curve else math.inf)
        for size in steps if has_curve else [*steps][-1:]:
            latest = growth.output()
            if (loss := float(folds.row_losses(rows, latest).mean())) < least:
                least, kept, output = loss, size, latest
            if loss < mark[0] * (1 - _WORTHWHILE):
                mark = loss, size
            if size >= _PATIENCE_SHARE * mark[1] + _PATIENCE_TREES:
                break
        if not math.isfinite(least):
            raise FloatingPointError("the loss is not a finite number")
        spent, metric = time.perf_counter() - began, cast(Scoring, objective.scorer)
        score = metric.on(rows, folds.scale.undo(output[: len(rows)]))
        is_light = not (growth.fidelity and growth.fidelity.averages)
        model = growth.trained() if is_light and least < beats else None
    except Exception as error:
        return FoldResult(Outcome({}, time.perf_counter() - began, error=describe(error)))
    share = kept / size if size else 1  # The fit's seconds are those of the size that is kept.
    error_text = None if math.isfinite(score) else f"the {metric.name} is {score}"
    outcome = Outcome({metric.name: score}, spent * share, spent * (1 - share), error_text)
    return FoldResult(outcome, kept, None if error_text else output, model)
