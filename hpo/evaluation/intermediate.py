"""Comparing trials that ran to different stages of a race."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .trial import SUBSAMPLE, Trial


def expected_scores(trials: Sequence[Trial]) -> NDArray[np.float64]:
    """Return the two scores that each trial reached or would have at the finish; NaN if it failed."""
    remaining = defaultdict(list)  # By stage: what the trials that got furthest gained from there.
    entered = [trial.intermediate_values for trial in trials if trial.state != "failed"]
    furthest = max(
        (stage for values in entered for stage in values if stage != SUBSAMPLE), key=int, default=None
    )
    for values in entered:
        if furthest in values:
            for stage, scores in values.items():
                remaining[stage].append(np.subtract([*values.values()][-1], scores))
    usual = {stage: np.mean(gains, axis=0) for stage, gains in remaining.items()}
    expected = np.full((len(trials), 2), math.nan)
    for row, trial in zip(expected, trials, strict=True):
        if trial.state != "failed" and (values := trial.intermediate_values):
            stage = [*values][-1]
            row[:] = np.add(values[stage], usual.get(stage, 0))
        elif trial.state == "complete":
            row[:] = trial.score
    return expected
