from itertools import combinations, product

import pytest

import cagen_py
from cagen_py.algorithms import growth_order
from cagen_py.algorithms.ipog import grow
from cagen_py.support.progress import Pace

from .naive import held, random_case
from .test_lazy_search import job_of


@pytest.mark.parametrize("seed", range(25))
def test_clashes_are_the_impossible_pairs_of_possible_values(seed):
    case = random_case(seed)
    columns = range(len(case.model.levels))
    pairs, expected = held(case.valid, columns, 2), [0 for _ in columns]
    for a, b in combinations(columns, 2):
        for x, y in product(*({row[column] for row in case.valid} for column in (a, b))):
            for column in a, b:
                expected[column] += ((a, x), (b, y)) not in pairs
    assert case.model.compiled_rules.clash_counts.tolist() == expected


def test_flags_that_rule_out_many_others_are_grown_early(compiled, monkeypatch):
    monkeypatch.setattr(growth_order, "_FEWEST_TUPLES", 0)
    rules = [f"p{flag} == 0 or p{3 * (flag - 16) + i} == 0" for flag in range(16, 20) for i in range(3)]
    job = job_of(cagen_py.Model([2] * 20, constraints=rules), 4)
    best = growth_order.with_best_order(job, Pace())
    before, after = (grow(one, job.fixed, "fipog", Pace()) for one in (job, best))
    assert len(after) < 0.9 * len(before)
