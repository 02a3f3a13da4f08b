"""The engine on clauses, and growth and search by rows, against brute force and against diagrams."""

from itertools import combinations, product
from random import Random

import numpy as np
import pytest

import cagen_py
from cagen_py import InputError, Model
from cagen_py.algorithms import auto
from cagen_py.algorithms.by_rows import rounds
from cagen_py.constraints import compiled as engines
from cagen_py.constraints.clauses import formula
from cagen_py.kernels.jit.runtime import Kernel
from cagen_py.model.expression import Clause, Rule
from cagen_py.support import limits

from .naive import Case, held, random_case, random_rule
from .test_properties import assert_sound

pytestmark = pytest.mark.filterwarnings("ignore:the rules never allow", "ignore:shrinking this array needs")


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 300_000)
    monkeypatch.setattr(rounds, "LEAST_WORK", 2_000_000)
    monkeypatch.setattr(formula, "_LEAST_LEARNT_ROOM", 64)  # So that the solver has to forget.


@pytest.fixture
def on_clauses(monkeypatch):
    monkeypatch.setattr(engines, "_MOST_RULES_FOR_DIAGRAMS", 0)


@pytest.fixture(params=["diagrams", "clauses", "both"])
def engine(request, monkeypatch, compiled):
    most = {"diagrams": 1000, "clauses": 0, "both": 1}[request.param]
    monkeypatch.setattr(engines, "_MOST_RULES_FOR_DIAGRAMS", most)
    monkeypatch.setattr(engines, "_MOST_CLAUSES_FOR_DIAGRAMS", 1000)


def hidden_case(seed, most_columns=8):
    """A model of strength 2 or 3 with seeds, whose last parameters may be hidden."""
    random = Random(seed)
    while True:
        levels = [random.choice([1, 2, 2, 2, 2, 3, 4]) for _ in range(random.randint(4, most_columns))]
        rules = [random_rule(random, levels, random.randint(1, 2)) for _ in range(random.randint(1, 5))]
        shown = random.randint(3, len(levels))
        valid = {row[:shown] for row in product(*map(range, levels)) if all(holds(row) for _, holds in rules)}
        if valid:
            break
    seeds = [
        {f"p{c}": v for c, v in enumerate(row) if random.random() < 0.6}
        for row in random.choices(sorted(valid), k=random.choice([0, 0, 2]))
    ]
    hidden = [f"p{c}" for c in range(shown, len(levels))]
    model = Model(levels, constraints=[text for text, _ in rules], seeds=seeds, hidden=hidden)
    strength = random.choice([2, 3])
    return Case(model, strength, 1, [(range(shown), strength)], valid)


def cases(count):
    return [make(seed) for seed in range(count) for make in (random_case, hidden_case)]


def random_clauses(seed, variables, count, size=3):
    random = Random(seed)
    drawn = (random.sample(range(variables), size) for _ in range(count))
    literals = [tuple((column, (random.randrange(2),)) for column in columns) for columns in drawn]
    return [Rule(Clause(clause), "a clause", f"line {i}") for i, clause in enumerate(literals)]


def meeting(rules, rows):
    """Tell for each rule and row whether the row meets it."""
    return np.array(
        [np.any([rows[:, c] == v for c, (v,) in rule.expression.literals], axis=0) for rule in rules]
    )


def test_each_engine_allows_just_the_valid_rows_and_values(engine):
    for case in cases(60):
        levels = case.model.levels
        grid = list(product(*map(range, levels)))
        assert case.model.allows(np.array(grid)).tolist() == [row in case.valid for row in grid]
        every = {(c, v) for c, count in enumerate(levels) for v in range(count)}
        assert set(case.model.impossible_values()) == every - {
            x for row in case.valid for x in enumerate(row)
        }


@pytest.mark.parametrize(("algorithm", "keep_free"), [("auto", False), ("auto", True), ("fipog", False)])
def test_each_engine_keeps_every_promise(engine, algorithm, keep_free):
    for seed, case in enumerate(cases(35)):
        options = {"lambda_": case.times, "algorithm": algorithm, "keep_free": keep_free, "seed": seed % 3}
        assert_sound(case, cagen_py.generate(case.model, case.strength, **options))


def test_each_engine_shrinks_and_extends(engine):
    for seed, case in enumerate(cases(25)):
        rows = np.array(sorted(case.valid) * case.times)
        assert_sound(case, cagen_py.shrink(case.model, rows, case.strength, lambda_=case.times))
        given = np.array(Random(seed).choices(sorted(case.valid), k=3))
        array = cagen_py.generate(case.model, case.strength, lambda_=case.times, extend=given)
        assert_sound(case, array)
        assert (array.indices[:3] == given).all()


