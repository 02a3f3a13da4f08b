"""Training a candidate stage by stage, for as long as it may still catch the leaders.

The stages are a sample of the rows (for a learner without a fidelity), then a booster's growing trees on the
first fold, then each further fold. The model stays in memory as it grows, so no tree is built twice. For a metric
that moves in jumps, such as accuracy, a trial is stopped only if its Brier score is behind too.
"""

import math
import time
from collections.abc import Sequence
from functools import partial

import numpy as np

from ..evaluation.objective import Objective
from ..evaluation.roles import Proposal, Pruner, Race, Result
from ..evaluation.trial import SUBSAMPLE, IntermediateValues, Scores, Trial
from ..learners.params import Params
from .curves import Curve, charged
from .thresholds import CURVE, is_behind, thresholds

_FIRST_JUDGED = 15  # Trees. Before that, a curve says little of where it will end.


class FoldPruner(Pruner):
    typical_cost = 0.7

    def __init__(self, longest_fit: float = math.inf, exports: bool = False) -> None:
        self._longest_fit, self._exports = longest_fit, exports

    def race(self, proposal: Proposal, params: Params, seen: Sequence[Trial]) -> Race:
        # A trial with a brisk rate and few trees is not held to the slow ones' scores.
        rivals = [trial for trial in seen if proposal.origin == "slow" or trial.origin != "slow"]
        scores = [trial.score or 0 for trial in seen if trial.state == "complete"]
        beats = max(scores, default=-math.inf) if self._exports else math.inf
        needed = thresholds(rivals)
        return partial(_race, params, proposal.sizes, proposal.checkpoints, needed, self._longest_fit, beats)


def _race(
    params: Params,
    sizes: Sequence[int],
    checkpoints: Sequence[int],
    needed: IntermediateValues,
    longest_fit: float,
    beats: float,
    objective: Objective,
) -> Result:
    """A curve ends after `longest_fit` seconds. The model comes along if its score `beats` that."""
    values: IntermediateValues = {}
    smallest, largest = sizes[0], sizes[-1]
    if not largest and objective.can_subsample:
        curve = Curve(objective.start(params, 0, subsample=True))
        if curve.extend(largest):  # If not, the fit may just need more rows than the sample has.
            values[SUBSAMPLE] = curve.scores[0]
            if is_behind(values[SUBSAMPLE], needed.get(SUBSAMPLE)):
                return Result(smallest, curve.outcomes, values, stopped=True)

    deadline, curve = time.monotonic() + longest_fit, Curve(objective.start(params, 0))
    for size in checkpoints:
        if not curve.extend(size):
            return Result(smallest, curve.outcomes[-1:], values)
        if size >= smallest and time.monotonic() > deadline:
            break
        if _FIRST_JUDGED <= size < largest:
            if size >= smallest and curve.has_peaked():
                break
            now, likely, possible = curve.outlook(largest)
            if is_behind(now + possible, needed.get(CURVE)):
                values["0"] = Scores(*(now + likely).tolist())
                reached = max((one for one in sizes if one <= size), default=smallest)
                return Result(reached, [charged(curve.outcomes)], values, True, Scores(*likely.tolist()))

    steps = [step for step, size in enumerate(curve.sizes) if size in sizes]
    sizes = [curve.sizes[step] for step in steps]
    scores, outcomes = [np.array(curve.scores)[steps]], [[curve.outcomes[step] for step in steps]]
    while True:
        mean, fold = np.mean(scores, axis=0), len(scores) - 1
        best = int(np.lexsort((-mean[:, 1], -mean[:, 0]))[0])
        values[str(fold)] = Scores(*mean[best].tolist())
        is_last = fold + 1 == objective.fold_count
        if is_last or is_behind(mean[best], needed.get(str(fold))):
            model = curve.fit.export() if is_last and mean[best][0] > beats else None
            return Result(
                sizes[best], [charged(row, best) for row in outcomes], values, not is_last, model=model
            )
        curve = Curve(objective.start(params, fold + 1))
        if not all(map(curve.extend, sizes)):
            return Result(sizes[0], [*(row[0] for row in outcomes), curve.outcomes[-1]], values)
        scores.append(np.array(curve.scores))
        outcomes.append(curve.outcomes)
