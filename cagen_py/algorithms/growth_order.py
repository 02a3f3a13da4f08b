"""Finds out, by a trial at a lower strength, whether growth should take the columns with many clashes early.

A value that clashes with many others fits few of the rows that were grown without it, and then needs rows of its
own. But a column that goes early displaces one with more levels. Which weighs more depends on the model.
"""

from ..model.spec import Group
from ..support.progress import Pace
from . import tabu
from .ipog import grow
from .job import Job

_LEVELS_PER_CLASH = (0.0, 0.15, 2.0)
# On a smaller job the search makes up for a poor start, and below strength 4 the trial foretells little.
_FEWEST_TUPLES, _LEAST_STRENGTH = 1 << 22, 4


def with_best_order(job: Job, pace: Pace) -> Job:
    strongest = job.groups[0]
    is_large = strongest.strength >= _LEAST_STRENGTH and tabu.tuple_count(job) >= _FEWEST_TUPLES
    if not (is_large and job.constraints.clash_counts.any()):
        return job
    trial = job._replace(groups=[Group(strongest.columns, strongest.strength - 1)], times=1)

    def rows_with(levels_per_clash: float) -> int:
        return len(grow(trial._replace(levels_per_clash=levels_per_clash), job.fixed[:0], "fipog", pace))

    return job._replace(levels_per_clash=min(_LEVELS_PER_CLASH, key=rows_with))
