import json

import pytest

from cagen_py import InputError
from cagen_py.formats import dimacs, json_spec
from cagen_py.formats.model_file import ModelFile

from .support import rows_where, valid_rows


@pytest.fixture
def read(tmp_path):
    def read(text, reader=dimacs):
        (path := tmp_path / "m").write_bytes(text.encode())
        return reader.read(ModelFile(str(path), encoding=None, match=None, format_is_named=False))

    return read


def test_variables_are_boolean_columns_in_the_order_of_their_numbers(read):
    model = read(
        'c 3 ssl nonbool "x"\r\nc 1$ two words\r\np cnf 3 3\r\n1 -2 0 2\r\n3 3 0\r\n1 -1 0\r\n%\r\n0'
    )
    assert model.names == ("two words", "x2", "ssl") and set(model.values) == {(False, True)}
    assert valid_rows(model) == rows_where(model, lambda a, b, c: (a or not b) and (b or c))
    assert [str(rule).rpartition("/")[2] for rule in model.rules] == [
        "m:4 (two words or not x2)",
        "m:4 (x2 or ssl)",
    ]


def test_a_name_that_two_variables_share_gets_their_numbers(read):
    assert read("c 1 a\nc 2 a\np cnf 2 0").names == ("a#1", "a#2")


@pytest.mark.parametrize("shown", ["c p show 3 2 0", "c ind 2 0\nc ind 3 0"])
def test_variables_that_are_not_shown_are_hidden(read, shown):
    model = read(f"p cnf 3 2\n{shown}\n-2 1 0\n-1 3 0\n")
    assert model.names == ("x2", "x3") and model.hidden == {"x1": (False, True)}
    assert valid_rows(model) == rows_where(model, lambda b, c: c or not b)


@pytest.mark.parametrize(
    "text, message",
    [
        ("1 2 0", ":1: expected `p cnf"),
        ("p wcnf 2 1\n5 1 2 0", ":1: expected `p cnf"),
        ("p cnf 2 2\n1 2 0", ":1: 2 clauses are announced, but 1 follow"),
        ("p cnf 2 1\n1 3 0", ":2: expected a variable from 1 to 2"),
        ("p cnf 2 1\nx1 2 0", ":2: expected a variable from 1 to 2"),
        ("p cnf 2 1\n1 2", ":2: the last clause does not end in 0"),
        ("p cnf 2 0\nc p show 3 0", ":2: '3' is not a variable"),
        ("p cnf 2 0\nc p show 0", "every parameter is hidden"),
        ("p cnf 999999999 0", "the number of variables must be at most"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "spec",
    [
        {"parameters": {"h": [1, 2], "a": [1, 2, 3], "b": [1, 2, 3]}, "hidden": ["h"]},
        {"parameters": {"a": [1, 2, 3], "b": [1, 2, 3]}, "hidden": {"h": [1, 2]}},
    ],
)
def test_a_spec_hides_parameters_by_name_or_declares_them_apart(read, spec):
    model = read(json.dumps({**spec, "constraints": ["a + h == b"]}), json_spec)
    assert model.names == ("a", "b")
    assert valid_rows(model) == [(1, 2), (1, 3), (2, 3)]


@pytest.mark.parametrize(
    "more, message",
    [
        ({"hidden": ["hh"]}, "hidden: there is no parameter 'hh'"),
        ({"hidden": "h"}, "hidden must be a list"),
        ({"hidden": {"h": [1]}}, "declared twice"),
        ({"hidden": ["h"], "seeds": [{"h": 1}]}, "h is hidden"),
        ({"hidden": ["h"], "groups": [{"parameters": ["a", "h"], "strength": 2}]}, "h is hidden"),
    ],
)
def test_only_rules_may_name_a_hidden_parameter(read, more, message):
    with pytest.raises(InputError, match=message):
        read(json.dumps({"parameters": {"h": [1, 2], "a": [1, 2]}, **more}), json_spec)
