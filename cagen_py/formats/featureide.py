"""FeatureIDE's XML: a tree of features under `<struct>`, and formulas under `<constraints>`.

Each feature is a parameter with the values `false` and `true`, and abstract ones are hidden. It reads `and`, `or`
and `alt` groups, and rules of `not`, `conj`, `disj`, `imp` and `eq`. Any other element in a rule is refused, and
so is a `DOCTYPE`. Other attributes of features are ignored.
"""

from xml.etree.ElementTree import Element

from ..model.spec import ModelSpec
from ..support import limits
from .feature_model import FeatureModel, Formula, Operation
from .model_file import ModelFile
from .xml_tree import XmlTree, is_set, text_of

_FEATURES = ("and", "or", "alt", "feature")
_SIGNS = {"not": "!", "conj": "&", "disj": "|", "imp": "=>", "eq": "<=>"}
_OPERAND_COUNTS = {"not": 1, "imp": 2, "eq": 2}
_FORMULAS = ("var", *_SIGNS)
_REMARKS = ("description", "graphics", "property", "attribute", "tags")
_SETTINGS = ("properties", "calculations", "comments", "featureOrder")


def read(file: ModelFile) -> ModelSpec:
    xml = XmlTree(file.text, file.path, ("featureModel", "extendedFeatureModel"))
    xml.children(xml.root, ("struct", "constraints"), _SETTINGS)
    features = FeatureModel(file.path)
    pending = [
        root for part in xml.root.findall("struct") for root in xml.children(part, _FEATURES, _REMARKS)
    ]
    if len(pending) > 1:
        xml.refuse(pending[1], "a feature model has one root")
    while pending:
        element = pending.pop()
        name, line = xml.attribute(element, "name"), xml.lines[element]
        children = xml.children(element, _FEATURES, _REMARKS)
        features.add_feature(name, is_set(element, "abstract"), line)
        names = [xml.attribute(child, "name") for child in children]
        if element.tag in ("or", "alt"):
            features.add_group(name, names, 1, 1 if element.tag == "alt" else len(names), line)
        else:
            for child, member in zip(children, names, strict=True):
                features.add_group(name, [member], int(is_set(child, "mandatory")), 1, xml.lines[child])
        pending += reversed(children)
    for part in xml.root.findall("constraints"):
        for rule in xml.children(part, ("rule",)):
            if len(formulas := xml.children(rule, _FORMULAS, _REMARKS)) != 1:
                xml.refuse(rule, f"<rule> holds one formula, not {len(formulas)}")
            features.add_formula(_formula(xml, formulas[0], 0), xml.lines[rule])
    return features.model()


def _formula(xml: XmlTree, element: Element, depth: int) -> Formula:
    if element.tag == "var":
        return text_of(element)
    if depth > limits.MAX_NESTING:
        xml.refuse(element, f"the rule is nested deeper than the limit of {limits.MAX_NESTING}")
    operands, pending = [], xml.children(element, _FORMULAS)[::-1]
    while pending:
        child = pending.pop()
        if (
            child.tag == element.tag and child.tag not in _OPERAND_COUNTS
        ):  # A long `or` is saved as nested pairs.
            pending += xml.children(child, _FORMULAS)[::-1]
        else:
            operands.append(_formula(xml, child, depth + 1))
    if len(operands) != _OPERAND_COUNTS.get(element.tag, len(operands) or 1):
        xml.refuse(element, f"<{element.tag}> cannot have {len(operands)} operands")
    return Operation(_SIGNS[element.tag], operands)
