import copy

import pytest

from cagen_py import InputError, load, read_spec
from cagen_py.model.spec import Group
from cagen_py.support import limits

from .support import EXAMPLES, rows_where, valid_rows

ACTS = (
    "[Parameter]\na (int): -3, 0, 4\nb (int): 2, 4\nos (enum): linux, mac\n"
    "on (boolean): true, false\n[Constraint]\n"
)
CTWEDGE = (
    "Model m\nParameters:\na: {-3, 0, 4}; b: [2..4] step 2\nos: {linux mac}\non: Boolean\nConstraints:\n"
)
PICT = "a: -3, 0, 4\nb: 2, 4\nos: linux, mac\non: yes, no\n\n# Rules\n"


@pytest.mark.parametrize(
    ("text", "levels"), [("3^2,2", (3, 3, 2)), ("3, 2,2", (3, 2, 2)), ("4^2 3 ^ 1", (4, 4, 3)), ("5", (5,))]
)
def test_level_list(text, levels):
    assert load(text).levels == levels


@pytest.mark.parametrize("text", ["", "3^", "3^0", "0,2", "3,,2", "2^999999999999", "99999", "3^x", "-2"])
def test_bad_level_list(text):
    with pytest.raises(InputError, match=r"level list|number of"):
        load(text)


@pytest.mark.parametrize(
    ("rule", "meaning"),
    [
        ('os = "mac" => a > 0 || !on', lambda a, b, os, on: os != "mac" or a > 0 or not on),
        ("os != mac or a == -3 and on = TRUE", lambda a, b, os, on: os != "mac" or (a == -3 and on)),
        ("NOT a = 0 <=> on", lambda a, b, os, on: (a != 0) == on),
        ("on = (a <= b - 1)", lambda a, b, os, on: on == (a <= b - 1)),
        ("a = b || linux = os", lambda a, b, os, on: a == b or os == "linux"),
        ("a - b - 1 + 2 * b > 1", lambda a, b, os, on: a + b > 2),
        ("a / b = -1 && a % b = -1", lambda a, b, os, on: (a, b) == (-3, 2)),
        ("a != 0 -> -b / a * 2 >= 0", lambda a, b, os, on: a <= 0 or b == 2),
        ("`on` && true", lambda a, b, os, on: on),
    ],
)
def test_acts_and_ctwedge_rules(saved, rule, meaning):
    for text in ACTS + rule, f"{CTWEDGE}# {rule} # // why":
        model = load(saved(text))
        assert valid_rows(model) == rows_where(model, meaning)


@pytest.mark.parametrize(
    ("rule", "meaning"),
    [
        (
            'IF [OS] = "MAC" THEN [a] > 0 ELSE [b] <> 2.0;',
            lambda a, b, os, on: a > 0 if os == "mac" else b != 2,
        ),
        ('if [a] in {-3, 4}\n# why\nthen [on] = "no";', lambda a, b, os, on: a == 0 or on == "no"),
        ('[os] NOT LIKE "L?n*" AND [a] NOT IN {0};', lambda a, b, os, on: os == "mac" and a != 0),
        ("IF ((NOT [a] = 0)) THEN [b] = 2;", lambda a, b, os, on: a == 0 or b == 2),
        ("NOT [a] = 0 AND [b] = 2 OR [a] = [b];", lambda a, b, os, on: (a != 0 and b == 2) or a == b),
        ('([a] < [b]); [os] >= "M"; [os] < [on];', lambda a, b, os, on: a < b and os == "mac"),
    ],
)
def test_pict_rules(saved, rule, meaning):
    model = load(saved(PICT + rule))
    assert valid_rows(model) == rows_where(model, meaning)


def test_acts_relations_and_test_set():
    model = load(EXAMPLES / "printer.acts")
    assert model.groups == (Group((0, 2, 4), 3),)
    assert [seed.levels for seed in model.seeds] == [(0, 0, 1, 0, -1)]
    assert valid_rows(model) == valid_rows(load(EXAMPLES / "printer.ctw"))


