"""What evaluating a candidate leaves behind."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, NamedTuple

from cagen_py.support.errors import InputError

State = Literal["complete", "failed", "stopped"]  # A stopped trial fell behind in a race, and cannot win.
Origin = Literal["default", "array", "guided", "slow"]  # The last is a booster's best guess at a low rate.


class Scores(NamedTuple):
    metric: float
    proxy: float  # A smooth stand-in, for a metric that moves in jumps. Larger is better for both.


NO_SCORES = Scores(0.0, 0.0)
SUBSAMPLE = "sample"  # The stage on a part of the rows. The others are named by their fold: "0", "1", ...
IntermediateValues = dict[str, Scores]  # By stage: what a trial reached there, or was heading for.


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
    state: State
    score: float | None  # The first metric's mean over its folds, or a function's own value.
    outcomes: list[Outcome]  # One for each of those folds.
    fit: str  # Trials with the same value were served by the same fits.
    finished: float  # Seconds that the run had been working when the trial ended.
    error: str | None = None
    # What an adaptive search needs to carry on from it. See `Proposal` and `Result`.
    origin: Origin | None = None
    key: str = ""
    point: list[int] = field(default_factory=list)
    intermediate_values: IntermediateValues = field(default_factory=dict)
    extrapolated: Scores = NO_SCORES  # How much of the last of them is a forecast.

    @property
    def seconds(self) -> float:
        """What the trial would have cost one core by itself."""
        return sum(outcome.fit_seconds + outcome.score_seconds for outcome in self.outcomes)


def judged(outcomes: list[Outcome]) -> dict[str, Any]:
    """Return the fields of a trial that follow from its outcomes. It has failed if any fold has."""
    error = next((outcome.error for outcome in outcomes if outcome.error), None)
    score = None if error else fmean(outcome.score for outcome in outcomes)
    return {"state": "failed" if error else "complete", "score": score, "outcomes": outcomes, "error": error}


def best_trial(trials: Sequence[Trial]) -> Trial:
    """Return the complete trial with the best score; among equals, by the proxy, or the first."""
    complete = [trial for trial in trials if trial.state == "complete"]
    if not complete:
        cause = next((trial.error for trial in trials if trial.error), "there was no time to finish one")
        raise InputError(f"all {len(trials)} trials failed; the first cause: {cause}")
    return max(
        complete, key=lambda trial: (trial.score, [NO_SCORES, *trial.intermediate_values.values()][-1].proxy)
    )


def any_complete(trials: Iterable[Trial]) -> bool:
    return any(trial.state == "complete" for trial in trials)
