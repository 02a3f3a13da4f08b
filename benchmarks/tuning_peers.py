"""The tuners that `hpo tune` is measured against, all on one space, one split and two cores.

Optuna, FLAML and random search share one objective, written as an expert would: data binned once for each
thread, the libraries' own training loops, and early stopping that picks the number of trees.
"""

from __future__ import annotations

import itertools
import math
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import lightgbm
import numpy as np
import optuna
import xgboost
from sklearn.base import clone

from hpo.api.study import Study
from hpo.learners import builtin
from hpo.learners.boosting import TREES
from hpo.learners.params import Params
from hpo.space.domains import parse_domain

JOBS = 2
PATIENCE = 30
REPORT_EVERY = {"lgbm": 10, "xgb": 10, "rf": 25}  # Trees. Each report costs Optuna about a millisecond.

Report = Callable[[int, float], None]


@dataclass
class History:
    """Each finished trial's time, validation loss and settings."""

    trials: list[tuple[float, float, Params]] = field(default_factory=list)
    began: float = field(default_factory=time.perf_counter)
    seconds: float = 0.0

    def clock(self) -> float:
        return time.perf_counter() - self.began

    def best(self, by: float = math.inf) -> tuple[float, Params]:
        """A tuner with no finished trial is left with the library's defaults."""
        done = [(loss, params) for moment, loss, params in self.trials if moment <= by]
        return min(done, key=lambda trial: trial[0], default=(math.inf, {}))

    def time_to_reach(self, target: float) -> float | None:
        return min((moment for moment, loss, _ in self.trials if loss <= target), default=None)


class OutOfTimeError(Exception):
    pass


class Objective:
    def __init__(self, study: Study, threads: int = 1, seconds: float = math.inf) -> None:
        self.study, self.threads, self.seconds = study, threads, seconds
        self.history = History()
        self.data = study.folds.load(0)
        self.space = {name: given for name, given in builtin(study.model).wide_space.items() if name != TREES}
        self.most_trees: int = builtin(study.model).wide_space[TREES]["log_range"][1]
        self._local = threading.local()

    def __call__(self, params: Params, report: Report | None = None, trees: int | None = None) -> float:
        def step(size: int, loss: float) -> None:
            if self.history.clock() > self.seconds:
                raise OutOfTimeError
            if report and size % REPORT_EVERY[self.study.model] == 0:
                report(size, loss)

        params = self.study.spell(params)
        loss, size = getattr(self, f"_{self.study.model}")(params, step, trees or self.most_trees)
        self.history.trials.append((self.history.clock(), loss, params | {TREES: size}))
        return float(loss)

    def _lgbm(self, params: Params, step: Report, trees: int) -> tuple[float, int]:
        data, classes = self.data, self.study.classes
        objective, metric = {0: ("l2", "rmse"), 2: ("binary",) * 2}.get(classes, ("multiclass",) * 2)
        settings = {"objective": objective, "metric": metric, "num_class": classes if classes > 2 else 1}
        settings |= {"seed": self.study.options.seed, "num_threads": self.threads, "verbose": -1}
        settings |= {"feature_pre_filter": False, "force_col_wise": True, "deterministic": True}
        if not hasattr(self._local, "sets"):
            train = lightgbm.Dataset(data.train_x, data.train_y, params=settings, free_raw_data=False)
            self._local.sets = train, train.create_valid(data.valid_x, data.valid_y)
        callbacks: list[Any] = [
            lambda env: step(env.iteration + 1, env.evaluation_result_list[0][2]),
            lightgbm.early_stopping(PATIENCE, verbose=False),
        ]
        train, valid = self._local.sets
        booster = lightgbm.train(
            settings | params, train, trees, [valid], callbacks=callbacks, keep_training_booster=True
        )
        return next(iter(booster.best_score["valid_0"].values())), booster.best_iteration

    def _xgb(self, params: Params, step: Report, trees: int) -> tuple[float, int]:
        data, classes = self.data, self.study.classes
        objective = {0: "reg:squarederror", 2: "binary:logistic"}.get(classes, "multi:softprob")
        settings = {"objective": objective, "seed": self.study.options.seed, "nthread": self.threads}
        settings |= {"num_class": classes} if classes > 2 else {}
        if not hasattr(self._local, "sets"):
            train = xgboost.QuantileDMatrix(data.train_x, data.train_y, nthread=self.threads)
            self._local.sets = train, xgboost.DMatrix(data.valid_x, data.valid_y, nthread=self.threads)

        class Step(xgboost.callback.TrainingCallback):
            def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
                step(epoch + 1, next(iter(evals_log["valid"].values()))[-1])
                return False

        train, valid = self._local.sets
        booster = xgboost.train(
            settings | params,
            train,
            trees,
            evals=[(valid, "valid")],
            early_stopping_rounds=PATIENCE,
            verbose_eval=False,
            callbacks=[Step()],
        )
        return booster.best_score, booster.best_iteration + 1

    def _rf(self, params: Params, step: Report, trees: int) -> tuple[float, int]:
        data, every = self.data, REPORT_EVERY["rf"]
        forest = clone(self.study.learner.estimator).set_params(
            **params, warm_start=True, n_jobs=self.threads
        )
        total, curve = 0.0, []
        for size in [*range(every, trees, every), trees]:
            grown = len(getattr(forest, "estimators_", ()))
            for tree in (
                forest.set_params(n_estimators=size).fit(data.train_x, data.train_y).estimators_[grown:]
            ):
                total += (tree.predict_proba if self.study.classes else tree.predict)(data.valid_x, False)
            curve.append((-self.study.metric.of(data.valid_y, np.asarray(total / size)), size))
            step(size, curve[-1][0])
        return curve[-1]


