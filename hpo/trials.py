"""Candidates, and what evaluating one leaves behind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cagen_py import InputError


@dataclass(frozen=True)
class Candidate:
    params: dict[str, Any]
    levels: dict[str, int] = field(default_factory=dict)  # Its row in the array, if it came from one.
    run: int = 0


@dataclass(frozen=True)
class Outcome:
    """One model on one fold. `fit_seconds` is the time to train it from nothing, even if it was shared."""

    scores: dict[str, float]
    fit_seconds: float = 0.0
    score_seconds: float = 0.0
    error: str | None = None
    # Its binning, by name, and the seconds that it saved if an earlier fit had done that.
    setup: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        """The first of its scores, which ranks the candidates."""
        return next(iter(self.scores.values()))


@dataclass(frozen=True)
class Trial:
    strategy: str
    number: int  # Within its strategy.
    run: int
    params: dict[str, Any]
    levels: dict[str, int]
    state: str  # "complete", "failed", or "stopped" early for being behind in a race.
    score: float | None  # The first metric's mean over the folds it ran; larger is better.
    outcomes: list[Outcome]  # One for each of those folds.
    fit: str  # Trials with the same value were served by the same fits.
    finished: float  # Seconds that the run had been working when the trial ended.
    error: str | None = None
    race: dict[str, Any] = field(default_factory=dict)  # What a search needs to carry on from it.

    @property
    def seconds(self) -> float:
        """What the trial would have cost one core by itself."""
        return sum(outcome.fit_seconds + outcome.score_seconds for outcome in self.outcomes)


def best_trial(trials: Sequence[Trial]) -> Trial:
    """Return the complete trial with the best score; among equals, by a race's second score, or the first."""
    complete = [trial for trial in trials if trial.state == "complete"]
    if not complete:
        cause = next((trial.error for trial in trials if trial.error), "there was no time to finish one")
        raise InputError(f"all {len(trials)} trials failed; the first cause: {cause}")
    return max(complete, key=lambda trial: (trial.score, _smooth_score(trial)))


def _smooth_score(trial: Trial) -> float:
    return float([[0], *trial.race.get("marks", {}).values()][-1][-1])
