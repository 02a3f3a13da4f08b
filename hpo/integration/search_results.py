"""Trials as scikit-learn's `cv_results_`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ..evaluation.trial import Trial
from .search_inputs import TRAIN


def has_score(trial: Trial) -> bool:
    """Whether any of its folds gave a number."""
    return any(not np.isnan([*outcome.scores.values()]).all() for outcome in trial.outcomes)


def cv_results(
    trials: Sequence[Trial], folds: int, error_score: float, metrics: Sequence[str]
) -> dict[str, Any]:
    """A fold that a trial was stopped before is NaN. Trials that were cut short or have no score rank last.

    `metrics` get their columns even if they always failed.
    """
    results: dict[str, Any] = {}

    def table(cell: Any) -> Any:
        values = np.full((len(trials), folds), np.nan)
        for row, trial in zip(values, trials, strict=True):
            row[: len(trial.outcomes)] = [cell(outcome) for outcome in trial.outcomes]
        return values

    def summarise(key: str, values: Any) -> None:
        ran = [row[: len(trial.outcomes)] for row, trial in zip(values, trials, strict=True)]
        with np.errstate(invalid="ignore"):
            results[f"mean_{key}"] = np.array([row.mean() for row in ran])
            results[f"std_{key}"] = np.array([row.std() for row in ran])

    summarise("fit_time", table(lambda outcome: outcome.fit_seconds))
    summarise("score_time", table(lambda outcome: outcome.score_seconds))
    for name in dict.fromkeys(name for trial in trials for name in trial.params):
        results[f"param_{name}"] = _parameter_column(trials, name)
    results["params"] = [trial.params for trial in trials]
    if any(trial.origin for trial in trials):
        results["stopped"] = np.array([trial.state == "stopped" for trial in trials])
    ranks = np.array(
        [trial.state == "complete" or (not trial.origin and has_score(trial)) for trial in trials]
    )
    names = [name for trial in trials for outcome in trial.outcomes for name in outcome.scores]
    for name in dict.fromkeys([*names, *metrics]):
        key = f"train_{name.removeprefix(TRAIN)}" if name.startswith(TRAIN) else f"test_{name}"
        values = table(lambda outcome, name=name: outcome.scores.get(name, error_score))
        results |= {f"split{fold}_{key}": values[:, fold] for fold in range(folds)}
        summarise(key, values)
        if not name.startswith(TRAIN):
            means = results[f"mean_{key}"]
            ranked = np.where(ranks & ~np.isnan(means), -means, np.inf)
            results[f"rank_{key}"] = rankdata(ranked, method="min").astype(np.int32)
    return results


def _parameter_column(trials: Sequence[Trial], name: str) -> Any:
    values = {row: trial.params[name] for row, trial in enumerate(trials) if name in trial.params}
    numeric = all(isinstance(value, int | float | np.number) for value in values.values())
    kind = np.array(list(values.values())).dtype if numeric else object
    column: Any = np.ma.MaskedArray(np.empty(len(trials), kind), mask=True)
    for row, value in values.items():
        column[row] = value
    return column
