import numpy as np
import pytest

import hpo
from hpo.api.comparison.timing import borrowed_seconds, seconds_alone, total_effort
from hpo.evaluation.trial import Outcome, Trial
from hpo.report.progress import as_it_ran, replayed


def trial(fit, seconds, setup=None, score=0.5, run=0, state="complete", finished=0.0):
    outcomes = [Outcome({"accuracy": score}, seconds, setup=setup or {})]
    return Trial("s", 0, run, {}, {}, state, score, outcomes, fit, finished)


def test_a_strategy_pays_once_for_each_fit_at_its_largest_size():
    trials = [trial("a", 1), trial("a", 4), trial("b", 2), trial("c", 1)]
    assert [seconds_alone(trials, workers) for workers in (1, 2, 8)] == [7, 4, 4]
    assert seconds_alone(trials, 2, scale=10) == 35
    assert total_effort({("a", 200): 4, ("a", 50): 1, ("b", 50): 2}) == 6


def test_binning_that_another_strategy_did_is_charged_once():
    trials = [
        trial("a", 1, {"x": 3}),
        trial("b", 1, {"x": 3}),
        trial("c", 6, {"y": 0}),
        trial("d", 1, {"y": 5}),
    ]
    assert seconds_alone(trials, 1) == 9 + 3


def test_an_array_whose_fits_the_grid_made_is_not_quicker_for_it(frame):
    space = {"num_leaves": [3, 7], "n_estimators": [2, 6], "reg_lambda": [0, 1]}
    summary = hpo.compare("lgbm", frame, "y", space=space, runs=3, skip="tune", cv=1, jobs=1, out="run")
    trials = hpo.read_run("run").trials
    grid = [one for one in trials if one.strategy == "grid/0"]
    assert (
        borrowed_seconds(grid) == 0 < borrowed_seconds([t for t in grid if any(t.outcomes[0].setup.values())])
    )
    for row in summary["strategies"]:
        for run, seconds in enumerate(row["run_seconds"]):
            own = [one for one in trials if one.strategy == f"{row['name']}/{run}"]
            fits = {one.fit: max(t.seconds for t in own if t.fit == one.fit) for one in own}
            assert seconds == pytest.approx(sum(fits.values()) + borrowed_seconds(own))


def test_the_best_so_far_ignores_stopped_trials_and_averages_runs():
    trials = [trial("a", 1, score=0.6, finished=2), trial("b", 1, score=0.9, state="stopped", finished=1)]
    trials += [trial("c", 2, score=0.8, finished=3), trial("d", 1, score=0.7, finished=5)]
    assert np.array(as_it_ran(trials)).tolist() == [[2, 3, 5], [0.6, 0.8, 0.8]]
    seconds, scores = replayed([*trials, trial("a", 1, score=0.4, run=1)], [10, 3], workers=2)
    assert seconds.tolist() == [3, 8, 10] and scores.tolist() == pytest.approx([0.5, 0.6, 0.6])
