"""`locate` ranks the combinations that could explain failures, and settles them in few further runs."""

from itertools import combinations
from random import Random

import numpy as np
import pytest

from cagen_py import InputError, Model, generate, locate
from cagen_py.algorithms.location import suspects as suspects_module
from cagen_py.algorithms.location.suspects import Suspects

from .naive import random_case

MODEL = Model([4, 3, 3, 3, 2, 2, 2, 2], constraints=["p0 != 3 or p4 == 1"])


@pytest.fixture(scope="module")
def rows():
    return list(generate(MODEL, algorithm="fipog"))


def holds(row, *causes):
    return any(cause.items() <= row.items() for cause in causes)


def unordered(causes):
    return {frozenset(cause.items()) for cause in causes}


def tuples_in(rows, strength):
    return {c for row in rows.tolist() for n in range(strength) for c in combinations(enumerate(row), n + 1)}


@pytest.mark.parametrize("seed", range(30))
def test_suspects_are_the_tuples_that_only_failing_rows_hold(seed, monkeypatch):
    monkeypatch.setattr(suspects_module, "_BLOCK", 4)
    case, random = random_case(seed), np.random.default_rng(seed)
    cells = random.integers(
        0, case.model.levels, (100 if seed % 5 == 0 else 9, len(case.model.levels)), np.int16
    )
    failed = np.append([True, True, False], random.random(len(cells) - 3) < 0.8)
    at_once = Suspects(case.model, case.strength, cells[~failed], cells[failed])
    in_turn = Suspects(case.model, case.strength, cells[:0], cells[:0])
    for row, outcome in zip(cells, failed, strict=True):
        in_turn.add(row, outcome)
    expected = tuples_in(cells[failed], case.strength) - tuples_in(cells[~failed], case.strength)
    for found in at_once, in_turn:
        spelt = [tuple(found.spelt_out(one)) for one in found.tuples]
        assert sorted(spelt) == sorted(expected)
        counts = [sum(all(row[c] == v for c, v in one) for row in cells[failed]) for one in spelt]
        assert np.bitwise_count(found.holders()).sum(axis=1).tolist() == counts


CAUSES = [
    [{"p0": 2, "p2": 1}],
    [{"p5": 0}],
    [{"p1": 0, "p7": 1}, {"p0": 1, "p3": 2}],
    [{"p6": 1}, {"p0": 0, "p1": 2}],
]


@pytest.mark.parametrize("causes", CAUSES, ids=str)
def test_a_function_is_run_until_the_causes_are_settled(rows, causes):
    seen = []
    found = locate(MODEL, rows, test=lambda row: seen.append(row) or not holds(row, *causes))
    assert found.settled and unordered(found.causes) == unordered(causes)
    assert len(unordered(seen)) == len(seen) == len(rows) + found.further_runs
    assert found.further_runs <= 8 * sum(holds(row, *causes) for row in rows)
    assert all(row["p0"] != 3 or row["p4"] == 1 for row in seen)


@pytest.mark.parametrize("causes", CAUSES, ids=str)
def test_proposed_rows_settle_the_causes_in_a_few_rounds(rows, causes):
    run = list(rows)
    for _ in range(5):
        found = locate(MODEL, run, [holds(row, *causes) for row in run])
        assert found.ok and unordered(causes) <= unordered(found.causes) and len(found.next_rows) <= 10
        run += found.next_rows
    assert found.settled and unordered(found.causes) == unordered(causes)


def test_random_causes_of_up_to_three_values_are_found():
    model, random, exact = Model([3] * 9), Random(0), 0
    array = generate(model, 3, algorithm="fipog")
    for _ in range(20):
        causes = [{n: random.randrange(3) for n in random.sample(model.names, size)} for size in (3, 3)]
        found = locate(model, array, test=lambda row, causes=causes: not holds(row, *causes), strength=3)
        exact += unordered(found.causes) == unordered(causes)
    assert exact >= 19


