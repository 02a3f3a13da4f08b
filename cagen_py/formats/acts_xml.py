"""The XML that ACTS saves: parameters, relations, constraints, and the test set that it last built.

It is read under any file name. Relations become groups, and the default relation, or else the test set's `doi`,
gives the strength. Invalid values become negative values. Base choices and output parameters are ignored.

The test set becomes seed rows, less those that break a rule, with a warning. To start afresh, save the model
without tests. `cagen-py verify model.xml model.xml` checks the test set against its own model.
"""

import re
import warnings
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ..model.expression import AllOf, columns_read
from ..model.operators import evaluate
from ..model.spec import Cell, Group, ModelSpec, Seed, checked_count
from ..model.values import FREE
from . import acts
from .declarations import Declarations
from .model_file import ModelFile
from .xml_tree import XmlTree, is_set, text_of

_TYPES = {"0": "int", "1": "enum", "2": "bool", "3": "int"}  # The last is a range, saved with all its values.
_PARTS = ("Parameters", "OutputParameters", "Relations", "Constraints", "Testset", "Header", "Stat-Data")


def read(file: ModelFile) -> ModelSpec:
    xml = XmlTree(file.text, file.path, ("System",))
    xml.children(xml.root, _PARTS)
    declared = Declarations(file.path)
    negatives = [cell for element in _items(xml, "Parameter") for cell in _declare(xml, element, declared)]
    count, strength, groups = len(declared.parameters), None, []
    for tests in xml.root.findall("Testset"):
        if re.fullmatch("[1-9]", built_for := tests.get("doi", "")):  # It is -1 for mixed strength.
            strength = min(int(built_for), count)
    for element in _items(xml, "Relation"):
        place, given = xml.place(element), xml.attribute(element, "Strength")
        names = [xml.attribute(member, "name") for member in xml.children(element, ("Parameter",))]
        columns, default = declared.columns(names, place), is_set(element, "Default")
        wanted = int(given) if re.fullmatch("[0-9]{1,9}", given) else given
        checked = checked_count(f"{place}: strength", wanted, count if default else len(columns))
        if default:
            strength = checked
        else:
            groups.append(Group(columns, checked))
    texts = [(xml.lines[element], xml.attribute(element, "text")) for element in _items(xml, "Constraint")]
    names, rows = saved_tests(xml)
    columns = declared.columns(names, file.path)
    model = declared.model(
        strength=strength, rules=list(acts.rules(texts, declared)), groups=groups, negatives=negatives
    )
    model.seeds = _sound([acts.seed(cells, columns, declared, place) for place, cells in rows], model)
    return model


def _sound(tests: list[Seed], model: ModelSpec) -> tuple[Seed, ...]:
    """The tests are ACTS's last result, which may be older than a rule, or built with the rules ignored."""
    reads = [(rule.expression, set(columns_read(rule.expression))) for rule in model.rules]

    def meets_rules(test: Seed) -> bool:
        settled = (rule for rule, columns in reads if all(test.levels[column] != FREE for column in columns))
        try:
            return bool(evaluate(AllOf(tuple(settled)), lambda leaf: leaf.table[test.levels[leaf.column]]))
        except ArithmeticError:
            return False

    kept = tuple(filter(meets_rules, tests))
    if len(kept) < len(tests):
        first = next(test for test in tests if not meets_rules(test))
        count = f"{len(tests) - len(kept):,} of the {len(tests):,} saved tests"
        warnings.warn(f"{first.place}: {count} break a rule, and are not kept as seed rows", stacklevel=2)
    return kept


def saved_tests(xml: XmlTree) -> tuple[list[str], list[tuple[str, list[str]]]]:
    """Return the parameters' names, and the place and cells of each test, less its number and its outputs."""
    names = [xml.attribute(element, "name") for element in _items(xml, "Parameter")]
    outputs = [element.get("name", "") for element in xml.root.findall("OutputParameters/*")]
    tests = [test for part in xml.root.findall("Testset") for test in xml.children(part, ("Testcase",))]
    if not tests:
        return names, []
    # ACTS writes the header in capitals, after an empty cell for the test's number.
    header = [text_of(cell).casefold() for cell in xml.root.findall("Header/Value")]
    expected = [name.casefold() for name in ("", *names, *outputs)]
    header = header or expected
    positions = list(range(1, len(names) + 1))
    if header[: len(names) + 1] != expected[: len(names) + 1]:
        if lacking := [name for name in names if header.count(name.casefold()) != 1]:
            xml.refuse(tests[0], f"the test set's header has no single column for {lacking[0]}")
        positions = [header.index(name.casefold()) for name in names]
    rows = []
    for test in tests:
        cells = list(map(text_of, xml.children(test, ("Value",))))
        if not max(positions, default=0) < len(cells) <= len(header):
            xml.refuse(
                test, f"expected the test's number and {len(header) - 1} values, not {len(cells)} cells"
            )
        rows.append((xml.place(test), [cells[position] for position in positions]))
    return names, rows


def _items(xml: XmlTree, tag: str) -> Iterator[Element]:
    for part in xml.root.findall(f"{tag}s"):
        yield from xml.children(part, (tag,))


def _declare(xml: XmlTree, element: Element, declared: Declarations) -> list[Cell]:
    """Add a parameter, and return its invalid values. Base choices matter only to another way of testing."""
    name, kind = xml.attribute(element, "name"), xml.attribute(element, "type")
    if kind not in _TYPES:
        xml.refuse(element, f"{name} has the unknown type {kind!r:.60}")
    xml.children(element, ("values", "invalidValues"), ("basechoices",))
    invalid = list(filter(None, map(text_of, element.findall("invalidValues/*"))))
    valid = [text for text in map(text_of, element.findall("values/*")) if text not in invalid]
    if not valid:
        xml.refuse(element, f"{name} has no valid values")
    values = acts.values_of(name, _TYPES[kind], valid, xml.place(element))
    # An invalid value need not be of the parameter's type.
    alike = acts.values_of(name, None, invalid, xml.place(element)) if _TYPES[kind] == "int" else invalid
    parameter = declared.add(name, [*values, *alike], xml.lines[element])
    return [(parameter.column, level) for level in range(len(valid), len(parameter.values))]
