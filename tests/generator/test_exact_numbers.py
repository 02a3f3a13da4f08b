"""Numbers in rules mean what is written. The reference is Python itself, on fractions."""

import copy
import re
from decimal import Decimal
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import cagen_py
from cagen_py import InputError, Model

TEXTS = ["-0.3", "0.1", "0.2", "0.3", "0.6", "0.7", "0.9", "1.0"]
PARAMETERS = {name: [float(text) for text in TEXTS] for name in "abc"}
ROWS = list(product(range(len(TEXTS)), repeat=3))
IN_EVERY_LANGUAGE = [
    "a + b + c == 1",
    "a + b > 0.3",
    "a * 3 == b",
    "a - b >= c",
    "a / b == 3",
    "a / 3 <= b",
    "a * b != 0.06",
    "-a + 0.4 == b",
]
IN_PYTHON = [
    "a // b == 3",
    "a % b == 0",
    "a ** 2 == b / 10",
    "a ** -1 * 3 == 10 * b",
    "abs(a - b) == 0.1",
    "min(a + b, c) == 0.3",
    "max([a + b, c]) <= 0.3",
    "sum([a, b, c]) == 0.6",
    "a + b in (0.3, -0.2, 0.8)",
    "a + b in (c, 0.1 + 0.7)",
    "(a + b, c) == (0.3, 0.1)",
    "(a + b if c > 0.3 else a - b) == 0.3",
    "(a + b - 0.3 or c) == c",
    "a + b - 0.3",
    "0.3 <= a + b <= 0.3",
    "a == 3 / 10",
    "a + 1 / 3 == b + 1 / 30",
]


def brute_force(rule):
    code = compile(re.sub(r"[\d.]+", r"F('\g<0>')", rule), "rule", "eval")
    values = [Fraction(text) for text in TEXTS]
    rows = (dict(zip("abc", row, strict=True)) for row in product(values, repeat=3))
    return [bool(eval(code, {"F": Fraction}, row)) for row in rows]  # noqa: S307


@pytest.mark.parametrize("rule", IN_EVERY_LANGUAGE + IN_PYTHON)
def test_models_and_predicates_agree_with_fractions(rule):
    expected = brute_force(rule)
    assert Model(PARAMETERS, constraints=[rule]).allows(np.array(ROWS)).tolist() == expected
    test = copy.deepcopy(cagen_py.predicate(rule, "abc"))
    assert [test(dict(zip("abc", row, strict=True))) for row in product(*PARAMETERS.values())] == expected


@pytest.mark.parametrize("rule", IN_EVERY_LANGUAGE)
@pytest.mark.parametrize(
    ("name", "head", "line", "tail"),
    [
        ("m.txt", "[System]\nName: m\n[Parameter]\n", "{} (enum): {}\n", "[Constraint]\n{}\n"),
        ("m.ctw", "Model m\nParameters:\n", "{}: {{{}}}\n", "Constraints:\n# {} #\n"),
    ],
    ids=["acts", "ctwedge"],
)
def test_model_files_agree_with_fractions(tmp_path, rule, name, head, line, tail):
    lines = "".join(line.format(parameter, ", ".join(TEXTS)) for parameter in "abc")
    (tmp_path / name).write_text(head + lines + tail.format(rule))
    assert cagen_py.load(tmp_path / name).allows(np.array(ROWS)).tolist() == brute_force(rule)


def test_tenths_that_add_up_to_one_are_all_covered():
    model = Model({name: [n / 10 for n in range(11)] for name in "abc"}, constraints=["a + b + c == 1"])
    array = cagen_py.generate(model)
    assert sorted(array.indices.tolist()) == [list(r) for r in product(range(11), repeat=3) if sum(r) == 10]
    in_floats = [row for row in array if row["a"] + row["b"] + row["c"] == 1]
    report = cagen_py.verify(model, in_floats)
    assert (report.required, report.missing_count) == (198, 12)


@pytest.mark.filterwarnings("ignore:the rules never allow")
@pytest.mark.parametrize("kind", [np.float32, np.float64, Decimal, Fraction])
def test_every_type_of_number_is_exact(kind):
    values = [kind(text) for text in ("0.1", "0.2", "0.3")]
    array = cagen_py.generate({"a": values, "b": values}, constraints=["a + b == 0.3", "a != 0.2"])
    assert list(array) == [{"a": values[0], "b": values[1]}]
    assert type(array[0]["a"]) is kind


@pytest.mark.parametrize(
    "rule",
    [
        "0.09 ** 0.5 == 0.3",
        "0.008 ** (1 / 3) == 0.2",
        "(4 / 9) ** -1.5 == 3.375",
        "1.41421356237309 < 2 ** 0.5 < 1.4142135623731",
        "2.718281 < 1.000000001 ** 1000000000 < 2.718282",
        "(-0.9) ** 10001 < 0 < 0.1 ** 5000",
        "1 ** 1e300 == (-1) ** 1e300 == 1",
        "2 ** 1e-300 >= 1",
        "1e23 == 10 ** 23",
        "0.1 / 1e999 + 0.1 + 0.2 == 0.3 < 1e999",
    ],
)
def test_powers_and_extremes(rule):
    assert cagen_py.predicate(rule, [])({})


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("(1 + a) ** 1e300 > 1", "too large"),
        ("a ** -9 ** 9 ** 2 > 1", "too large"),
        ("a ** 1000000000 > 0", "too close to zero"),
        ("(-a) ** 0.5 > 0", "no fractional power"),
        ("a / 0 > 0", "ZeroDivisionError: division by zero"),
        ("a < 'x'", "'float' and 'str'"),
        ("a == -0.1", r"no value -0\.1"),
    ],
)
def test_what_cannot_be_worked_out_is_refused_in_the_users_terms(rule, cause):
    with pytest.raises(InputError, match=cause):
        cagen_py.generate({"a": [0.1]}, constraints=[rule])


def test_a_function_gets_the_values_as_they_are():
    assert cagen_py.predicate(lambda a: type(a) is float, ["a"])({"a": 0.1})
    assert len(cagen_py.generate({"a": [0.1, 0.2]}, constraints=[lambda a: type(a) is float])) == 2