def test_acts_odd_names_and_values(saved):
    model = load(
        saved('[Parameter]\nuser/*.read(enum): N/A , "a, b",--fast -- why\nid: 1, 2\nv (enum): 0, 1')
    )
    assert model.names == ("user/*.read", "id", "v")
    assert model.values == (("N/A", "a, b", "--fast"), (1, 2), ("0", "1"))


def test_ctwedge_value_may_share_a_parameters_name(saved):
    model = load(saved("Model m Parameters: a: {b, c} b: {b, c} Constraints: # a = b #"))
    assert valid_rows(model) == [("b", "b"), ("b", "c")]


def test_pict_extras():
    model = load(EXAMPLES / "checkout.pict")
    assert model.values[1] == model.values[0] == ("DE", "FR", "US")
    assert model.values[3] == (1, 10, 500, "~0")
    assert model.weights == {(0, 0): 3, (1, 0): 3}
    assert model.aliases == {(2, 0): ["debit card"]}
    assert model.negatives == {(3, 3)}
    assert model.submodels == (((0, 1, 2), 3),)


def test_pict_text_that_only_looks_special(saved):
    model = load(saved('if a[0]: f(), x (0), C#, <none>, a"b,\nb: 1\n[if a[0\\]] <> "a\\"b";'))
    assert [row[0] for row in valid_rows(model)] == ["f()", "x (0)", "C#", "<none>", ""]


@pytest.mark.parametrize("test", ["[a] < 0", "IsNegative(a)", "IsNegative()", "NOT IsPositive()"])
def test_pict_rules_name_negative_values_without_the_tilde(saved, test):
    model = load(saved(f"a: ~-1|m, 0\nb: 1, 2\nIF {test} THEN [b] = 1;"))
    assert model.aliases == {(0, 0): ["~m"]}
    assert valid_rows(model) == [("~-1", 1), (0, 1), (0, 2)]


def test_casa(saved):
    saved("2\n2\n- 0 - 4\n2\n+ 1 + 2\n", "m.constraints")
    model = load(saved("1\n2\n2 3\n", "m.model"))
    assert (model.strength, valid_rows(model)) == (1, [(0, 0), (1, 0), (1, 1), (1, 2)])


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ("2\n1\n- 0\n", ":1: 2 clauses"),
        ("1\n2\n- 0\n", ":2: 2 values"),
        ("1\n1\n- 5\n", ":3: there is no value 5"),
    ],
)
def test_bad_casa_clauses(saved, clauses, message):
    saved(clauses, "m.constraints")
    with pytest.raises(InputError, match=f"m.constraints{message}"):
        load(saved("2\n2\n2 3\n", "m.model"))