def _kinds(space: dict[str, Any]) -> list[tuple[Any, ...]]:
    """Return each parameter's name, kind of domain, and bounds or values."""
    return [
        (name, *(("choice", given) if isinstance(given, list) else next(iter(given.items()))))
        for name, given in space.items()
    ]


def run_optuna(study: Study, trials: int) -> History:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    objective = Objective(study)

    def suggest_and_train(trial: optuna.Trial) -> float:
        def report(size: int, loss: float) -> None:
            trial.report(loss, size)
            if trial.should_prune():
                raise optuna.TrialPruned

        params = {}
        for name, kind, given in _kinds(objective.space):
            if kind == "choice":
                params[name] = trial.suggest_categorical(name, given)
            else:
                suggest: Any = trial.suggest_int if kind.endswith("range") else trial.suggest_float
                params[name] = suggest(name, *given, log=kind.startswith("log"))
        return objective(params, report)

    sampler = optuna.samplers.TPESampler(seed=study.options.seed)
    optuna.create_study(sampler=sampler, pruner=optuna.pruners.MedianPruner()).optimize(
        suggest_and_train, trials, n_jobs=JOBS
    )
    objective.history.seconds = objective.history.clock()
    return objective.history


def _draw(space: dict[str, Any], seed: list[int]) -> Params:
    rng = np.random.default_rng(seed)
    return {name: parse_domain({kind: given}, name).at(rng.random()) for name, kind, given in _kinds(space)}


def run_random(study: Study, seconds: float) -> History:
    objective, numbers = Objective(study, seconds=seconds), itertools.count()

    def work() -> None:
        try:
            for number in numbers:
                objective(_draw(objective.space, [study.options.seed, number]))
        except OutOfTimeError:
            return

    with ThreadPoolExecutor(JOBS) as threads:
        for future in [threads.submit(work) for _ in range(JOBS)]:
            future.result()
    return objective.history


def run_flaml(study: Study, seconds: float) -> History:
    """FLAML's cost-frugal search, which its AutoML uses: one trial at a time on both cores, cheap ones first."""
    from flaml import CFO, tune

    objective = Objective(study, threads=JOBS, seconds=seconds)
    makers = {
        "range": tune.randint,
        "log_range": tune.lograndint,
        "uniform": tune.uniform,
        "log_uniform": tune.loguniform,
    }
    space = {
        name: tune.choice(given)
        if kind == "choice"
        else makers[kind](given[0], given[1] + kind.endswith("range"))
        for name, kind, given in _kinds(builtin(study.model).wide_space)
    }
    cheap = {name: space[name].lower for name in (TREES, "num_leaves", "max_depth") if name in space}
    search = CFO(
        space=space, metric="loss", mode="min", low_cost_partial_config=cheap, seed=study.options.seed
    )

    def train(config: Params) -> dict[str, float]:
        try:
            return {"loss": objective({name: config[name] for name in objective.space}, trees=config[TREES])}
        except OutOfTimeError:
            return {"loss": math.inf}

    tune.run(
        train, search_alg=search, metric="loss", mode="min", time_budget_s=seconds, num_samples=-1, verbose=0
    )
    return objective.history


def run_halving(study: Study, candidates: int, most_trees: int | None = None) -> History:
    """Successive halving over the number of trees. It cannot be stopped early, so its size is given."""
    from sklearn.experimental import enable_halving_search_cv  # noqa: F401
    from sklearn.model_selection import HalvingRandomSearchCV

    objective = Objective(study)
    data, seed = objective.data, study.options.seed
    drawn = [study.spell(_draw(objective.space, [seed, number])) for number in range(candidates)]
    most_trees = most_trees or objective.most_trees
    rounds = 1 + int(math.log(candidates, 3) + 1e-9)
    search = HalvingRandomSearchCV(
        clone(study.learner.estimator).set_params(n_jobs=1),
        [{name: [value] for name, value in params.items()} for params in drawn],
        n_candidates=candidates,
        resource=TREES,
        min_resources=max(1, most_trees // 3 ** (rounds - 1)),
        max_resources=most_trees,
        cv=[np.split(np.arange(len(data.train_y) + len(data.valid_y)), [len(data.train_y)])],
        scoring=study.metric.name,
        refit=False,
        return_train_score=False,
        n_jobs=JOBS,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore"):
        search.fit(np.vstack((data.train_x, data.valid_x)), np.concatenate((data.train_y, data.valid_y)))
    history = objective.history
    history.seconds = history.clock()
    history.trials.append((history.seconds, -search.best_score_, search.best_params_))
    return history
