"""The scores that a trial must have a chance of, at each stage, to go on."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..evaluation.trial import IntermediateValues, Scores, Trial

CURVE = "curve"  # The stage of a booster that is still growing on the first fold.
_SURVIVING = 0.75  # The quantile of earlier trials. As in successive halving by four, a quarter goes on.


def thresholds(trials: Iterable[Trial]) -> IntermediateValues:
    reached = defaultdict(list)
    for trial in trials:
        for stage, scores in trial.intermediate_values.items():
            reached[stage].append(scores)
    found = {stage: np.quantile(scores, _SURVIVING, axis=0) for stage, scores in reached.items()}
    if "0" in reached:  # A curve is extended optimistically, so it can be held to the very best.
        found[CURVE] = np.max(reached["0"], axis=0)
    return {stage: Scores(*scores.tolist()) for stage, scores in found.items()}


def is_behind(scores: Any, threshold: Scores | None) -> bool:
    return threshold is not None and bool(np.less(scores, threshold).all())
