import json
import random
import warnings
from itertools import combinations, product

import numpy as np
import pytest

from cagen_py import InputError, Model, generate, load, shrink, verify

from ..readers.support import valid_rows

LEVELS = {"a": range(3), "b": range(3), "c": range(3), "d": range(2), "e": range(4)}
HARDWARE = {"parameters": ["a", "b", "c"], "strength": 2}


def setups(rows, columns):
    return {tuple(row[c] for c in columns) for row in rows}


def is_sound(model, rows, strength):
    """The meaning of sub-models without negative values, by brute force. Values are their own levels."""
    valid, rows = valid_rows(model), [tuple(row) for row in rows.tolist()]
    parts, others = model.submodel_groups(strength), model.outside_submodels
    for columns, own in [*parts, *model.groups, (others, min(strength, len(others)))]:
        if any(setups(valid, chosen) != setups(rows, chosen) for chosen in combinations(columns, own)):
            return False
    units = [*(part.columns for part in parts), *((column,) for column in others)]
    usable = [r for r in valid if all(setups([r], p.columns) <= setups(rows, p.columns) for p in parts)]
    joined = (sum(chosen, ()) for chosen in combinations(units, min(strength, len(units))))
    return set(rows) <= set(valid) and all(
        setups(usable, columns) == setups(rows, columns) for columns in joined
    )


def test_few_setups_are_each_combined_with_the_rest(tmp_path):
    (tmp_path / "m.pict").write_text(
        "a: 0, 1, 2\nb,0,1,2\nc: 0, 1, 2\nd: 0, 1\ne: 0, 1, 2, 3\n{ a, b, c } @ 2"
    )
    parameters = {name: list(values) for name, values in LEVELS.items()}
    (tmp_path / "m.json").write_text(json.dumps({"parameters": parameters, "submodels": [HARDWARE]}))
    for name in "m.pict", "m.json":
        array = generate(model := load(tmp_path / name))
        assert (len(array), len(setups(array.indices, (0, 1, 2))), array.optimal) == (36, 9, True)
        assert is_sound(model, array.indices, 2) and verify(model, array)


def test_an_ordinary_array_lacks_the_combinations_of_its_setups():
    report = verify(Model(LEVELS, submodels=[HARDWARE]), generate(LEVELS).indices)
    assert not report and set(report.missing[0]) > {"a", "b", "c"}


def random_model(chance, negatives=()):
    names = list("abcde")
    parts = [chance.sample(names, chance.randint(1, 3)) for _ in range(chance.randint(1, 2))]
    pairs = [chance.sample(names, 2) for _ in range(chance.randint(0, 3))]
    return Model(
        {name: range(chance.randint(2, 3)) for name in names},
        submodels=[{"parameters": p, "strength": chance.choice([None, 1, len(p)])} for p in parts],
        constraints=[f"{x} != {chance.randint(0, 1)} or {y} == {chance.randint(0, 1)}" for x, y in pairs],
        groups=[{"parameters": chance.sample(names, 2), "strength": 2}] * (chance.random() < 0.2),
        negatives=negatives,
    )


@pytest.mark.parametrize("seed", range(25))
def test_generate_and_verify_agree_with_brute_force(seed):
    chance = random.Random(seed)
    model, strength = random_model(chance), chance.randint(1, 3)
    wanted = dict(chance.sample(list(zip(model.names, chance.choice(valid_rows(model)), strict=True)), 2))
    with warnings.catch_warnings(action="ignore"):
        array = generate(model, strength, seeds=[wanted], algorithm="fipog")
    rows = array.indices
    assert wanted.items() <= array[0].items() and array.lower_bound <= len(rows)
    assert is_sound(model, rows, strength) and verify(model, rows, strength)
    for changed in rows[:-1], rows[1:], np.vstack([rows, chance.choice(valid_rows(model))]):
        assert verify(model, changed, strength).ok == is_sound(model, changed, strength)


@pytest.mark.parametrize("seed", range(10))
def test_arrays_with_negative_values_pass(seed):
    model = random_model(random.Random(seed), negatives=[(0, 1), (3, 1)])
    with warnings.catch_warnings(action="ignore"):
        assert verify(model, generate(model, algorithm="fipog"))


def test_rows_with_a_negative_value_may_have_setups_of_their_own():
    model = Model([2, 2, 2], submodels=[{"parameters": ["p0", "p1"], "strength": 1}], negatives=[(2, 1)])
    rows = np.array([[0, 0, 0], [1, 1, 0], [0, 1, 1], [1, 0, 1]])
    assert verify(model, rows)
    assert not any(verify(model, np.delete(rows, row, axis=0)) for row in range(4))


def test_free_cells_and_lambda_keep_to_the_setups():
    model = Model(LEVELS, submodels=[{"parameters": ["a", "d"], "strength": 1}])
    array = generate(model, keep_free=True, lambda_=2, algorithm="fipog")
    assert len(setups(array.indices, (0, 3))) == 3 and verify(model, array, lambda_=2)


def test_shrinking_keeps_the_setups_and_the_seeds():
    model = Model(
        [2, 2, 2, 2],
        submodels=[{"parameters": ["p0", "p1"], "strength": 1}],
        seeds=[{"p0": 1, "p2": 1, "p3": 1}],
    )
    rows = np.array([(x, x, y, z) for x, y, z in product(range(2), repeat=3)])
    smaller = shrink(model, rows)
    assert (
        len(smaller) == 4 and setups(smaller.indices, (0, 1)) == {(0, 0), (1, 1)} and verify(model, smaller)
    )


@pytest.mark.parametrize(
    "part, message",
    [
        ({"parameters": ["a", "z"]}, "sub-model 1: there is no parameter 'z'"),
        ({"parameters": ["a"], "strength": 2}, "strength must be at most 1"),
        ({"parameters": []}, "strength must be at most 0|lists no"),
        ({"names": ["a"]}, 'has the key "parameters"'),
    ],
)
def test_a_faulty_submodel_is_refused(part, message):
    with pytest.raises(InputError, match=message):
        Model(LEVELS, submodels=[part])
