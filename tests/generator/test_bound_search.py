"""Cliques and proofs never pass the true least number of rows, and reach it where they should."""

import time
from itertools import combinations, count, product

import numpy as np
import pytest

import cagen_py
from cagen_py import Model
from cagen_py.algorithms.bound_search import BoundSearch
from cagen_py.algorithms.job import Job
from cagen_py.support.progress import Budget, Pace

from .naive import tuples_of
from .test_clauses import meeting, random_clauses


def fewest_rows(valid, strength):
    holds = [frozenset(tuples_of(row, range(len(row)), strength)) for row in valid]

    def covers(wanted, rows):
        if not (wanted and rows):
            return not wanted
        return any(covers(wanted - held, rows - 1) for held in holds if min(wanted) in held)

    return next(rows for rows in count(1) if covers(frozenset().union(*holds), rows))


def bound_of(model, rows, strength, deadline=None):
    job = Job(model, model.compiled_rules, model.requirements(strength), 1, rows[:0], rows[:0], 0)
    search = BoundSearch(job, 1)
    search.advance(rows, Budget(Pace(), 1e8, deadline))
    return search.bound


def small_models():
    grid = np.array(list(product(range(2), repeat=5)), np.int16)
    for seed in range(25):
        rules = random_clauses(seed, 5, 7)
        if 4 < len(valid := grid[meeting(rules, grid).all(axis=0)]) < 13:
            yield Model([2] * 5, constraints=rules), valid


@pytest.mark.parametrize("strength", [2, 3])
def test_a_clique_never_passes_the_fewest_rows(strength):
    pairs = [
        (bound_of(model, valid, strength), fewest_rows(valid.tolist(), strength))
        for model, valid in small_models()
    ]
    assert all(bound <= fewest for bound, fewest in pairs)
    assert any(bound == fewest for bound, fewest in pairs)


def test_proofs_reach_the_fewest_rows(compiled):
    gains = 0
    for model, valid in small_models():
        proven = bound_of(model, valid, 2, time.monotonic() + 1000)
        assert proven == fewest_rows(valid.tolist(), 2)
        gains += proven > bound_of(model, valid, 2)
    assert gains


def alternatives():
    """Groups of 12 and 9 Boolean options, of each of which a row holds one, and 40 options beside them."""
    groups = range(12), range(12, 21)
    rules = [" or ".join(f"p{i}" for i in group) for group in groups]
    rules += [f"not (p{a} and p{b})" for group in groups for a, b in combinations(group, 2)]
    return Model([2] * 61, constraints=rules)


@pytest.mark.parametrize("most_rules_for_diagrams", [0, 1000])
def test_two_groups_of_alternatives_are_proven_optimal(most_rules_for_diagrams, compiled, monkeypatch):
    monkeypatch.setattr("cagen_py.constraints.compiled._MOST_RULES_FOR_DIAGRAMS", most_rules_for_diagrams)
    array = cagen_py.generate(alternatives())
    assert (len(array), array.lower_bound) == (108, 108)


@pytest.mark.filterwarnings("ignore:the rules never allow")
@pytest.mark.parametrize("activity", ["shrinking", "raising the lower bound"])
def test_ctrl_c_keeps_the_best_array_of_a_product_line(activity, compiled):
    def interrupt(report):
        if report.startswith(activity):
            raise KeyboardInterrupt

    model = Model([2] * 200, constraints=random_clauses(0, 200, 150))
    assert cagen_py.verify(model, cagen_py.generate(model, time=1000, progress=interrupt))
