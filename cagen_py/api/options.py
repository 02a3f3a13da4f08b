"""The options that `generate` and `shrink` share, checked, and the steps that both take."""

import math
from numbers import Real
from time import monotonic

from ..algorithms.auto import Auto
from ..algorithms.fill import filled, with_safe_free_cells
from ..algorithms.job import Job
from ..constraints.compiled import Constraints
from ..model.spec import checked_count
from ..model.values import Cells
from ..suites.array_writer import FREE_CELL
from ..support import limits
from ..support.cores import core_count
from ..support.errors import InputError
from ..support.progress import Pace, Progress
from .model import Model

_MOST_THREADS = 1024  # More is surely a slip.


class Options:
    def __init__(
        self,
        model: Model,
        strength: int | None,
        lambda_: int,
        seed: int,
        time: float | None,
        threads: int | None,
        keep_free: bool,
        progress: Progress | None,
    ) -> None:
        if time is not None and not (isinstance(time, Real) and 0 < time < math.inf):
            raise InputError(f"time must be a positive number of seconds, not {time!r}")
        self._deadline = None if time is None else monotonic() + time
        self._model, self._keep_free = model, keep_free
        self._seed = checked_count("seed", seed, least=0)
        self._threads = core_count() if threads is None else checked_count("threads", threads, _MOST_THREADS)
        self.strength = model.strength_for(strength)
        self.groups = model.requirements(self.strength)
        self.times = checked_count("lambda", lambda_, limits.MAX_LAMBDA)
        self.pace = Pace(progress)
        for name, values in zip(model.names, model.values, strict=True):
            if keep_free and any(isinstance(value, str) and value == FREE_CELL for value in values):
                raise InputError(
                    f"{name} has the value *, which stands for a free cell; free cells cannot be kept"
                )

    def job(self, stage: Constraints, fixed: Cells, distinct: Cells) -> Job:
        distinct = distinct[stage.allows(distinct)]
        return Job(self._model, stage, self.groups, self.times, fixed, distinct, self._seed)

    def auto(self, job: Job) -> Auto:
        deadline = self._deadline
        if deadline is not None and job.constraints is not self._model.compiled_rules:
            deadline = (monotonic() + deadline) / 2  # The last stage gets the other half.
        return Auto(job, self.pace, self._threads, deadline, self._keep_free)

    def settled(self, job: Job, rows: Cells) -> Cells:
        return with_safe_free_cells(job, rows) if self._keep_free else filled(job, rows)
