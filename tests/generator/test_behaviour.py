"""What `generate`, `shrink` and `verify` promise beyond coverage."""

import math
from collections import Counter
from itertools import combinations, combinations_with_replacement, product

import numpy as np
import pandas as pd
import pytest

import cagen_py
from cagen_py import InputError, Model
from cagen_py.algorithms import auto
from cagen_py.constraints.diagrams import column_order
from cagen_py.constraints.diagrams.builder import Diagrams
from cagen_py.kernels.jit.runtime import Kernel
from cagen_py.model import operators
from cagen_py.model.tuple_counts import count_choices
from cagen_py.support import limits

from .naive import held, random_case
from .test_growth import assert_covers


@pytest.fixture(autouse=True)
def little_effort(monkeypatch):
    monkeypatch.setattr(Kernel, "force_compiled", True)
    monkeypatch.setattr(auto, "DEFAULT_WORK", 30_000_000)


@pytest.mark.parametrize("algorithm", ["auto", "fipog"])
def test_columns_come_out_balanced(algorithm):
    array = cagen_py.generate([12, 10, 3, 2, 2], algorithm=algorithm)
    for column in array.indices.T:
        assert np.ptp(np.bincount(column)) <= 1


def test_weights_share_out_the_free_cells():
    counts = np.bincount(cagen_py.generate(Model([20, 20, 2, 2], weights={(3, 0): 3})).indices[:, 3])
    assert abs(counts[0] - 300) <= 1


def test_free_cells_can_be_kept_unless_a_value_looks_like_one():
    assert (cagen_py.generate([6, 6, 2], keep_free=True).indices[:, 2] == -1).sum() >= 12
    with pytest.raises(InputError, match=r"glob has the value \*"):
        cagen_py.generate({"glob": ["*", "?"], "n": [1, 2]}, keep_free=True)


@pytest.mark.parametrize("levels", [[3, 4, 2, 2, 2, 4], [5] * 9, [3] * 12])
def test_a_seed_repeats_on_any_number_of_threads(levels):
    one, two, other = (
        cagen_py.generate(levels, 3, seed=seed, threads=threads).indices
        for seed, threads in [(5, 1), (5, 2), (6, 2)]
    )
    assert np.array_equal(one, two)
    assert not np.array_equal(one, other)


@pytest.mark.filterwarnings("ignore:the rules never allow")
def test_no_smaller_array_exists_than_the_lower_bound():
    tried = 0
    for case in (random_case(seed, 4) for seed in range(400)):
        if case.times == 1 and len(case.valid) <= 12:
            bound = cagen_py.generate(case.model, case.strength, algorithm="fipog").lower_bound
            for rows in combinations(case.valid, bound - 1):
                seeded = all(
                    any(set(case.completions(s.levels)) & {row} for row in rows) for s in case.model.seeds
                )
                assert case.missing(rows) or not seeded
            tried += 1
    assert tried > 30


def test_ctrl_c_in_a_timed_run_returns_the_best_array_so_far():
    def interrupt(text):
        if text.startswith("shrinking"):
            raise KeyboardInterrupt

    array = cagen_py.generate([6] * 12, time=600, progress=interrupt)
    assert cagen_py.verify([6] * 12, array)
    assert len(array) < len(cagen_py.generate([6] * 12, algorithm="fipog"))


@pytest.mark.parametrize("algorithm", ["auto", "fipog"])
def test_negative_values_neither_meet_nor_mask_the_others(algorithm):
    negatives = {(0, 2), (1, 2), (3, 0)}
    model = Model([3, 3, 3, 2], negatives=negatives)
    array = cagen_py.generate(model, algorithm=algorithm)
    for rows in (array.indices.tolist(), cagen_py.shrink(model, array).indices.tolist()):
        for most in (0, 1):
            allowed = [
                row
                for row in product(*map(range, model.levels))
                if len(negatives & {*enumerate(row)}) <= most
            ]
            usable = [row for row in rows if tuple(row) in allowed]
            assert held(usable, range(4), 2).keys() == held(allowed, range(4), 2).keys()
        assert usable == rows
        assert cagen_py.verify(model, np.array(rows))
    masked = [row for row in product(*map(range, model.levels)) if len(negatives & {*enumerate(row)}) == 1]
    assert not cagen_py.verify(model, np.array(masked))


def test_contradictions_name_an_irreducible_set():
    rules = ["p3 == 0", "p0 < p1", "p3 <= p0 + 5", "p1 < p2", "p2 <= p0"]
    with pytest.raises(InputError, match="contradict") as error:
        cagen_py.generate([4] * 4, constraints=rules)
    assert [rule in str(error.value) for rule in rules] == [False, True, False, True, True]


