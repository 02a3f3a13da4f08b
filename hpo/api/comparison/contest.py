"""Strategies at work on one study: their runs, what is left to do, and the table of results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean
from typing import Any

from cagen_py.support.errors import InputError, option
from hpo.analysis.assessment import finite
from hpo.evaluation.loop import Loop
from hpo.evaluation.trial import Trial, any_complete, best_trial
from hpo.pruners import typical_cost
from hpo.runs.store import Store, by_strategy_and_run, stored_name
from hpo.runs.summary import Summary
from hpo.samplers.array import evaluate_all
from hpo.samplers.guided import SEARCH_LEVELS, GuidedSampler
from hpo.space.readers import SpaceSource, load_space
from hpo.space.space import Space

from ..folder import digest, space_digest
from ..study import Study
from ..tuning import check_tunable, raced_search
from .held_out import HeldOut
from .strategies import Draws, Strategy
from .timing import Efforts, borrowed_seconds, efforts, fit_costs, seconds_alone, total_effort

_PILOT_TRIALS = 6
_PLANNED_ROWS = 20_000  # For an estimate; the work of any further rows is taken to be in proportion.


@contextmanager
def open_contest(study: Study, source: SpaceSource, strategies: Sequence[Strategy]) -> Iterator[Contest]:
    """Start or resume a comparison. Its folder can take further runs and strategies, and larger samples."""
    space = load_space(source)
    check_tunable(study, space)
    with study.open("compare", {"space": space_digest(space)}) as (loop, store):
        contest = Contest(study, loop, store, space, load_space(source, SEARCH_LEVELS))
        contest.enter(strategies)
        yield contest


class Contest:
    def __init__(self, study: Study, loop: Loop, store: Store, space: Space, tuned_space: Space) -> None:
        self.study, self.loop, self.store = study, loop, store
        self.space, self.tuned_space = space, tuned_space
        self.held_out = HeldOut(study, loop, self.store.folder)
        self._draws: dict[int, Draws] = {}

    def enter(self, strategies: Sequence[Strategy]) -> None:
        """Refuse a strategy that has a stored one's name but other rows."""
        for strategy in strategies:
            fact, rows = f"rows of {strategy.name}", digest(strategy.rows.tolist())
            if self.store.get(fact) not in (None, rows):
                raise InputError(
                    f"{self.store.folder}: its {strategy.name} had other rows; give {option('out')} another folder"
                )
            self.store.put(fact, rows)

    def draws(self, run: int) -> Draws:
        return self._draws.setdefault(run, Draws(self.space, self.study.spell, self.study.options.seed, run))

    def trials(self, strategy: Strategy, run: int) -> list[Trial]:
        """Return the trials that a strategy has ended in a run."""
        keys = ((stored_name(strategy.name, run), number) for number in range(strategy.tried))
        return [self.loop.trials[key] for key in keys if key in self.loop.trials]

    def seconds_left(self, strategies: Sequence[Strategy], runs: int) -> float:
        """Estimate the time that the work not yet in the store will take, from the fits that are."""
        loop, needed, repeated = self.loop, Efforts(), 0.0
        if not (timed := [trial for trial in loop.trials.values() if not trial.origin][:_PLANNED_ROWS]):
            first = next((one for one in strategies if one.kind != "tune"), None)
            first = first or Strategy("pilot", "random", strategies[0].rows, _PILOT_TRIALS, _PILOT_TRIALS)
            pilot = self.draws(0).of(first, min(first.tried, max(_PILOT_TRIALS, loop.workers)))
            timed = evaluate_all(loop, stored_name(first.name, 0), pilot)
        known = efforts(loop.objective, [trial.params for trial in timed])
        share = typical_cost(loop.objective)
        for run in range(runs):
            unfinished = [one for one in strategies if not self._is_done(one, run)]
            candidates = {
                id(one): one for s in unfinished if s.kind != "tune" for one in self.draws(run).of(s)
            }
            needed |= efforts(loop.objective, [one.params for one in candidates.values()])
            raced = sum(one.budget - len(self.trials(one, run)) for one in unfinished if one.kind == "tune")
            refits = len(unfinished) * (self.study.options.protocol != "paper") / len(self.study.folds)
            repeated += (share * raced + refits) * fmean(known.values())
        left = {key: effort for key, effort in needed.items() if (*key, 0) not in loop.outcomes}
        rate = sum(fit_costs(timed)) / total_effort(known)
        return rate * (total_effort(left) + repeated) / loop.workers

    def _is_done(self, strategy: Strategy, run: int) -> bool:
        if strategy.kind == "tune":
            best = self._winner(strategy, run)
            if best and best.origin == "default" and not self.tuned_space.spans(best.params):
                return False  # The first release let them win from outside the space.
            return "seconds" in (self.store.get(stored_name(strategy.name, run)) or {})
        return len(self.trials(strategy, run)) == strategy.tried

    def play(self, strategies: Sequence[Strategy], run: int) -> None:
        """Do what is left of one run of each strategy, and test its winner."""
        # The longest first: a smaller ensemble can be read off a larger one, but only while that trains.
        for strategy in sorted(strategies, key=lambda one: (one.kind == "tune", -one.tried)):
            self.search(strategy, run)
        self.held_out.refit([winner for one in strategies if (winner := self._winner(one, run))])
        self._draws.pop(run, None)

    def search(self, strategy: Strategy, run: int) -> None:
        if self._is_done(strategy, run):
            return
        if strategy.kind == "tune":
            self._tune(strategy, run)
        else:
            evaluate_all(self.loop, stored_name(strategy.name, run), self.draws(run).of(strategy))

    def _tune(self, strategy: Strategy, run: int) -> None:
        """A search's choices take time too, so it is timed by the clock. It reuses nobody's fits."""
        loop, name = self.loop, stored_name(strategy.name, run)
        spent = [trial.finished - self.store.get(name)["start"] for trial in self.trials(strategy, run)]
        start = loop.clock() - max(spent, default=0)
        self.store.put(name, {"start": start})
        seed = self.study.options.seed + run
        sampler = GuidedSampler(
            self.tuned_space, loop.objective, budget=strategy.budget, seed=seed, spell=self.study.spell
        )
        trials = raced_search(loop, self.store, name, sampler, strategy.budget).run()
        self.store.put(name, {"start": start, "seconds": loop.clock() - start + borrowed_seconds(trials)})

    def _winner(self, strategy: Strategy, run: int) -> Trial | None:
        trials = self.trials(strategy, run)
        return best_trial(trials) if any_complete(trials) else None

    def _seconds(self, strategy: Strategy, run: int) -> float:
        if strategy.kind == "tune":
            return float(self.store.get(stored_name(strategy.name, run))["seconds"])
        trials, scale = self.trials(strategy, run), 1.0
        if strategy.is_sampled:
            whole = [one.params for one in self.draws(run).of(strategy, max(_PLANNED_ROWS, strategy.tried))]
            scale = total_effort(efforts(self.loop.objective, whole)) * strategy.budget / len(whole)
            scale /= total_effort(efforts(self.loop.objective, whole[: strategy.tried]))
        return seconds_alone(trials, self.loop.workers, scale)

    def all_trials(self, strategies: Sequence[Strategy], runs: int) -> list[Trial]:
        return by_strategy_and_run(
            t for one in strategies for run in range(runs) for t in self.trials(one, run)
        )

    def results(self, strategies: Sequence[Strategy], runs: int) -> Summary:
        """Return a row for each strategy, measured against the grid or else the strategy that tried most."""
        reference = max(strategies, key=lambda one: (one.kind == "grid", one.tried))
        winners = {
            one.name: {run: winner for run in range(runs) if (winner := self._winner(one, run))}
            for one in strategies
        }
        rows = []
        for strategy in strategies:
            self.loop.report(f"{strategy.name}: resampling the test rows")
            own = winners[strategy.name]
            rows.append(self._row(strategy, runs, own) | self.held_out.spread(own, winners[reference.name]))
        slowest = rows[[one.name for one in strategies].index(reference.name)]["seconds"]
        for row in rows:
            row["saving"] = slowest / row["seconds"]
        return {"reference": reference.name, "workers": self.loop.workers, "strategies": rows}

    def _row(self, strategy: Strategy, runs: int, winners: dict[int, Trial]) -> dict[str, Any]:
        trials = [trial for run in range(runs) for trial in self.trials(strategy, run)]
        scores = [trial.score for trial in trials if trial.state == "complete" and trial.score is not None]
        seconds = [self._seconds(strategy, run) for run in range(runs)]
        return {
            "name": strategy.name,
            "kind": strategy.kind,
            "strength": strategy.strength,
            "rows": strategy.budget,
            "sample": strategy.tried if strategy.is_sampled else None,
            "evaluations": len(trials),
            "failed": sum(trial.state == "failed" for trial in trials),
            "stopped": sum(trial.state == "stopped" for trial in trials),
            "seconds": fmean(seconds),
            "run_seconds": seconds,
            "best_params": best_trial([*winners.values()]).params if winners else None,
            "min_score": min(scores, default=None),
            "mean_score": fmean(scores) if scores else None,
            "max_score": max(scores, default=None),
            "winners": [
                {"run": run, "params": winner.params, "validation_score": winner.score}
                | {"test_score": finite(self.held_out.score(winner))}
                for run, winner in winners.items()
            ],
        }
