"""A covering array as an Optuna sampler."""

import threading
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any
from zlib import crc32

from optuna import Study
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from ..learners.params import Params
from ..space.readers import LEVELS, grid_spaces
from ..space.space import Constraint

_lock = threading.Lock()  # Not a sampler's own, as Optuna's users pickle those.


class CoveringArraySampler(BaseSampler):
    """Run a covering array's rows first, and leave the later trials to another sampler.

    `search_space` maps names to lists of values or SciPy distributions. `then` (by default TPE) also
    samples any parameter that is not in it; the constraints bind the array's rows only.

    The array's first trial is noted among the study's user attributes, and the nth after it takes row n, so
    workers that share a study need no other coordination. A row whose trial failed, was killed or was given
    other values by `enqueue_trial` is taken up again after the last row, once.
    """

    def __init__(
        self,
        search_space: Mapping[str, Any],
        *,
        strength: int = 2,
        constraints: Sequence[Constraint] = (),
        seed: int = 0,
        then: BaseSampler | None = None,
    ) -> None:
        (space,) = grid_spaces(search_space, constraints, LEVELS)
        self.rows: list[Params] = [
            one.params for one in space.candidates(space.array(strength, seed), 1, seed)
        ]
        self._then = TPESampler(seed=seed) if then is None else then
        self._assigned: dict[tuple[str, int], Params] = {}
        self._settled: set[tuple[str, int]] = set()  # By study: the rows that will not be taken up again.

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._then.before_trial(study, trial)
        with _lock:
            first, count = self._first_trial(study, trial), len(self.rows)
            place = trial.number - first  # Below 0 if another worker began at the same moment.
            row = self.rows[place % count] if place < count else self._lost_row(study, trial, first)
            self._assigned[study.study_name, trial.number] = row

    def _first_trial(self, study: Study, trial: FrozenTrial) -> int:
        name = f"first trial of covering array {crc32(repr(self.rows).encode()):08x}"
        if name not in study.user_attrs:
            study.set_user_attr(name, trial.number)
        return int(study.user_attrs[name])

    def _lost_row(self, study: Study, trial: FrozenTrial, first: int) -> Params:
        """Return a row that still has no result, if there is one."""
        unsettled = [n for n in range(len(self.rows)) if (study.study_name, n) not in self._settled]
        if not unsettled or "fixed_params" in trial.system_attrs:  # An enqueued trial has its own values.
            return {}
        trials = study.get_trials(deepcopy=False)[first:]
        # A killed trial stays "running" for ever, so only this sampler's own running trials are believed.
        taken = [self._row(study, one) for one in trials if one.state == TrialState.RUNNING]
        for number in unsettled:
            if (row := self.rows[number]) not in taken:
                self._settled.add((study.study_name, number))
                states = [one.state for one in trials if one.params and _agree(row, one.params)]
                if len(states) < 2 and not {TrialState.COMPLETE, TrialState.PRUNED} & set(states):
                    return row
        return {}

    def _row(self, study: Study, trial: FrozenTrial) -> Params:
        return self._assigned.get((study.study_name, trial.number), {})

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {} if self._row(study, trial) else self._then.infer_relative_search_space(study, trial)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return self._then.sample_relative(study, trial, search_space) if search_space else {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        row = self._row(study, trial)
        if param_name not in row:
            return self._then.sample_independent(study, trial, param_name, param_distribution)
        value = row[param_name]
        if isinstance(param_distribution, FloatDistribution | IntDistribution) and not _holds(
            param_distribution, value
        ):
            raise ValueError(f"{param_name}={value!r} from the search space is outside {param_distribution}")
        return value

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        self._then.after_trial(study, trial, state, values)

    def reseed_rng(self) -> None:
        self._then.reseed_rng()


def _holds(distribution: FloatDistribution | IntDistribution, value: Any) -> bool:
    if not isinstance(value, Real) or not distribution.low <= float(value) <= distribution.high:
        return False
    number = int(float(value)) if isinstance(distribution, IntDistribution) else float(value)
    steps = (number - distribution.low) / distribution.step if distribution.step else 0
    return abs(steps - round(steps)) < 1e-8


def _agree(row: Params, params: Params) -> bool:
    def as_recorded(given: Any, value: Any) -> Any:
        # `suggest_int` cuts off the fraction of a value that was drawn from a continuous distribution.
        return int(given) if isinstance(given, float) and isinstance(value, int) else given

    return all(as_recorded(row.get(name, value), value) == value for name, value in params.items())