def test_a_seed_that_breaks_rules_only_by_implication_names_them():
    rules = ["p0 <= p1", "p3 != 1", "p1 <= p2"]
    with pytest.raises(InputError, match=r"seed 2 \(p0=2, p2=1\) breaks constraint 1 .*; constraint 3"):
        cagen_py.generate([3] * 4, constraints=rules, seeds=[{"p0": 0}, {"p0": 2, "p2": 1}])


def test_a_rule_that_raises_is_an_error_only_where_no_rule_guards_it():
    parameters = {"depth": [1, 5, None], "jit": [True, False]}
    with pytest.raises(InputError, match="cannot be worked out for depth=null"):
        cagen_py.generate(parameters, constraints=["depth > 1"])
    with pytest.warns(UserWarning, match="never allow depth=1, depth=null"):
        guarded = cagen_py.generate(parameters, constraints=["depth > 1", "depth is not None"])
    assert Counter(row["depth"] for row in guarded) == {5: 2}


def test_a_long_chain_of_rules_compiles():
    model = Model([2] * 1500, constraints=[f"p{i} <= p{i + 1}" for i in range(1499)])
    assert len(cagen_py.generate(model, 1, algorithm="fipog")) == 2


def test_rules_too_large_to_compile_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DIAGRAM_STEPS", 2000)
    monkeypatch.setattr(limits, "MAX_CLAUSE_STEPS", 2000)
    with pytest.raises(InputError, match="limit of 2,000 steps"):
        cagen_py.generate([30] * 4, constraints=["p0 * p1 != p2 * p3"])


def test_too_many_combinations_are_refused_before_any_is_worked_out(monkeypatch):
    calls = []
    monkeypatch.setitem(operators.COMPARISONS, "<", lambda *pair: calls.append(pair))
    with pytest.raises(InputError, match="steps to compile"):
        cagen_py.generate([5000] * 2, constraints=["p0 < p1"])
    assert not calls


def test_all_orders_of_columns_share_one_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DIAGRAM_STEPS", 50_000)
    nodes, branch = [], Diagrams.branch
    monkeypatch.setattr(Diagrams, "branch", lambda *args: nodes.append(None) or branch(*args))
    model = Model([2] * 90, constraints=[f"p{i} or p{i * 7 % 90} or p{(i * i + 1) % 90}" for i in range(90)])
    assert model.compiled_rules.on_clauses
    assert len(nodes) <= 5001


def test_only_sound_arrays_are_shrunk():
    with pytest.raises(InputError, match="missing: p0=1, p1=1"):
        cagen_py.shrink([2, 2], [[0, 0], [0, 1], [1, 0]])


def test_verify_takes_rows_in_any_form_and_misses_no_seed():
    model = Model({"os": ["linux", "mac"], "n": [1, True, "1"]}, seeds=[{"os": "mac", "n": True}])
    array = cagen_py.generate(model, 1)
    for rows in (array, array.indices, list(array), array.to_frame(), [list(row.values()) for row in array]):
        assert cagen_py.verify(model, rows, 1)
    report = cagen_py.verify(model, [["linux", True], ["mac", 1], ["mac", "1"]], 1)
    assert (report.ok, report.coverage, report.absent_seeds) == (False, 1, ["seed 1"])


@pytest.mark.parametrize(
    ("levels", "options", "message"),
    [
        ([2, 2], {"strength": 3}, "above the number of parameters"),
        ([2, 2], {"strength": 0}, "at least 1"),
        ([2, 2], {"lambda_": 1001}, "at most 1,000"),
        ([2, 2], {"algorithm": "fipgo"}, "did you mean 'fipog'"),
        ([2, 2], {"algorithm": "fipog", "time": 1}, "no time limit"),
        ([2, 2], {"time": float("nan")}, "positive number"),
        ([2, 2], {"extend": np.array([[0, 2]])}, "p1 has no level 2"),
        ([100] * 10, {"strength": 7}, "GB of memory.*lower the strength"),
        ([2] * 10_000, {"strength": 5000}, "GB of memory"),
        ([2] * 10_000, {"strength": 6}, "GB of memory"),
    ],
)
def test_impossible_requests_are_refused(levels, options, message):
    with pytest.raises(InputError, match=message):
        cagen_py.generate(levels, **options)