def test_each_engine_verifies_arbitrary_rows(engine):
    for seed, case in enumerate(cases(50)):
        random, levels = Random(seed), case.model.levels
        rows = [[random.randrange(-1, n) for n in levels] for _ in range(random.choice([1, 20]))]
        usable = [row for row in rows if case.valid.intersection(case.completions(row))]
        groups = case.model.requirements(case.strength)
        report = cagen_py.verify(case.model, np.array(rows), case.strength, lambda_=case.times)
        assert report.invalid_count == len(rows) - len(usable)
        assert report.required == sum(len(held(case.valid, *group)) for group in groups)
        assert report.missing_count == sum(len(case._replace(groups=[g]).missing(usable)) for g in groups)


def test_compiled_and_plain_kernels_give_the_same_array(on_clauses, monkeypatch):
    monkeypatch.setattr(rounds, "LEAST_WORK", 200_000)
    monkeypatch.setattr(auto, "DEFAULT_WORK", 50_000)
    for seed in range(6):
        arrays = []
        for way in (True, False):
            monkeypatch.setattr(Kernel, "force_compiled", way)
            for case in (hidden_case(seed, 6), random_case(seed, 4)):
                arrays.append(
                    cagen_py.generate(case.model, case.strength, lambda_=case.times).indices.tolist()
                )
        assert arrays[:2] == arrays[2:]


def test_random_clauses_are_decided_as_by_enumeration(engine):
    grid, verdicts = np.array(list(product(range(2), repeat=12))), set()
    for seed in range(25):
        rules = random_clauses(seed, 12, 58)
        met, model = meeting(rules, grid), Model([2] * 12, constraints=rules)
        verdicts.add(satisfiable := bool(met.all(axis=0).any()))
        if satisfiable:
            assert (model.allows(grid) == met.all(axis=0)).all()
        else:
            with pytest.raises(InputError, match="contradict each other: line"):
                model.allows(grid)
    assert verdicts == {False, True}


def test_a_broken_row_is_blamed_on_rules_of_which_none_is_spare(on_clauses, compiled):
    grid, blamed = np.array(list(product(range(2), repeat=10))), 0
    for seed in range(30):
        rules, row = random_clauses(seed, 10, 28), [1, 0, 1] + [-1] * 7
        met = meeting(rules, grid)
        if met.all(axis=0).any():
            named = Model([2] * 10, constraints=rules).compiled_rules.broken_by(row)
            culprits = [i for i, rule in enumerate(rules) if f"{rule.place} (" in named]
            met = met[:, (grid[:, :3] == row[:3]).all(axis=1)]
            assert bool(culprits) != met.all(axis=0).any()
            if culprits:
                blamed += 1
                assert not met[culprits].all(axis=0).any()
                assert all(
                    met[list(rest)].all(axis=0).any() for rest in combinations(culprits, len(culprits) - 1)
                )
    assert blamed > 3


@pytest.mark.parametrize(
    "rule",
    [
        *(f"a + b + c {sign} 17" for sign in ("<", "<=", "==", "!=", ">", ">=")),
        "a + 0.5 * b - c >= b + 1",
        "(a > 3) + (b > 1) + (c == 2) == 2",
        "(a + b > 9) == (c + b < 3)",
        "a * b % 5 != c",
        "b == 0 or a / b > c",
        "not (b != 0 and a % b == 1)",
        "(b != 0 and a // b > 2) == (c > 0)",
        "max(a, b, c) - min(b, c) in (2, 3, 11)",
        "(a if c else b) > 2",
    ],
)
def test_clauses_and_diagrams_read_arithmetic_alike(rule, monkeypatch, compiled):
    parameters = {"a": range(15), "b": range(-1, 4), "c": [0, 2, 5]}
    grid = np.array(list(product(range(15), range(5), range(3))))
    expected = Model(parameters, constraints=[rule]).allows(grid)
    monkeypatch.setattr(engines, "_MOST_RULES_FOR_DIAGRAMS", 0)
    assert 0 < expected.sum() < len(grid)
    assert (Model(parameters, constraints=[rule]).allows(grid) == expected).all()


def test_a_rule_with_no_value_is_an_error_unless_another_rules_that_out(engine):
    parameters = {"a": [1, 2], "b": [0, 1]}
    with pytest.raises(InputError, match=r"cannot be worked out for .*b=0: ZeroDivisionError"):
        cagen_py.generate(parameters, constraints=["a / b > 1"])
    assert list(cagen_py.generate(parameters, constraints=["a / b > 1", "a > b and b"])) == [{"a": 2, "b": 1}]


def test_rules_linked_at_random_get_a_sound_array(compiled):
    rules = random_clauses(0, 600, 700)  # More cells than a vector has bits.
    model = Model([2] * 600, constraints=rules)
    array = cagen_py.generate(model)
    assert model.compiled_rules.on_clauses
    assert meeting(rules, array.indices).all()
    assert cagen_py.verify(model, array)


def test_rules_that_are_too_hard_are_refused(on_clauses, compiled, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SOLVER_WORK", 1_000_000)
    with pytest.raises(InputError, match="too hard"):
        cagen_py.generate([9] * 10, constraints=[f"p{a} != p{b}" for a, b in combinations(range(10), 2)])
