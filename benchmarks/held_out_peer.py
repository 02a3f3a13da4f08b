"""One peer on one table: train on a file, and save the predictions for another.

    python held_out_peer.py TOOL TRAIN OUTSIDE TASK SECONDS PREDICTIONS

It imports nothing of this project, so that it can run in a peer's own environment. The target is the last
column, and the columns of class probabilities are in the sorted order of the labels.
"""

from __future__ import annotations

import sys
import tempfile
import time
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

CORES = 2


def autogluon(x: Any, y: Any, outside: Any, task: str, seconds: float) -> Any:
    from autogluon.tabular import TabularPredictor

    metric = "root_mean_squared_error" if task == "regression" else "log_loss"
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("label!", task, metric, path=folder, verbosity=0).fit(
            x.assign(**{"label!": y}),
            presets="best_quality",
            dynamic_stacking=False,
            num_stack_levels=0,
            excluded_model_types=["NN_TORCH", "FASTAI"],
            time_limit=seconds,
            num_cpus=CORES,
        )
        if task == "regression":
            return predictor.predict(outside)
        return predictor.predict_proba(outside).sort_index(axis="columns")


def flaml(x: Any, y: Any, outside: Any, task: str, seconds: float) -> Any:
    from flaml import AutoML

    kind, metric = ("regression", "rmse") if task == "regression" else ("classification", "log_loss")
    automl = AutoML()
    automl.fit(x, y, task=kind, metric=metric, time_budget=seconds, n_jobs=CORES, seed=0, verbose=0)
    return _output(automl, outside, task)


def _booster(task: str, **settings: Any) -> Any:
    import lightgbm

    kind: Any = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    return kind(**{"n_jobs": CORES, "verbose": -1, "random_state": 0} | settings)


def _output(model: Any, x: Any, task: str) -> Any:
    return model.predict(x) if task == "regression" else model.predict_proba(x)


def _folds(x: Any, y: Any, task: str) -> list[Any]:
    from sklearn.model_selection import KFold, StratifiedKFold

    return list(
        (KFold if task == "regression" else StratifiedKFold)(5, shuffle=True, random_state=0).split(x, y)
    )


def _early_stopped(x: Any, y: Any, fold: Any, task: str, deadline: float = np.inf, **settings: Any) -> Any:
    import lightgbm

    def stop_in_time(state: Any) -> None:
        if time.monotonic() > deadline:
            raise lightgbm.callback.EarlyStopException(state.iteration, state.evaluation_result_list)

    train, valid = fold
    callbacks = [lightgbm.early_stopping(50, verbose=False), stop_in_time]
    model = _booster(task, n_estimators=3000, **settings)
    return model.fit(x.iloc[train], y[train], eval_X=x.iloc[valid], eval_y=y[valid], callbacks=callbacks)


def untuned(x: Any, y: Any, outside: Any, task: str, seconds: float) -> Any:
    return _output(_booster(task).fit(x, y), outside, task)


def bagged(x: Any, y: Any, outside: Any, task: str, seconds: float) -> Any:
    """One LightGBM setting, stopped early on each of five folds, and averaged."""
    settings = {"learning_rate": 0.05, "colsample_bytree": 0.6, "subsample": 0.8, "subsample_freq": 1}
    models = [_early_stopped(x, y, fold, task, **settings) for fold in _folds(x, y, task)]
    return np.mean([_output(model, outside, task) for model in models], axis=0)


def optuna(x: Any, y: Any, outside: Any, task: str, seconds: float) -> Any:
    """TPE over LightGBM, with early stopping, on five folds or from 10,000 rows on one. The refit comes on top."""
    import optuna

    folds, deadline = _folds(x, y, task)[: 5 if len(y) < 10_000 else 1], time.monotonic() + seconds

    def objective(trial: Any) -> float:
        trial.suggest_float("learning_rate", 0.02, 0.3, log=True)
        trial.suggest_int("num_leaves", 4, 256, log=True)
        trial.suggest_int("min_child_samples", 2, 128, log=True)
        trial.suggest_float("colsample_bytree", 0.2, 1)
        trial.suggest_float("subsample", 0.5, 1)
        trial.suggest_float("reg_lambda", 0.001, 30, log=True)
        trial.suggest_categorical("extra_trees", [False, True])
        models = [
            _early_stopped(x, y, one, task, deadline, subsample_freq=1, **trial.params) for one in folds
        ]
        trial.set_user_attr("trees", round(np.mean([model.best_iteration_ for model in models])))
        return float(np.mean([next(iter(model.best_score_["valid_0"].values())) for model in models]))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, timeout=seconds)
    best = _booster(
        task, n_estimators=study.best_trial.user_attrs["trees"], subsample_freq=1, **study.best_params
    )
    return _output(best.fit(x, y), outside, task)


TOOLS = {one.__name__: one for one in (autogluon, flaml, optuna, untuned, bagged)}
PACKAGES = {"autogluon": "autogluon.tabular", "flaml": "flaml", "optuna": "optuna"}


def main(tool: str, train: str, outside: str, task: str, seconds: str, predictions: str) -> None:
    x, new = pd.read_parquet(train), pd.read_parquet(outside)
    y = x.pop(x.columns[-1]).to_numpy()
    y = y if task == "regression" else np.unique(y, return_inverse=True)[1]
    # LightGBM takes neither text nor some signs in names.
    kinds = {
        name: pd.CategoricalDtype(x[name].dropna().unique()) for name in x.select_dtypes(exclude="number")
    }
    names = [f"x{position}" for position in range(x.shape[1])]
    x, new = (one[x.columns].astype(kinds).set_axis(names, axis="columns") for one in (x, new))
    np.save(predictions, np.asarray(TOOLS[tool](x, y, new, task, float(seconds)), dtype=float))
    package = PACKAGES.get(tool, "lightgbm")
    print(package, version(package))


if __name__ == "__main__":
    main(*sys.argv[1:])
