"""Slips that must not pass in silence, and odd text that must survive."""

import stat

import pytest

import cagen_py
from cagen_py import InputError, Model


@pytest.mark.parametrize("rule", ["p0 == 1, p1 == 1", "p0 == 1,", "p0 != 1 or [p1 == 1]", "not (p0, p1)"])
def test_a_comma_between_conditions_is_refused(rule):
    with pytest.raises(InputError, match="not with a comma"):
        Model([2, 2], constraints=[rule])


def test_parameters_that_can_never_be_equal_are_reported():
    with pytest.warns(UserWarning, match="a and n have no value in common"):
        Model({"a": ["1", "2"], "n": [1, 2]}, constraints=["a != n"])


def test_a_bad_first_row_is_not_taken_for_a_header(tmp_path):
    (tmp_path / "a.csv").write_text("7,7,0\n0,0,0\n")
    with pytest.raises(InputError, match=r"a\.csv:1: p0 has no value '7'"):
        cagen_py.read_array(tmp_path / "a.csv", [2, 2, 2])


@pytest.mark.parametrize("odd", [" ", "\t", "Configuration #1:"])
def test_odd_values_of_a_single_column_read_back(tmp_path, odd):
    array = cagen_py.generate({"s": [odd, "x", "y"]})
    array.write(tmp_path / "a.csv")
    assert cagen_py.read_array(tmp_path / "a.csv", array.model).tolist() == array.indices.tolist()


def test_an_acts_comment_may_hold_quotes(tmp_path):
    (tmp_path / "m.acts").write_text('[Parameter]\na (enum): x,y -- say "hi"\n')
    assert cagen_py.load(tmp_path / "m.acts").values == (("x", "y"),)


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (tmp_path / "a.csv").touch(mode=0o600)
    cagen_py.generate([2, 2]).write(tmp_path / "a.csv")
    assert stat.S_IMODE((tmp_path / "a.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize("options", [{"weights": {(0, 0): 0}}, {"negatives": [(7, 0)]}])
def test_marks_on_values_are_checked(options):
    with pytest.raises(InputError):
        Model([2, 2], **options)
