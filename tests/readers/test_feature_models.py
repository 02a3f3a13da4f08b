import random
from itertools import product

import pytest

from cagen_py import InputError, load
from cagen_py.formats import feature_model

from .support import rows_where, valid_rows

UVL = """namespace Phones // A remark
include
\tBoolean.group-cardinality

features
\tPhone {abstract}
\t\tmandatory
\t\t\tScreen {abstract true, price 3, note 'a // b'}
\t\t\t\talternative
\t\t\t\t\tBasic {abstract false}
\t\t\t\t\t"High res"
\t\toptional
\t\t\tGPS
\t\t\t/* Two
\t\t\t   lines */
\t\t\tMedia
\t\t\t\tor
\t\t\t\t\tCamera {constraint Camera => "High res"}
\t\t\t\t\tBoolean order
constraints
\t!(GPS &
  Basic)
"""
XML = """<?xml version="1.0" encoding="UTF-8"?>
<!-- A remark -->
<featureModel><properties/><struct>
  <and abstract="true" name="Phone"><description>Any</description>
    <alt abstract="true" mandatory="true" name="Screen">
      <feature mandatory="true" name="Basic"/><feature name="High res"/></alt>
    <feature name="GPS"/>
    <or name="Media"><feature name="Camera"/><feature name="order"/></or>
  </and></struct>
  <constraints>
    <rule><imp><var>Camera</var><var>High res</var></imp></rule>
    <rule><description>Why</description><not><conj><var>GPS</var><var>Basic</var></conj></not></rule>
  </constraints>
</featureModel>"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="model.txt"):
        (path := tmp_path / name).write_bytes(text.encode())
        return load(path)

    return read


@pytest.mark.parametrize(
    "text", [UVL, UVL.replace("\t", "  ").replace("\n", "\r\n").rstrip(), XML, "\n" + XML]
)
def test_a_feature_tree_means_its_products_without_the_abstract_features(read, text):
    model = read(text)
    assert model.names == ("Basic", "High res", "GPS", "Media", "Camera", "order")
    assert list(model.hidden) == ["Phone", "Screen"]
    assert set(valid_rows(model)) == set(
        rows_where(
            model,
            lambda basic, high, gps, media, camera, order: (
                basic != high and media == (camera or order) and high >= camera and not (gps and basic)
            ),
        )
    )


@pytest.mark.parametrize(
    "kind, counts",
    [
        ("[2..3]", {2, 3}),
        ("[2]", {2}),
        ("[0..1]", {0, 1}),
        ("[3..*]", {3, 4}),
        ("[4]", {4}),
        ("alternative", {1}),
    ],
)
@pytest.mark.parametrize("pairs", [0, 100])
def test_a_group_counts_its_members_only_where_its_parent_is_chosen(read, monkeypatch, kind, counts, pairs):
    monkeypatch.setattr(feature_model, "_MOST_EXCLUDED_PAIRS", pairs)
    model = read(f"features\n R\n  optional\n   P\n    {kind}\n     a\n     b\n     c\n     d")
    wanted = rows_where(model, lambda root, parent, *rest: root and sum(rest) in (counts if parent else {0}))
    assert valid_rows(model) == wanted


def random_formula(chance, depth):
    """Return it in UVL, in XML and in Python."""
    if not depth or chance.random() < 0.2:
        name = chance.choice("abcd")
        return name, f"<var>{name}</var>", name
    left, right = random_formula(chance, depth - 1), random_formula(chance, depth - 1)
    sign, tag, python = chance.choice(
        [
            ("!", "not", ""),
            ("&", "conj", "and"),
            ("|", "disj", "or"),
            ("=>", "imp", "<="),
            ("<=>", "eq", "=="),
        ]
    )
    if sign == "!":
        return f"!{left[0]}", f"<not>{left[1]}</not>", f"(not {left[2]})"
    return (
        f"({left[0]} {sign} {right[0]})",
        f"<{tag}>{left[1]}{right[1]}</{tag}>",
        f"({left[2]} {python} {right[2]})",
    )


@pytest.mark.parametrize("most_clauses", [0, 64])
def test_random_formulas_keep_their_truth_as_clauses_and_as_trees(read, monkeypatch, most_clauses):
    from cagen_py import predicate

    monkeypatch.setattr(feature_model, "_MOST_CLAUSES_PER_FORMULA", most_clauses)
    chance = random.Random(0)
    for _ in range(40):
        uvl, xml, python = random_formula(chance, 4)
        holds = predicate(python, "abcd")
        wanted = [
            row for row in product([False, True], repeat=4) if holds(dict(zip("abcd", row, strict=True)))
        ]
        leaves = "".join(f'<feature name="{name}"/>' for name in "abcd")
        for text in (
            f"features\n R {{abstract}}\n  optional\n   a\n   b\n   c\n   d\nconstraints\n {uvl}",
            f'<featureModel><struct><and name="R" abstract="true">{leaves}</and></struct>'
            f"<constraints><rule>{xml}</rule></constraints></featureModel>",
        ):
            assert valid_rows(read(text)) == wanted


@pytest.mark.parametrize(
    "text, message",
    [
        ("imports\n other as o\nfeatures\n R", ":1: imports are not supported"),
        ("include\n Arithmetic.*\nfeatures\n R", ":2: the Arithmetic and Type levels"),
        ("features\n R\n  optional\n   Integer size", ":4: Integer, Real and String features"),
        ("features\n R\n  optional\n   a cardinality [1..3]", ":4: feature cardinalities"),
        ("features\n R {p 1}\nconstraints\n R => R.p > 0", ":4: arithmetic and comparisons"),
        ("features\n R {p 1}\nconstraints\n sum(p) < 3", ":4: arithmetic and comparisons"),
        ("features\n R\n  optional\n   a\n   a", ":5: feature 'a' is declared twice"),
        ("features\n R\n    optional\n      a\n   or\n      b", ":5: the line is indented unlike"),
        ("features\n\tR\n\t\toptional\n            a", ":3: .* mixes tabs and spaces"),
        ("features\n R\n  a", ":3: expected a kind of group"),
        ("features\n R\n  [2..3]\n   a", r":3: \[2..3\] of 1 features"),
        ("features\n Root\nconstraints\n Rot", ":4: there is no feature 'Rot'; did you mean 'Root'"),
        ("features\n R\nconstraints\n R => R => R", "add parentheses"),
        ("features\n R\nconstraints\n " + "!" * 2000 + "R", "nested deeper"),
        ("features\n R\nconstraints\n R)", ":4: expected"),
        ("features\n R\nconstraints\n (R", "expected"),
        ("features\n R {abstract}", "every parameter is hidden"),
        (XML.replace("<var>GPS", "<var>GSP"), ":12: there is no feature 'GSP'"),
        (XML.replace("conj>", "choose>"), ":12: <choose> is not supported within <not>"),
        (XML.replace("<var>Camera</var>", ""), ":11: <imp> cannot have 1 operands"),
        (XML.replace(' name="GPS"', ""), ":7: <feature> has no name"),
        (XML[:-5], "this is not valid XML"),
        ('<!DOCTYPE featureModel [<!ENTITY a "b">]><featureModel/>', ":1: a DOCTYPE is not read"),
        ("<featureModel/>", "declares no features"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_not_read_is_refused_by_name(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_long_or_that_is_saved_as_nested_pairs_is_one_clause(read):
    formula = "<disj><var>R</var>" * 3000 + "<var>R</var>" + "</disj>" * 3000
    struct = '<struct><feature name="R"/></struct>'
    model = read(f"<featureModel>{struct}<constraints><rule>{formula}</rule></constraints></featureModel>")
    assert valid_rows(model) == [(True,)]
