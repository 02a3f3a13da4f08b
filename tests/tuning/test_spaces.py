import json
from pathlib import Path

import pytest

from cagen_py import InputError
from hpo.learners import builtin
from hpo.space.readers import load_space


def drawn(space, runs=40, strength=2):
    return [one.params for one in space.candidates(space.array(strength, 0), runs, 0)]


@pytest.mark.parametrize(
    ("model", "grid", "rows"), [("rf", 384, 16), ("lgbm", 144, 18), ("xgb", 3456, 48), ("dt", 128, 16)]
)
def test_the_paper_s_spaces_have_its_grids_and_optimal_pairwise_arrays(model, grid, rows):
    space = load_space(builtin(model).paper_space)
    assert (len(space.grid()), len(space.array(2, 0))) == (grid, rows)


def test_sub_domains_are_drawn_afresh_with_both_ends_included():
    spec = {
        "n": [{"range": [100, 300, 50]}, {"choice": [7, "x"]}],
        "tenths": {"range": [0.1, 0.3, 0.1]},
        "leaves": {"log_range": [2, 6], "levels": 2},
        "rate": [{"log_uniform": [0.01, 1]}, {"uniform": [2, 3]}],
    }
    rows = drawn(load_space(spec))
    assert {row["n"] for row in rows} == {100, 150, 200, 250, 300, 7, "x"}
    assert {row["tenths"] for row in rows} == {0.1, 0.2, 0.3}
    assert {row["leaves"] for row in rows} == {2, 3, 4, 5, 6}
    small = [row["rate"] for row in rows if not 2 <= row["rate"] <= 3]
    assert 0.01 <= min(small) <= max(small) <= 1
    assert 0.35 < sum(rate < 0.1 for rate in small) / len(small) < 0.65


def test_constraints_hold_on_drawn_values_even_when_few_draws_meet_them_together():
    parameters = {"a": {"range": [1, 40], "levels": 2}, "b": {"range": [1, 40], "levels": 2}, "c": [0, 1]}
    rows = drawn(load_space({"parameters": parameters, "constraints": ["a <= b", "b - a < 2 or c == 1"]}), 10)
    assert all(row["a"] <= row["b"] and (row["b"] - row["a"] < 2 or row["c"]) for row in rows)
    assert {(row["a"] > 20, row["b"] > 20) for row in rows} == {(False, False), (False, True), (True, True)}


def test_a_pict_model_is_a_space_with_typed_values_and_its_rules():
    Path("space.pict").write_text('depth: 1, 5\nfast: True, False\n\nIF [depth] = 1 THEN [fast] = "True";\n')
    space = load_space("space.pict")
    assert sorted(tuple(row.values()) for row in drawn(space, 1)) == [(1, True), (5, False), (5, True)]
    assert not space.allows({"depth": 1, "fast": False})


def test_array_files_may_have_other_names_and_free_cells():
    space = load_space(
        {"parameters": {"a": ["x", "y"], "b": [10, 20]}, "constraints": ["a == 'x' or b == 20"]}
    )
    Path("rows.csv").write_text("p,q\n0,0\n0,1\n1,*")
    rows = space.read_array("rows.csv", 0)
    assert (rows.tolist(), space.strength_of(rows), space.strength_of(rows[:2])) == (
        [[0, 0], [0, 1], [1, 1]],
        2,
        0,
    )
    Path("rows.csv").write_text("a,b\nx,10\ny,10\n")
    with pytest.raises(InputError, match="row 2 breaks"):
        space.read_array("rows.csv", 0)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([{"rnage": [1, 2]}], "did you mean 'range'"),
        ({"range": [5, 1]}, "low <= high"),
        ({"range": [1, 5, 0]}, "step > 0"),
        ({"range": [0.1, 0.5]}, "needs a step"),
        ({"log_uniform": [0, 1]}, "0 < low"),
        ({"uniform": ["0", 1]}, "takes the numbers"),
        ({"uniform": [0, 1], "levels": 0}, "levels"),
        ([], "no values"),
    ],
)
def test_a_bad_space_file_names_the_file_the_parameter_and_the_cause(given, message):
    Path("space.json").write_text(json.dumps({"parameters": {"a": given}}))
    with pytest.raises(InputError, match=rf"space\.json: parameter 'a'.*{message}"):
        load_space("space.json")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,c\n1,5\n2,6\n", "missing or empty for 'b'"),
        ("a,b,c\n1,,5\n2,,6\n", "missing or empty for 'b'"),
        ('[{"a": 1, "c": 5}]', "missing or empty for 'b'"),
        ("b,a,see\n0,1,0\n", "'see'"),
        ("run,a,b\n0,1,0\n", "'run'"),
    ],
)
def test_an_array_file_must_give_every_parameter_its_own_column(content, message):
    space = load_space({"a": [1, 2], "b": [3, 4], "c": [5, 6]})
    Path("rows").write_text(content)
    with pytest.raises(InputError, match=message):
        space.read_array("rows", 0)
    Path("rows").write_text("a,bee,c\n2,*,5\n")
    assert space.read_array("rows", 0).tolist() in ([[1, 0, 0]], [[1, 1, 0]])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"strength": "2"}, "strength must be a whole number"),
        ({"strength": 0}, "strength must be a whole number"),
        ({"constraints": 5}, "must be a list"),
        ({"constraints": ["a > 5"]}, "no row can meet.*a > 5"),
    ],
)
def test_a_bad_strength_or_constraint_is_named(spec, message):
    with pytest.raises(InputError, match=message):
        load_space({"parameters": {"a": [1, 2]}, **spec})


def test_yaml_is_not_taken_for_a_pict_model():
    Path("space.yaml").write_text("max_depth: [2, 3, 4]\n")
    with pytest.raises(InputError, match="cannot be YAML"):
        load_space("space.yaml")


def test_a_space_in_another_encoding_gets_advice_that_can_be_followed(tmp_path):
    (tmp_path / "space.json").write_text('{"parameters": {"max_depth": [1, 2]}}', encoding="utf-16")
    with pytest.raises(InputError, match="save it as UTF-8"):
        load_space(tmp_path / "space.json")
