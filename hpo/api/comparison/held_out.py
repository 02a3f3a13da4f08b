"""Each run's winner on the test split, and whether two strategies differ by more than noise."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import stdtrit

from cagen_py.support.files import replacing
from hpo.analysis.assessment import finite, intervals
from hpo.data.splits import Fold
from hpo.evaluation.loop import Loop
from hpo.evaluation.trial import Trial
from hpo.learners.predictions import Output

from ..folder import digest
from ..refit import Job, refit
from ..study import Study

Winners = Mapping[int, Trial]  # By run; none for a run whose trials all failed.

_POOLED_RUNS = 10  # More would narrow an interval by little, and take longer to resample.


class HeldOut:
    def __init__(self, study: Study, loop: Loop, folder: Path) -> None:
        self._study, self._loop, self._folder = study, loop, folder / "winners"
        # The paper's protocol ranks on the test split, so nothing is left to hold out.
        self._holds_out = study.options.protocol != "paper"

    def _path(self, winner: Trial) -> Path:
        return self._folder / f"{digest(sorted(winner.params.items()))[:20]}.npy"

    def refit(self, winners: Sequence[Trial]) -> None:
        """Keep each winner's predictions for the test rows, unless the folder has them."""
        missing = {
            self._path(one): one for one in winners if self._holds_out and not self._path(one).exists()
        }
        final = Fold(self._study.splits.train, self._study.splits.test)
        results = refit(self._loop, [Job(winner.params, final) for winner in missing.values()])
        for path, result in zip(missing, results, strict=True):
            self._folder.mkdir(exist_ok=True)
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.save(file, result.output)

    def _output(self, winner: Trial) -> Output:
        return np.asarray(np.load(self._path(winner), allow_pickle=False))

    def score(self, winner: Trial) -> float:
        if not self._holds_out:
            return math.nan if winner.score is None else winner.score
        return self._study.metric.on(self._study.splits.test, self._output(winner))

    def spread(self, winners: Winners, reference: Winners) -> dict[str, Any]:
        """Describe a strategy's winners, and their gain over the reference's winners in the same runs."""
        scores = {run: score for run, one in winners.items() if math.isfinite(score := self.score(one))}
        found: dict[str, Any] = dict.fromkeys(
            ("test_score", "test_sd", "test_error", "gain", "gain_interval")
        )
        if scores:
            found |= {"test_score": float(np.mean([*scores.values()])), "test_sd": _sd([*scores.values()])}
        if not (runs := [run for run in scores if run in reference]):
            return found
        gains = [scores[run] - self.score(reference[run]) for run in runs]
        found["gain"] = finite(float(np.mean(gains)))
        if not self._holds_out:
            return found
        # A test row is resampled with its predictions from all runs, since the runs share their test rows.
        pooled, study = runs[:_POOLED_RUNS], self._study
        own, gain = intervals(
            study.metric,
            np.tile(study.splits.test, len(pooled)),
            np.concatenate([self._output(winners[run]) for run in pooled]),
            np.concatenate([self._output(reference[run]) for run in pooled]),
            np.tile(study.splits.groups[study.splits.test], len(pooled)),
            study.options.seed,
        )
        if own and gain and found["gain"] is not None:
            between_runs = stdtrit(max(1, len(runs) - 1), 0.975) * (_sd(gains) or 0) / math.sqrt(len(runs))
            reach = math.hypot((gain[1] - gain[0]) / 2, between_runs)
            found["test_error"] = (own[1] - own[0]) / (2 * 1.96)
            found["gain_interval"] = [found["gain"] - reach, found["gain"] + reach]
        return found


def _sd(values: Sequence[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None
