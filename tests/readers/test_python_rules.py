import pickle
from itertools import product

import pytest

from cagen_py import InputError, Model, predicate
from cagen_py.support import limits

from .support import rows_where, valid_rows

VALUES = {"os": ["linux", "mac"], "a": [-1, 0, 2, 6], "b": [0, 3], "depth": [None, 5], "jit": [True, False]}


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("os != 'mac' or a in (-1, 2)", lambda os, a, b, depth, jit: os != "mac" or a in (-1, 2)),
        ("os in ('mac')", lambda os, a, b, depth, jit: os == "mac"),
        ("a not in [b, 2]", lambda os, a, b, depth, jit: a not in [b, 2]),
        ("'in' in os", lambda os, a, b, depth, jit: "in" in os),
        ("0 <= a < b", lambda os, a, b, depth, jit: 0 <= a < b),
        ("depth is None or depth > a", lambda os, a, b, depth, jit: depth is None or depth > a),
        ("depth != null and jit == true", lambda os, a, b, depth, jit: depth is not None and jit),
        ("a / b > 1 and b != 0", lambda os, a, b, depth, jit: b != 0 and a / b > 1),
        ("(a // b if b else 9) > 1", lambda os, a, b, depth, jit: (a // b if b else 9) > 1),
        ("a > 0 if jit else not b", lambda os, a, b, depth, jit: a > 0 if jit else not b),
        ("(depth or 1) < a", lambda os, a, b, depth, jit: (depth or 1) < a),
        ("(b and a) == 2", lambda os, a, b, depth, jit: (b and a) == 2),
        ("(a > 0 or jit) == (os == 'mac')", lambda os, a, b, depth, jit: (a > 0 or jit) == (os == "mac")),
        (
            "abs(-a) + max(a, b) ** 2 % 4 - jit > 2",
            lambda os, a, b, d, j: abs(a) + max(a, b) ** 2 % 4 - j > 2,
        ),
        ("sum([a, b, jit]) >= len(os)", lambda os, a, b, depth, jit: a + b + jit >= len(os)),
        ("(a, b) in [(2, 3), (0, 0)]", lambda os, a, b, depth, jit: (a, b) in [(2, 3), (0, 0)]),
        ("jit  # why\n  or `b` > 0", lambda os, a, b, depth, jit: jit or b > 0),
        ("os\xa0==\xa0'mac'", lambda os, a, b, depth, jit: os == "mac"),
        ("jit == b", lambda os, a, b, depth, jit: False),
    ],
)
@pytest.mark.filterwarnings("ignore:.*no value in common")
def test_rule_and_predicate_mean_what_python_means(text, meaning):
    model = Model(VALUES, constraints=[text])
    expected = rows_where(model, meaning)
    assert valid_rows(model) == expected
    test = pickle.loads(pickle.dumps(predicate(text, VALUES)))  # noqa: S301
    assert [row for row in product(*VALUES.values()) if test(dict(zip(VALUES, row, strict=True)))] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dept == 5", "no parameter 'dept'; did you mean 'depth'"),
        ("os in ('linux', 'macc')", "no value 'macc'; did you mean 'mac'"),
        ("os == mac", "the value 'mac', in quotes"),
        ("a == '2'", r"did you mean 2\?"),
        ("jit == 1", "jit has no value 1"),
        ("os = 'mac'", "compare with `==`"),
        ("jit && a > 0", "use the words"),
        ("jit => a > 0", "as `not"),
        ("os == 'mac' or 'linux'", "'linux' is not a condition"),
        ("not os", "os is text"),
        ("", "is not a condition"),
        ("__import__('os').getcwd()", "is not supported"),
        ("jit\0", "cannot read"),
        ("not " * 150 + "jit", "nested deeper"),
        ("(" * 5000 + "jit" + ")" * 5000, "nested deeper"),
        ("-" * 50_000 + "a > 0", "nested deeper"),
    ],
    ids=lambda text: text[:30].replace("\0", ""),
)
def test_bad_rule_is_named(text, message):
    with pytest.raises(InputError, match=f"constraint 1: .*{message}"):
        Model(VALUES, constraints=[text])


@pytest.mark.parametrize("text", ["a ** 9 ** 9 ** 9 > 1", "os * 10 ** 12 == os", "[a] * 10 ** 12 == a"])
def test_huge_results_are_never_computed(text):
    with pytest.raises(InputError, match=r"too large|needs numbers"):
        predicate(text, VALUES)({"a": 2, "os": "mac"})


def test_odd_names():
    values = {"a b": ["`", "x"], "\u00b5": [1, 2], "net.depth": [1, 2]}
    model = Model(values, constraints=["`a b` == '`' and \u00b5 < net.depth"])
    assert valid_rows(model) == [("`", 1, 2)]


def test_long_sum_is_not_deep():
    names = [f"p{n}" for n in range(400)]
    test = predicate(" + ".join(names) + " == 400", names)
    assert test(dict.fromkeys(names, 1))
    assert test.parameters == tuple(names)


def test_callables_read_the_parameters_they_name():
    def listed(*values):
        return values[0] > values[1]

    listed.parameters = ("b", "a")
    for function in (
        listed,
        lambda b, a: b > a,
        lambda a, gap=1, *, b: b >= a + gap,
        lambda **r: r["b"] > r["a"],
    ):
        model = Model(VALUES, constraints=[function])
        assert valid_rows(model) == rows_where(model, lambda os, a, b, depth, jit: b > a)
        assert predicate(function, ["a", "b"])({"a": 0.5, "b": 1.7})


def test_callables_see_the_users_own_objects():
    shapes = [[1], [1, 2]]
    model = Model(
        {"shape": shapes, "x": [True, 1]}, constraints=[lambda shape, x: shape is shapes[1] and x is True]
    )
    assert valid_rows(model) == [([1, 2], True)]


def test_bad_callables():
    with pytest.raises(InputError, match="did you mean 'depth'"):
        Model(VALUES, constraints=[lambda dept: dept])
    with pytest.raises(InputError, match="the limit is 1,000,000"):
        Model([200] * 3, constraints=[lambda p0, p1, p2: True])
    with pytest.raises(InputError, match="text or a function"):
        Model(VALUES, constraints=[5])


def test_rules_too_large_in_all_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_RULE_CELLS", 25)
    with pytest.raises(InputError, match="constraint 3: the rules are larger"):
        Model([10], constraints=["p0 > 1"] * 5)


def test_a_function_may_have_annotations_that_only_a_type_checker_knows():
    def rule(a: Unimported, b: int) -> bool:  # noqa: F821
        return a < b

    assert Model({"a": [0, 5], "b": [1, 2]}, constraints=[rule]).impossible_values() == [(0, 1)]
