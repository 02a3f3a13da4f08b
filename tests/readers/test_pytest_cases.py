import pytest

from cagen_py import InputError, parametrize, verify

from .support import EXAMPLES

ENGINES = [object(), object()]


@parametrize({"engine": ENGINES, "kind": [int, str], "size": [1, None]}, constraints=["size or kind != kind"])
def test_cases_hold_the_users_own_objects(request, engine, kind, size):
    assert size == 1
    assert request.node.callspec.id == f"engine=object{ENGINES.index(engine)}-kind={kind.__name__}-size=1"


@parametrize({"only": [(1, 2)]})
def test_single_parameter_is_not_unpacked(only):
    assert only == (1, 2)


def test_rows_as_dicts_cover_the_model():
    model = {"a b": [1, 2], "c": ["x", "y", "z"], "d": [True, False]}
    names, cases = parametrize(model, argument="row").args
    assert names == ["row"]
    assert verify(model, [row for (row,) in cases], strength=2)


def test_odd_names_need_rows_as_dicts():
    with pytest.raises(InputError, match="argument='row'"):
        parametrize(EXAMPLES / "checkout.pict")