def test_tuples_are_counted_as_by_enumeration():
    levels = [5, 1, 3, 2, 4, 2]
    for chosen in range(7):
        assert count_choices(levels, chosen) == sum(map(math.prod, combinations(levels, chosen)))


def test_verify_refuses_more_tuples_than_the_limit():
    with pytest.raises(InputError, match="above the limit"):
        cagen_py.verify([2] * 10_000, [], 5000)


def test_a_feature_tree_with_cross_links_compiles(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DIAGRAM_STEPS", 5_000_000)
    rules = [f"p{child} <= p{(child - 1) // 3}" for child in range(1, 200)]
    rules += [f"p{a} + p{a * 7 % 160 + 40} < 2" for a in range(41, 200, 20)]
    array = cagen_py.generate([2] * 200, 1, constraints=rules, algorithm="fipog")
    assert all(row[child] <= row[(child - 1) // 3] for row in array.indices for child in range(1, 200))


def test_sifting_prices_each_place_as_a_fresh_estimate_would():
    reads = [[0, 3], [1, 2, 5], [3, 4], [2, 4], [0, 6], [5, 6]]
    neighbours = {
        column: {other for rule in reads if column in rule for other in rule} for column in range(7)
    }
    others = [5, 0, 1, 6, 4, 2]
    fresh = [column_order._size((*others[:i], 3, *others[i:]), reads) + 1 for i in range(7)]
    assert column_order._sizes_by_place(3, others, neighbours) == fresh


@pytest.mark.parametrize("times", [2, 3, 4])
@pytest.mark.parametrize("strength", [1, 2, 3])
def test_copies_of_a_formula_cover_mixed_levels(strength, times):
    for columns in (strength + 1, strength + 2):
        for levels in combinations_with_replacement([5, 4, 3, 2], columns):
            array = cagen_py.generate(Model(levels, weights={(columns - 1, 0): 5}), strength, lambda_=times)
            assert_covers(array.indices, levels, strength, times)


def test_partial_seeds_that_could_share_a_row_do_not_raise_the_bound():
    seeds = [{"p0": 0}, {"p1": 0}, {"p0": 1}, {"p1": 1}, {"p0": 0, "p1": 0}]
    assert len(cagen_py.generate([2, 2], seeds=seeds)) == 4
    seeds = [{f"p{column}": 0} for column in range(5)]
    array = cagen_py.generate([2] * 5, 1, seeds=seeds)
    assert (array.lower_bound, array.optimal) == (2, False)


def test_tuples_that_are_masked_and_tuples_that_are_absent_add_up():
    rows = np.array([[2, 0, 0], [2, 1, 1], [0, 2, 0], [0, 0, 1]])
    report = cagen_py.verify(Model([3, 3, 2], negatives={(0, 2), (1, 2)}), rows)
    assert (report.required, report.missing_count) == (20, 11)


def test_frames_with_free_cells_or_none_are_read_back(tmp_path):
    model = Model({"a": [*"wxyz"], "b": [1, 2, 3], "c": [None, 1.5]})
    assert cagen_py.verify(model, cagen_py.generate(model, keep_free=True).to_frame())
    cagen_py.generate(model).write(tmp_path / "a.csv")
    assert cagen_py.verify(model, pd.read_csv(tmp_path / "a.csv"))


def test_without_memory_for_the_search_the_greedy_array_is_kept(monkeypatch):
    monkeypatch.setattr("cagen_py.algorithms.tabu.TabuSearch.memory_needed", lambda *_: 1e18)
    with pytest.warns(UserWarning, match="too little memory"):
        assert cagen_py.verify([6] * 8, cagen_py.generate([6] * 8))


def test_seeds_vary_constrained_greedy_arrays():
    model = Model([3] * 4, constraints=["p0 + p1 + p2 + p3 != 3"])
    assert (
        len({cagen_py.generate(model, algorithm="fipog", seed=seed).indices.tobytes() for seed in range(4)})
        > 1
    )


def test_a_model_compiles_its_rules_once(monkeypatch):
    built, build = [], Diagrams.of_rule
    monkeypatch.setattr(Diagrams, "of_rule", lambda *args: built.append(None) or build(*args))
    model = Model([3, 3, 2], constraints=["p0 != p1"])
    array = cagen_py.generate(model, seeds=[{"p2": 1}])
    assert cagen_py.verify(model, cagen_py.shrink(model, array)) and model.allows(array.indices).all()
    assert len(built) == 1


def test_a_parameter_may_have_only_negative_values():
    model = Model([2, 3, 3], negatives={(0, 0), (0, 1)})
    assert cagen_py.verify(model, cagen_py.generate(model))
