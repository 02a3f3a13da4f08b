"""The replacement for `GridSearchCV` and `RandomizedSearchCV`."""

import math
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import Any, Self

import numpy as np
import sklearn
from joblib import effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, check_cv
from sklearn.utils import check_random_state, indexable
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import check_is_fitted

from cagen_py.support.errors import InputError

from ..analysis.effects import estimate_effects
from ..evaluation.loop import Loop
from ..evaluation.on_folds import LearnerOnFolds
from ..evaluation.search import Search
from ..evaluation.trial import Trial, any_complete, best_trial
from ..executors import start_executor
from ..executors.base import Batches, Executor, core_budget
from ..executors.pool import Threads
from ..learners.base import Learner
from ..learners.fold_data import row_count
from ..learners.params import Params, is_count, is_number
from ..learners.predictions import needs_only_predictions
from ..learners.sharing import learner_for
from ..pruners import pruner_for
from ..samplers.array import evaluate_all
from ..samplers.guided import SEARCH_LEVELS, GuidedSampler
from ..space.readers import LEVELS, grid_spaces
from ..space.space import Candidate, Constraint, Space
from .search_callbacks import ReportingLearner, Tasks, callback_params, has_callbacks, reported_fit
from .search_inputs import SINGLE, TRAIN, ArrayFolds, Scorers, named_scorers, takes_weights
from .search_results import cv_results, has_score
from .search_time import TimeLimit, UntilLimit


def _has_usual_backend() -> bool:
    return isinstance(get_active_backend()[0], LokyBackend)


