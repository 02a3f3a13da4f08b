"""A worker's task: train a candidate stage by stage, for as long as it may still catch the leaders.

The stages are a sample of the rows (for a learner without trees to count), then a booster's growing trees
on the first fold, then each further fold. The model stays in memory as it grows, so no tree is built twice.
Every decision rests on scores and counts, never on the clock.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..learners.base import Params
from ..problem import Fit, Problem
from ..trials import Outcome
from .curves import Curve, charged
from .stages import CURVE, SAMPLE, Marks, is_behind

_FIRST_JUDGED = 15  # Trees. Before that, a curve says little of where it will end.


@dataclass(frozen=True)
class Entry:
    params: Params  # As planned.
    checkpoints: Sequence[int]  # The sizes to score at; just 0 for a learner without trees to count.
    eligible: Sequence[int]  # Those that the space allows.
    sample_first: bool = False


@dataclass(frozen=True)
class Result:
    size: int
    outcomes: list[Outcome]
    marks: Marks
    stopped: bool = False
    doubt: Sequence[float] = (0.0, 0.0)  # How much of the last mark is extrapolated.


def race(problem: Problem, entry: Entry, bars: Marks) -> Result:
    marks: Marks = {}
    smallest, largest = entry.eligible[0], entry.eligible[-1]
    if entry.sample_first:
        curve = Curve(Fit(problem, entry.params, 0, sample=True))
        if curve.extend(largest):  # If not, the fit may just need more rows than the sample has.
            marks[SAMPLE] = list(curve.scores[0])
            if is_behind(marks[SAMPLE], bars.get(SAMPLE)):
                return Result(smallest, curve.outcomes, marks, stopped=True)

    curve = Curve(Fit(problem, entry.params, 0))
    for size in entry.checkpoints:
        if not curve.extend(size):
            return Result(smallest, curve.outcomes[-1:], marks)
        if _FIRST_JUDGED <= size < largest:
            if size >= smallest and curve.has_peaked():
                break
            now, likely, possible = curve.outlook(largest)
            if is_behind(now + possible, bars.get(CURVE)):
                marks["0"] = (now + likely).tolist()
                reached = max((one for one in entry.eligible if one <= size), default=smallest)
                return Result(reached, [charged(curve.outcomes)], marks, True, likely.tolist())

    steps = [step for step, size in enumerate(curve.sizes) if size in entry.eligible]
    sizes = [curve.sizes[step] for step in steps]
    scores, outcomes = [np.array(curve.scores)[steps]], [[curve.outcomes[step] for step in steps]]
    while True:
        mean, fold = np.mean(scores, axis=0), len(scores) - 1
        best = int(np.lexsort((-mean[:, 1], -mean[:, 0]))[0])
        marks[str(fold)] = mean[best].tolist()
        last = fold + 1 == len(problem.folds)
        if last or is_behind(mean[best], bars.get(str(fold))):
            return Result(sizes[best], [charged(row, best) for row in outcomes], marks, stopped=not last)
        curve = Curve(Fit(problem, entry.params, fold + 1))
        if not all(map(curve.extend, sizes)):
            return Result(sizes[0], [*(row[0] for row in outcomes), curve.outcomes[-1]], marks)
        scores.append(np.array(curve.scores))
        outcomes.append(curve.outcomes)
