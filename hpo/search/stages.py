"""Comparing trials that ran to different stages of a race.

A trial's `race["marks"]` holds, for each stage that it entered, the scores that it reached there or was
heading for: the metric, then a smooth stand-in for it.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..trials import Trial

Marks = dict[str, list[float]]

SAMPLE, CURVE = "sample", "curve"  # The other stages are named by their fold: "0", "1", ...
_SURVIVING = 0.75  # The quantile of earlier trials that a trial must reach to go on to its next stage.


def bars(trials: Iterable[Trial]) -> Marks:
    """Return the scores that a later trial must have a chance of at each stage, to go on."""
    reached = defaultdict(list)
    for trial in trials:
        for stage, scores in trial.race["marks"].items():
            reached[stage].append(scores)
    found = {stage: np.quantile(scores, _SURVIVING, axis=0).tolist() for stage, scores in reached.items()}
    # A curve is extended optimistically, so it can be held to the very best.
    return found | ({CURVE: np.max(reached["0"], axis=0).tolist()} if "0" in reached else {})


def is_behind(scores: Any, bar: Sequence[float] | None) -> bool:
    return bar is not None and bool(np.less(scores, bar).all())


def expected_scores(trials: Sequence[Trial]) -> NDArray[np.float64]:
    """Return the two scores that each trial reached or would have at the finish; NaN if it failed."""
    remaining = defaultdict(list)  # By stage: what the trials that got furthest gained from there.
    entered = [trial.race.get("marks", {}) for trial in trials if trial.state != "failed"]
    furthest = max((stage for marks in entered for stage in marks if stage != SAMPLE), key=int, default=None)
    for marks in entered:
        if furthest in marks:
            for stage, scores in marks.items():
                remaining[stage].append(np.subtract([*marks.values()][-1], scores))
    usual = {stage: np.mean(gains, axis=0) for stage, gains in remaining.items()}
    expected = np.full((len(trials), 2), math.nan)
    for row, trial in zip(expected, trials, strict=True):
        if trial.state != "failed" and (marks := trial.race.get("marks")):
            stage = [*marks][-1]
            row[:] = np.add(marks[stage], usual.get(stage, 0))
        elif trial.state == "complete":
            row[:] = trial.score
    return expected
