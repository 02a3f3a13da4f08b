"""What every sampler must do, tried in the one loop on an objective that trains nothing."""

from dataclasses import replace

import numpy as np
import pytest

from hpo.evaluation.loop import Loop
from hpo.evaluation.objective import Fit, Objective
from hpo.evaluation.search import Search
from hpo.evaluation.trial import Outcome
from hpo.executors.base import Executor
from hpo.executors.pool import Threads
from hpo.samplers.array import ArraySampler
from hpo.samplers.guided import GuidedSampler
from hpo.samplers.random_rows import random_rows
from hpo.samplers.refining import RefiningSampler
from hpo.space.readers import load_space

BUDGET = 24
SPACE = load_space(
    {
        "parameters": {"x": {"uniform": [0, 1], "levels": 3}, "n": [1, 2, 3], "kind": ["a", "b", "broken"]},
        "constraints": ["x < 0.9 or n == 1"],
    }
)
SAMPLERS = {
    "array": lambda space: ArraySampler(space.candidates(space.array(2, 0), 1, 0)),
    "random": lambda space: ArraySampler(
        space.candidates(np.array(random_rows(space, BUDGET, np.random.default_rng(0))), 1, 0)
    ),
    "guided": lambda space: GuidedSampler(space, Hill(), budget=BUDGET, seed=0),
    "refining": lambda space: RefiningSampler(space, Hill(), seed=0, sign=1, workers=3),
}

pytestmark = pytest.mark.parametrize("make", SAMPLERS.values(), ids=SAMPLERS)


class Hill(Objective):
    def start(self, params, fold, subsample=False):
        fit, height = Fit(), params["n"] - (params.get("x", 0) - 0.3) ** 2
        outcome = Outcome({}, error="broken") if params["kind"] == "broken" else Outcome({"height": height})
        fit.score_at = lambda size: outcome
        return fit


def search(make, space=SPACE, workers=1, stored=()):
    with Executor(Hill()) if workers == 1 else Threads(Hill(), workers) as executor:
        loop = Loop(executor)
        loop.record(stored)
        return [replace(one, finished=0) for one in Search(loop, "s", make(space), budget=BUDGET).run()]


def test_it_proposes_allowed_candidates_of_the_space_and_none_twice(make):
    trials = search(make)
    assert 9 <= len(trials) <= BUDGET
    assert all(SPACE.spans(one.params) and SPACE.allows(one.params) for one in trials)
    assert len({str(one.params) for one in trials}) == len(trials)
    assert {one.state for one in trials} == {"complete", "failed"}


def test_the_trials_are_the_same_on_more_workers_and_after_a_break(make):
    trials = search(make)
    assert search(make, workers=3) == trials
    for kept in trials[:4] + trials[5:7], trials[:-3] + trials[-2:-1]:
        assert search(make, stored=kept) == trials


def test_it_ends_when_nothing_is_left(make):
    trials = search(make, load_space({"n": [1, 2], "kind": ["a", "b"]}))
    assert sorted((one.params["n"], one.params["kind"]) for one in trials) == [
        (1, "a"),
        (1, "b"),
        (2, "a"),
        (2, "b"),
    ]
