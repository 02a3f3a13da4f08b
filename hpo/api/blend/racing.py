"""Candidates on folds, one task for each pair. Only a candidate that helps on the first fold gets the others.

First folds are judged in the candidates' order, so without a time limit the result is the same on any number of
workers. Later first folds keep the workers busy meanwhile.
"""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from cagen_py.support.files import replacing
from hpo.evaluation.loop import Loop
from hpo.evaluation.out_of_fold import FoldResult, fit_fold
from hpo.evaluation.roles import Sampler
from hpo.evaluation.table_folds import Trained
from hpo.evaluation.trial import Origin, Outcome, Scores, Trial, any_complete, judged
from hpo.executors.base import Failure
from hpo.learners.boosting import TREES
from hpo.learners.params import Params
from hpo.learners.predictions import Output
from hpo.space.space import Candidate

from ..study import Study

STRATEGY = "tune"
_SHARES = (0.15, 0.3, 0.5, 0.7, 1.0)  # Of a newcomer, that are tried in the first fold's running blend.
_HELPS = 1e-3  # The relative gain that earns the other folds.
_AS_GOOD = 1.0  # Standard errors behind the best.
_LEAST_SECONDS = 0.15  # Left, for a further candidate to be worth starting.


class BlendRace:
    def __init__(
        self,
        study: Study,
        loop: Loop,
        folder: Path,
        sampler: Sampler,
        keep: Callable[[Params, Trained], None],
        stops_early: bool,
    ) -> None:
        """`keep` gets each first-fold model that is the best so far."""
        self._study, self._loop, self._sampler, self._keep = study, loop, sampler, keep
        self._folder, self._folds = folder / "predictions", study.splits.folds
        self._rows = self._folds[0].valid
        self._candidates: list[Candidate] = []  # Started.
        self._results: dict[int, dict[int, FoldResult]] = defaultdict(dict)  # By number, then by fold.
        self._waiting: deque[tuple[int, int]] = deque()
        self._judged = self._running = 0
        self._blend: Output | None = None  # Of the first folds of the candidates that went on,
        self._best_losses: NDArray[np.float64] | None = None  # and the rows' losses under the best of them.
        self._kept_loss, self._stops_early = math.inf, stops_early

    def outputs(self, number: int) -> tuple[Output, Output]:
        """Return a trial's out-of-fold predictions, and its folds' mean predictions for the unseen rows."""
        with np.load(self._folder / f"{number}.npz", allow_pickle=False) as saved:
            return saved["valid"], saved["test"]

    def run(self, budget: int, deadline: float, most_seconds: float) -> list[Trial]:
        """Start candidates until the `deadline`. No fit goes past that, or takes over `most_seconds`."""
        self._folder.mkdir(exist_ok=True)
        for key, trial in list(self._loop.trials.items()):
            if trial.state == "complete" and not self._has_outputs(trial.number):
                del self._loop.trials[key]
        self._loop.run(
            lambda: f"{STRATEGY}: {len(self._loop.trials):,} trials",
            partial(self._refill, budget, deadline, most_seconds),
            # A fit that cannot be cut short is abandoned.
            lambda: (
                deadline + 0.1 * most_seconds + _LEAST_SECONDS - time.monotonic()
                if self._has_result()
                else math.inf
            ),
        )
        return self._loop.trials_of(STRATEGY)

    def _has_outputs(self, number: int) -> bool:
        try:
            return bool(self.outputs(number))
        except OSError, ValueError, EOFError, BadZipFile:
            return False

    def _has_result(self) -> bool:
        return any_complete(self._loop.trials.values())

    def _refill(self, budget: int, deadline: float, most_seconds: float) -> None:
        while self._running < self._loop.workers:
            left, number = deadline - time.monotonic(), len(self._candidates)
            if not self._waiting:
                is_stored = (STRATEGY, number) in self._loop.trials
                is_late = left < _LEAST_SECONDS and (self._has_result() or self._running)
                if (
                    number == budget
                    or (is_late and not is_stored)
                    or not (proposal := self._sampler.propose(number, ()))
                ):
                    return
                self._candidates.append(proposal.candidate)
                if is_stored:
                    self._judge()
                    continue
                self._waiting.append((number, 0))
            number, fold = self._waiting.popleft()
            beats = self._kept_loss if fold == 0 else -math.inf
            seconds = min(most_seconds, max(left, _LEAST_SECONDS))
            self._running += 1
            self._loop.submit(
                partial(self._done, number, fold),
                fit_fold,
                self._candidates[number].params,
                fold,
                seconds,
                beats,
            )

    def _done(self, number: int, fold: int, result: FoldResult | Failure) -> None:
        self._running -= 1
        self._loop.fits += 1
        result = FoldResult(Outcome({}, error=result.reason)) if isinstance(result, Failure) else result
        if result.model and (loss := float(self._losses(result.output).mean())) < self._kept_loss:
            self._kept_loss = loss
            self._keep(self._candidates[number].params, result.model)
        self._results[number][fold] = result._replace(model=None)
        if len(self._folds) == 1:
            self._end(number)
        elif fold == 0:
            self._judge()
        elif len(self._results[number]) == len(self._folds):
            self._end(number)

    def _losses(self, output: Any) -> NDArray[np.float64]:
        return self._study.folds.row_losses(self._rows, output)

    def _judge(self) -> None:
        while (number := self._judged) < len(self._candidates) and len(self._folds) > 1:
            if stored := self._loop.trials.get((STRATEGY, number)):
                if stored.state == "complete":
                    self._goes_on(self.outputs(number)[0])
            elif (first := self._results[number].get(0)) is None:
                return
            elif first.output is not None and self._goes_on(first.output):
                self._waiting.extend((number, fold) for fold in range(1, len(self._folds)))
            else:
                self._end(number)
            self._judged += 1

    def _goes_on(self, output: Output) -> bool:
        """Tell whether a first fold improves the running blend or is as good as the best, and then add it."""
        output, losses = output[: len(self._rows)], self._losses(output)
        if self._blend is None or self._best_losses is None:
            self._blend, self._best_losses = output, losses
            return True
        mixed = min(
            (self._blend + share * (output - self._blend) for share in _SHARES),
            key=lambda one: self._losses(one).mean(),
        )
        helps = self._losses(mixed).mean() < (1 - _HELPS) * self._losses(self._blend).mean()
        behind = losses - self._best_losses
        if (
            self._stops_early
            and not helps
            and behind.mean() > _AS_GOOD * behind.std() / math.sqrt(len(behind))
        ):
            return False
        self._blend = mixed if helps else self._blend
        self._best_losses = losses if behind.mean() < 0 else self._best_losses
        return True

    def _end(self, number: int) -> None:
        results = [result for _, result in sorted(self._results.pop(number).items())]
        candidate, ended = self._candidates[number], judged([result.outcome for result in results])
        params = candidate.params | (
            {TREES: round(fmean(one.size for one in results))} if results[0].size else {}
        )
        if ended["state"] == "complete" and len(results) < len(self._folds):
            ended["state"] = "stopped"
        elif ended["state"] == "complete":
            parts = [
                np.split(np.asarray(one.output), [len(fold.valid)])
                for one, fold in zip(results, self._folds, strict=True)
            ]
            valid, test = (
                np.concatenate([one[0] for one in parts]),
                np.mean([one[1] for one in parts], axis=0),
            )
            if self._study.splits.times is not None:  # Only the latest model is as recent as the saved one.
                test = parts[int(np.argmax([len(fold.train) for fold in self._folds]))][1]
            with replacing(self._folder / f"{number}.npz") as scratch, scratch.open("wb") as file:
                np.savez(file, valid=valid, test=test)
        scores = np.cumsum([one.outcome.score for one in results if not one.outcome.error]).tolist()
        values = {
            str(fold): Scores(total / (fold + 1), total / (fold + 1)) for fold, total in enumerate(scores)
        }
        origin: Origin = "array" if candidate.levels else "default"
        fields: dict[str, Any] = {
            "fit": str(number),
            "finished": self._loop.clock(),
            "origin": origin,
            "intermediate_values": values,
        }
        self._loop.record([Trial(STRATEGY, number, 0, params, candidate.levels, **ended, **fields)])
