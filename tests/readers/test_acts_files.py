import pytest

from cagen_py import InputError, generate, load, read_array, verify
from cagen_py.model.spec import Group

from .support import rows_where, valid_rows


def parameter(name, kind, values, invalid=""):
    listed = "".join(f"<value>{value}</value>" for value in values.split())
    bad = "".join(f"<invalidValue>{value}</invalidValue>" for value in invalid.split())
    return (
        f'<Parameter name="{name}" type="{kind}"><values>{listed}</values>'
        f"<basechoices><basechoice/></basechoices><invalidValues>{bad}</invalidValues></Parameter>"
    )


def cells(text):
    return "".join(f"<Value>{cell}</Value>" for cell in text.split(","))


XML = f"""<?xml version="1.0" encoding="UTF-8"?>
<System name="shop"><Parameters>
{parameter("size", 0, "1 2", "-1")}
{parameter("os", 1, "linux 10", "dos")}
{parameter("jit", 2, "true false")}
</Parameters><OutputParameters><Parameter name="result"/></OutputParameters>
<Relations><Relation Strength="1" Default="true"/>
<Relation Strength="2" Default="false"><Parameter name="os"/><Parameter name="jit"/></Relation></Relations>
<Constraints><Constraint text="os = &quot;10&quot; &amp;&amp; jit =&gt; size &gt; 1"/></Constraints>
<Testset doi="-1"><Testcase>{cells("1,10,2,true,ok")}</Testcase>
<Testcase>{cells("2,linux,*,false,")}</Testcase></Testset>
<Header>{cells(",OS,SIZE,JIT,RESULT")}</Header>
</System>"""


@pytest.fixture
def save(tmp_path):
    def save(text, name="model.txt"):
        (path := tmp_path / name).write_text(text)
        return path

    return save


@pytest.mark.parametrize("name", ["model.xml", "model.txt", "model.acts"])
def test_xml_is_read_with_relations_invalid_values_and_tests(save, name):
    model = load(save(XML, name))
    assert model.values == ((1, 2, -1), ("linux", "10", "dos"), (True, False))
    assert (model.strength, model.groups, model.negatives) == (1, (Group((1, 2), 2),), {(0, 2), (1, 2)})
    assert [seed.levels for seed in model.seeds] == [(1, 1, 0), (-1, 0, 1)]
    assert valid_rows(model) == rows_where(
        model, lambda size, os, jit: (size, os) != (-1, "dos") and (size > 1 or not (os == "10" and jit))
    )
    assert verify(model, generate(model))


def test_a_saved_test_that_breaks_a_rule_is_no_seed(save):
    with pytest.warns(UserWarning, match=":10: 1 of the 2 saved tests break a rule"):
        model = load(save(XML.replace("size &gt; 1", "size &lt; 2")))
    assert [seed.levels for seed in model.seeds] == [(-1, 0, 1)]


def test_the_tests_in_xml_are_also_an_array(save):
    path = save(XML)
    assert read_array(path, load(path)).tolist() == [[1, 1, 0], [-1, 0, 1]]


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('type="2"', 'type="9"', ":5: jit has the unknown type '9'"),
        ("<value>2<", "<value>two<", ":3: 'two' is not a number"),
        ('Strength="2"', 'Strength="3"', ":8: strength must be at most 2"),
        ("; jit =", "; jet =", ":9: there is no parameter 'jet'"),
        ("<Value>linux", "<Value>bsd", ":11: os has no value 'bsd'"),
        ("<Value>JIT", "<Value>OTHER", ":10: the test set's header has no single column for jit"),
        ("<Value>true</Value><Value>ok</Value>", "", ":10: expected the test's number and 4 values"),
        ("Constraints>", "Rules>", ":9: <Rules> is not supported"),
        ("<System ", '<!DOCTYPE System [<!ENTITY a "b">]><System ', ":2: a DOCTYPE is not read"),
        ("System", "project", "only ACTS's <System> and FeatureIDE's"),
    ],
)
def test_faulty_xml_is_refused_with_its_line(save, old, new, message):
    with pytest.raises(InputError, match=message):
        load(save(XML.replace(old, new)))


TEXT = "[Parameter]\na (enum): b, c\nb (int): 0, 1\n[Test Set]\n"


@pytest.mark.parametrize("tests", ["b,1\nc,*", "a,b\nb,1\nc,*", "b,a\n1,b\n*,c"])
def test_a_test_set_needs_no_header(save, tests):
    assert [seed.levels for seed in load(save(TEXT + tests)).seeds] == [(0, 1), (1, -1)]


def test_a_misspelt_header_is_not_taken_for_a_row(save):
    with pytest.raises(InputError, match="there is no parameter 'bb'"):
        load(save(TEXT + "a,bb\nb,1"))


def test_the_csv_export_is_read_below_its_comments(save):
    export = (
        "# ACTS Test Suite Generation: Mon Jan 01 10:00:00 EST 2024\n#  '*' represents don't care value \n"
        "# Degree of interaction coverage: 2\n# Number of parameters: 2\n"
        "# Maximum number of values per parameter: 2\n# Number of configurations: 2\na,b\nb,1\nc,*\n"
    )
    assert read_array(save(export, "out.csv"), load(save(TEXT))).tolist() == [[0, 1], [1, -1]]