def test_one_failing_row_is_enough_to_start_from():
    cause = {"p3": 1, "p11": 1}
    found = locate([2] * 16, [[1] * 16], [True], test=lambda row: not holds(row, cause))
    assert found.causes == [cause] and found.further_runs < 16


def test_with_no_rows_a_covering_array_is_run():
    assert locate([2] * 4, test=lambda row: not holds(row, {"p0": 1, "p3": 0})).causes == [{"p0": 1, "p3": 0}]


def test_no_failure_and_no_pass(rows):
    assert (found := locate(MODEL, rows, [False] * len(rows))).settled and found.causes == []
    found = locate(MODEL, rows, test=lambda _: False)
    assert found.causes == [{}] and "none has passed" in str(found)


def test_equal_rows_with_other_outcomes_contradict_each_other(rows):
    found = locate(MODEL, [*rows, rows[2]], [False] * len(rows) + [True])
    assert found.contradictions == [[3, len(rows) + 1]] and not found.settled and found.causes == []
    assert f"contradiction: rows 3, {len(rows) + 1} have the same values" in str(found)


def test_a_cause_above_the_strength_is_not_blamed_on_a_pair(rows):
    cause = {name: rows[0][name] for name in ("p0", "p1", "p2")}
    found = locate(MODEL, rows, test=lambda row: not holds(row, cause))
    assert found.causes == [] and 1 in found.unexplained and "more than 2 values" in str(found)


def test_random_outcomes_end_as_contradictions(rows):
    random = Random(1)
    found = locate(MODEL, rows, test=lambda _: random.random() < 0.6)
    assert not found.ok and found.further_runs < 100


def test_scattered_failures_are_not_given_likely_causes():
    cells = generate([4] * 8, 3, algorithm="fipog").indices
    text = str(locate([4] * 8, cells, np.random.default_rng(0).random(len(cells)) < 0.5, strength=3))
    assert "likely cause" not in text and "perhaps the test is flaky" in text and text.count("\n") < 30


def test_what_the_rules_tie_together_is_named():
    found = locate(
        Model([2] * 5, constraints=["p0 == p1"]), test=lambda row: not holds(row, {"p1": 1, "p2": 0})
    )
    assert found.settled and len(found.causes) == 1
    both = [*found.causes, *(one.values for one in found.equivalents)]
    assert unordered(both) == unordered([{"p0": 1, "p2": 0}, {"p1": 1, "p2": 0}])


def test_an_invalid_input_clears_only_its_own_combinations():
    model, cause = Model([3, 2, 2, 2], negatives={(0, 2)}), {"p1": 1, "p2": 0}
    found = locate(model, test=lambda row: row["p0"] == 2 or not holds(row, cause))
    assert found.settled and found.causes == [cause]


def test_max_rows_bounds_the_runs_and_the_proposals(rows):
    failed = [holds(row, *CAUSES[2]) for row in rows]
    assert len(locate(MODEL, rows, failed, max_rows=2).next_rows) == 2
    found = locate(MODEL, rows, failed, test=lambda row: not holds(row, *CAUSES[2]), max_rows=1)
    assert found.further_runs == 1 and not found.settled


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give rows with failed"),
        ({"rows": [[0] * 8], "failed": [True, False]}, "each of the 1 rows"),
        ({"rows": [[0] * 8], "failed": ["fail"]}, "row 1: failed must be"),
        ({"rows": [[0] * 8], "failed": [None]}, "no row has an outcome"),
        ({"rows": [[3] + [0] * 7], "failed": [True]}, "row 1 breaks"),
        ({"rows": [{"p0": 1}], "failed": [True]}, "row 1 has no value for p1"),
        ({"rows": [[0] * 8], "test": lambda _: None}, "test must return True"),
        ({"test": "passes"}, "must be a function"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        locate(MODEL, **arguments)


def test_too_many_suspects_are_refused(rows, monkeypatch):
    monkeypatch.setattr(suspects_module, "MAX_SUSPECTS", 10)
    with pytest.raises(InputError, match="give more passing rows"):
        locate(MODEL, rows[:2], [True, False])