class CoveringArraySearchCV(GridSearchCV):  # type: ignore[misc]
    """Search a grid through a covering array: every combination of any `strength` parameters is tried.

    It takes the arguments of `GridSearchCV` or `RandomizedSearchCV`, and has their attributes and methods.
    `n_fits_` is the number of models that the search trained.

    Parameters
    ----------
    param_grid, param_distributions : dict or list of dicts
        Either name. Lists of values, or distributions with `rvs`, which are cut into levels of equal probability.
        One with no `ppf` is represented by a sample of its draws. A list of grids shares the candidates and the
        time evenly.
    strength : int, default=2
        The number of parameters, or more, means the full grid, with the scores of `GridSearchCV`.
    budget, n_iter : int, default=None
        Either name. Try this many candidates: a covering array, then rounds guided by the results, with racing.
    seconds : float, default=None
        Search in that way, so that `fit` takes about so long, the refit included. With a budget too, the first to
        run out ends the search.
    constraints : list of str or callable, default=()
        Python expressions over the parameters, or functions whose arguments are named after them.
    random_state : int, RandomState or None, default=None
        Seeds the array and the draws. None is the same as 0, so that a search repeats as a grid's does.

    Notes
    -----
    A stopped candidate ranks last. Its scores are those of the smaller model, and NaN on folds that it did not
    reach. A failed fold scores `error_score`. A candidate with no score on any fold ranks last whatever that is,
    and in a guided search so does one with a failed fold. If no candidate has a score, `fit` raises.

    Whatever `seconds` is, one candidate of each grid is finished and the winner refitted. Forests and the two
    boosters get no more trees than fit the time, or else the fewest that the grid allows. Any other candidate
    that is running at the limit is given up: those learners stop between batches of trees. Another estimator
    first ends its fit, unless `n_jobs` gives it a worker process, and a backend chosen by
    `joblib.parallel_config` ends its batch of candidates.

    Work is shared for scikit-learn's trees and forests and for the two boosters, alone or at the end of a
    `Pipeline`. A scorer of your own, callbacks, or fit parameters other than `sample_weight` get a separate fit
    for each candidate.
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any = None,
        *,
        param_distributions: Any = None,
        strength: int = 2,
        budget: int | None = None,
        n_iter: int | None = None,
        seconds: float | None = None,
        constraints: Sequence[Constraint] = (),
        scoring: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        random_state: Any = None,
        verbose: int = 0,
        pre_dispatch: Any = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_distributions = param_distributions
        self.strength = strength
        self.budget = budget
        self.n_iter = n_iter
        self.seconds = seconds
        self.constraints = constraints
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, then refit the winner. `params` holds `groups` and the estimator's fit parameters."""
        self._check_arguments()
        limit = None if self.seconds is None else TimeLimit(self.seconds)
        grids = self.param_distributions if self.param_grid is None else self.param_grid
        spaces = grid_spaces(grids, self.constraints, SEARCH_LEVELS if self._is_guided() else LEVELS)
        X, y = indexable(X, y)
        objective = self._objective(spaces, X, y, params)
        folds = objective.folds
        with reported_fit(self, X, y, folds.callback_params) as tasks:
            loop = self._search(spaces, objective, tasks, limit)
            self._parameters = [space.parameters for space in spaces]
            trials = [trial for found in self._trials for trial in found]
            if self.verbose:
                print(f"{len(trials)} candidates on {len(folds)} folds took {loop.fits} fits")
            self._keep_results(trials, len(folds))
            self.n_fits_ = loop.fits
            if self.refit:
                self._refit(folds, tasks)
        return self

    def _check_arguments(self) -> None:
        for name, other in ("param_grid", "param_distributions"), ("budget", "n_iter"):
            if getattr(self, name) is not None and getattr(self, other) is not None:
                raise InputError(f"{name} and {other} are two names for one thing; give only one")
        for name in ("strength", "budget", "n_iter"):
            if not is_count(count := getattr(self, name)) and (count is not None or name == "strength"):
                raise InputError(f"{name} must be a whole number of at least 1, not {count!r:.60}")
        if self.seconds is not None and not (is_number(self.seconds) and 0 < self.seconds < math.inf):
            raise InputError(f"seconds must be a number above 0, not {self.seconds!r:.60}")
        if self.error_score != "raise" and not isinstance(self.error_score, Real):
            raise InputError(f"error_score must be 'raise' or a number, not {self.error_score!r}")

    def _is_guided(self) -> bool:
        return bool(self.budget or self.n_iter or self.seconds)

    def _refit(self, folds: ArrayFolds, tasks: Tasks) -> None:
        best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        with tasks.fitting("refit-with-best-params", best, folds.x, folds.y, folds.callback_params):
            start = time.perf_counter()
            best.fit(folds.x, *(() if folds.y is None else (folds.y,)), **folds.fit_params)
            self.best_estimator_, self.refit_time_ = best, time.perf_counter() - start
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_

    def _objective(
        self, spaces: Sequence[Space], x: Any, y: Any, params: Params
    ) -> LearnerOnFolds[ArrayFolds]:
        scorers = named_scorers(self.estimator, self.scoring)
        if several := list(scorers) != [SINGLE]:
            self._check_refit(list(scorers))
        fit_params, split_params, score_params = self._route(params, scorers)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(x, y, **split_params))
        folds = ArrayFolds(self.estimator, x, y, splits, fit_params, callback_params(self, params))
        if not folds.splits:
            raise InputError("cv gave no splits")
        self.scorer_ = scorers if several else scorers[SINGLE]

        samples = [
            {parameter.name: value}
            for space in spaces
            for parameter in space.parameters
            for level in parameter.levels
            for value in level.probes(2)
        ]
        for space in spaces:  # A misspelt name is the caller's error, not a failed trial.
            first = {parameter.name: parameter.levels[0].at(0) for parameter in space.parameters}
            clone(self.estimator).set_params(**clone(first, safe=False))
        shares = folds.has_plain_target() and all(map(needs_only_predictions, scorers.values()))
        shares = shares and not has_callbacks(self) and not has_callbacks(self.estimator)  # They watch `fit`.
        learner = (
            learner_for(self.estimator, [{}, *samples], list(fit_params))
            if shares
            else Learner(self.estimator)
        )
        raises = self.error_score == "raise"
        leading = self.refit if isinstance(self.refit, str) else None
        scorer = Scorers(
            scorers, score_params, folds, leading, self.scoring is None, self.return_train_score, raises
        )
        workers = self._jobs()
        threads = None if workers == 1 else max(1, core_budget(None) // workers)
        return LearnerOnFolds(learner, folds, scorer, threads, raises)

    def _route(self, params: Params, scorers: dict[str, Any]) -> tuple[Params, Params, dict[str, Params]]:
        """Return the parameters for the estimator, for the splitter and for each scorer."""
        if sklearn.get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            by_scorer = {SINGLE: dict(routed.scorer.score)}
            if list(scorers) != [SINGLE]:
                onward = process_routing(check_scoring(self.estimator, scorers), "score", **by_scorer[SINGLE])
                by_scorer = {name: dict(onward[name].score) for name in scorers}
            return dict(routed.estimator.fit), dict(routed.splitter.split), by_scorer
        fit_params = {name: value for name, value in params.items() if name != "groups"}
        weights = (
            {"sample_weight": params["sample_weight"]} if params.get("sample_weight") is not None else {}
        )
        by_scorer = {
            name: weights if weights and takes_weights(scorer) else {} for name, scorer in scorers.items()
        }
        return fit_params, {"groups": params.get("groups")}, by_scorer

    def _jobs(self) -> int:
        """Return the number of workers, which `joblib.parallel_config` sets if `n_jobs` does not."""
        jobs = int(effective_n_jobs(self.n_jobs or None))
        return core_budget(jobs) if _has_usual_backend() else jobs

    def _executor(self, objective: LearnerOnFolds[ArrayFolds], limit: TimeLimit | None) -> Executor:
        if objective.threads is None:
            return UntilLimit(objective, limit) if limit else Executor(objective)
        if has_callbacks(self):  # Their tasks are numbered as they start, so in one process.
            return Threads(objective, self._jobs())
        if not _has_usual_backend():
            return Batches(objective, self._jobs())
        return start_executor(objective, self._jobs(), threads=objective.learner.runs_in_threads)

    def _search(
        self,
        spaces: Sequence[Space],
        objective: LearnerOnFolds[ArrayFolds],
        tasks: Tasks,
        limit: TimeLimit | None,
    ) -> Loop:
        """Keep each grid's trials, and return what evaluated them."""
        seed = self.random_state or 0
        seed = int(seed if is_count(seed, 0) else check_random_state(seed).randint(2**31 - 1))
        by_grid = [] if self._is_guided() else [self._candidates(space, seed) for space in spaces]
        candidates = [one for grid in by_grid for one in grid]
        with tasks.searching(len(candidates) * len(objective.folds) or None) as fits:
            if has_callbacks(self):
                objective = replace(objective, learner=ReportingLearner(self.estimator, fits))
            with self._executor(objective, limit) as executor:
                loop = Loop(executor, progress=print if self.verbose > 1 else None)
                if self._is_guided():
                    self._trials = self._race(spaces, loop, objective.folds, seed, limit)
                else:
                    trials = iter(evaluate_all(loop, "array", candidates))
                    self._trials = [list(islice(trials, len(grid))) for grid in by_grid]
        return loop

    def _candidates(self, space: Space, seed: int) -> list[Candidate]:
        is_full = self.strength >= len(space.names)
        return space.candidates(
            space.grid(repeats=True) if is_full else space.array(self.strength, seed), 1, seed
        )

    def _race(
        self, spaces: Sequence[Space], loop: Loop, folds: ArrayFolds, seed: int, limit: TimeLimit | None
    ) -> list[list[Trial]]:
        """Give each grid an even share of the candidates and the time that are left."""
        budget, found = self.budget or self.n_iter, []
        for number, space in enumerate(spaces):
            space.strength, strategy, left = self.strength, f"grid {number}", len(spaces) - number
            share = None if budget is None else math.ceil((budget - len(loop.trials)) / left)
            taken = [trial.key for trial in loop.trials.values()]
            sampler = GuidedSampler(space, loop.objective, budget=share, seed=seed, taken=taken)
            if limit:
                refit_rows = (row_count(folds.x) or 0) / folds.shape[0] if self.refit else 0
                limit.run(loop, strategy, sampler, share, 1 / left, refit_rows)
            else:
                Search(loop, strategy, sampler, pruner_for(loop.objective, sampler), share).run()
            found.append(loop.trials_of(strategy))
        return found

    def effects(self, grid: int = 0) -> dict[str, list[dict[str, Any]]]:
        """Return each parameter's effect on the score and the strongest interactions, with 95% intervals."""
        check_is_fitted(self, "cv_results_")
        return estimate_effects(Space(self._parameters[grid]), self._trials[grid])

    def _check_refit(self, metrics: Sequence[str]) -> None:
        if self.refit is not False and not callable(self.refit) and self.refit not in metrics:
            raise InputError(
                f"with several metrics, refit must be False, a callable or one of {list(metrics)}"
            )

    def _keep_results(self, trials: Sequence[Trial], folds: int) -> None:
        # Without a single score, this raises the first cause.
        best = best_trial(trials) if any_complete(trials) or not any(map(has_score, trials)) else None
        if failed := [trial for trial in trials if trial.state == "failed"]:
            message = f"{len(failed)} of {len(trials)} candidates failed; the first cause: {failed[0].error}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        self.n_splits_ = folds
        named = [*self.scorer_] if isinstance(self.scorer_, dict) else []
        named += [TRAIN + name for name in named if self.return_train_score]
        error_score = np.nan if self.error_score == "raise" else self.error_score
        self.cv_results_ = cv_results(trials, folds, error_score, named)
        metrics = [key.removeprefix("rank_test_") for key in self.cv_results_ if key.startswith("rank_test_")]
        self.multimetric_ = metrics != [SINGLE]
        if self.multimetric_:
            self._check_refit(metrics)
        if callable(self.refit):
            self.best_index_ = self.refit(self.cv_results_)
            if not is_count(self.best_index_, 0) or self.best_index_ >= len(trials):
                raise InputError(f"refit must return the index of a candidate, not {self.best_index_!r}")
        elif self.refit or not self.multimetric_:
            leading = self.refit if self.multimetric_ else SINGLE
            # Among equals, a plain search takes the first, as GridSearchCV does.
            ranked_first = int(self.cv_results_[f"rank_test_{leading}"].argmin())
            self.best_index_ = (
                ranked_first
                if not self._is_guided() or best is None
                else [t is best for t in trials].index(True)
            )
            self.best_score_ = self.cv_results_[f"mean_test_{leading}"][self.best_index_]
        else:
            return
        self.best_params_ = self.cv_results_["params"][self.best_index_]