@pytest.mark.parametrize("name", ["spec.json", "printer.acts", "printer.ctw", "checkout.pict"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", " \n\n"])
def test_format_is_found_from_content_however_it_was_saved(saved, name, ending):
    clean = load(EXAMPLES / name)
    model = load(saved("\ufeff" + (EXAMPLES / name).read_text(encoding="utf-8").replace("\n", ending)))
    assert model.values == clean.values
    assert len(model.rules) == len(clean.rules)


def test_format_can_be_forced(saved):
    path = saved("a: 1, 2", "model.json")
    assert load(path, format="pict").values == ((1, 2),)
    with pytest.raises(InputError, match="did you mean 'pict'"):
        load(path, format="pcit")


def test_spec_is_returned_as_it_stands(saved):
    spec = copy.deepcopy(read_spec(saved('{"parameters": {"c": {"log_uniform": [1e-3, 1]}}}')))
    assert spec == {"parameters": {"c": {"log_uniform": [0.001, 1]}}}
    assert str(spec["parameters"]["c"]["log_uniform"][0]) == "1e-3"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"parameters": {"a": [1]},\n}', ":1: .*trailing comma"),
        ('{"parameters": {"a": [True]}}', ":1: .*lower case"),
        ('{"parameters": {"a": [1], "a": [2]}}', ": the key 'a' appears twice"),
        ('{"parameters": {"a": [1]}, "constraint": []}', ": .*did you mean 'constraints'"),
        ('{"a": [1, 2]}', ": a spec looks like"),
        ('{"parameters": {"v": [3.1, 3.10]}}', ": .*quote them"),
        ('{"parameters": {"a": [1]}, "constraints": ["b > 1"]}', ": constraint 1: there is no parameter"),
        ('{"parameters": {"a": ' + "[" * 300 + "]" * 300 + "}}", ": .*nested deeper"),
        ('{"parameters": ' + "[" * 100_000, ": .*nested deeper"),
        (ACTS + 'os = "macc"', ":7: os has no value 'macc'; did you mean 'mac'"),
        (ACTS + 'oss = "mac"', ":7: there is no parameter 'oss'; did you mean 'os'"),
        (ACTS + "oss = mac", ":7: there is no parameter 'oss'"),
        (ACTS + "a != one", ":7: a has no value 'one'"),
        (ACTS + "os > 1", ":7: os is not a number"),
        (ACTS + "a", ":7: a is not Boolean"),
        (ACTS + "\n(on", ":8: expected .*'\\)'.*the text ends"),
        (ACTS + "on => on => on", ":7: .*add parentheses"),
        (ACTS + "!" * 5000 + "on", ":7: .*nested deeper"),
        (ACTS + "a * " * 5000 + "a > 0", ":7: .*nested deeper"),
        (ACTS + "[Relatoin]", ":7: .*did you mean 'Relation'"),
        (ACTS + "[Relation]\nR1: (a, b, 3)", ":8: strength must be at most 2"),
        (ACTS + "[Test Set]\nos, a\nmac", ":9: expected 2 values"),
        (ACTS + "[Test Set]\nos, a\nmac, 9", ":9: a has no value '9'"),
        ("[Parameter]\na (enun): x", ":2: .*did you mean 'enum'"),
        ("[Parameter]\na (int): 1, x", ":2: 'x' is not a number"),
        ("[Parameter]\na: x\na: y", ":3: .*declared twice"),
        ("[Parameter]\na (enum): x, y; z", ":2: .*separate the values"),
        ("[System]\nName: x", ": the file declares no parameters"),
        (CTWEDGE + "# on or = true #", ":7: expected .* but found '= true #'"),
        (CTWEDGE + "# (on)) #", ":7: expected .*'#'"),
        ("Model m\nParameters:\na: [0 .. 99999999999999]", ":3: .*limit of 10,000 values"),
        (PICT + '[a] > 0;\n\n[oss] = "mac";', ":9: there is no parameter 'oss'; did you mean 'os'"),
        (PICT + '[os] IN {"mac", "linx"};', ":7: os has no value 'linx'; did you mean 'linux'"),
        (PICT + '[os] LIKE "win*";', ":7: no value of os is like"),
        (PICT + "[os] > 3;", ":7: os has the value 'linux', which is not a number"),
        (PICT + "IF [a] > 0 THEN [b] = 2\n", ":7: expected .*';'"),
        (PICT + "IF a > 0 THEN b = 2;", ":7: expected .*square brackets"),
        (PICT + "[os] = mac;", ':7: expected .*"quoted" value'),
        (PICT + "{ a, c } @ 2", ":7: there is no parameter 'c'"),
        (PICT + "c: <oss>", ":7: .*did you mean 'os'"),
        (PICT + "c: x, y|x", ":7: c lists 'x' twice"),
        (PICT + "c: ~x", ":7: c needs a value that is not negative"),
        (PICT + "$result: x, y", ":7: result parameters"),
        ("os,browser\nlinux,edge\n", ":1: no line has a colon"),
        ("2\n3\n2 2\n", ":2: 3 level counts are announced, but 2 follow"),
        (" \n", ": the file is empty"),
    ],
    ids=lambda text: text[-25:],
)
def test_fault_is_one_line_with_file_and_place(saved, text, message):
    with pytest.raises(InputError, match=f"model.txt{message}") as caught:
        load(saved(text))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "limit", ["MAX_PARAMETERS", "MAX_LEVELS", "MAX_CELLS", "MAX_MODEL_BYTES", "MAX_RULE_CELLS"]
)
@pytest.mark.parametrize("name", ["spec.json", "printer.acts", "printer.ctw", "checkout.pict"])
def test_every_reader_keeps_every_limit(monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match=f"{name}.*(limit|at most)"):
        load(EXAMPLES / name)
