"""The table of model formats. A reader is imported on first use, so that `--help` can list them at no cost."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ..support.errors import InputError, option, suggestion
from .model_file import ModelFile
lazy from ..model.spec import ModelSpec
lazy from .level_list import read_level_list


class Format(NamedTuple):
    title: str  # In lower case, it is the format's name.
    reader: str  # The module with its `read(file: ModelFile) -> ModelSpec`.
    extensions: tuple[str, ...]
    signature: str | None = None  # A pattern that tells its content. The first that is found decides.


_XML_ROOT = r"(?s)\A\s*+((?><\?.*?\?>|<!--.*?-->)\s*+)*+<(!DOCTYPE\s++)?{}[\s/>]"
ACTS_XML = _XML_ROOT.format("System")
_ACTS_SECTION = r"(?im)^[ \t]*\[[ \t]*(System|Parameters?)[ \t]*\][ \t]*(--.*)?$"
_CTWEDGE_HEADING = r"(?im)^[ \t]*(Model[ \t]+[^\s:]+[ \t]*(Parameters[ \t]*:|//|$)|Parameters[ \t]*:[ \t]*$)"

FORMATS = {
    format.title.lower(): format
    for format in (
        Format("JSON", "json_spec", (".json",), r"\A\s*(\{|\[\s*[\d\"{\[\]])"),
        Format("ACTS-XML", "acts_xml", (), ACTS_XML),
        Format("FeatureIDE", "featureide", (), _XML_ROOT.format("(extendedF|f)eatureModel")),
        Format("ACTS", "acts", (".acts",), _ACTS_SECTION),
        Format("CTWedge", "ctwedge", (".ctw", ".citw"), _CTWEDGE_HEADING),
        Format("DIMACS", "dimacs", (".cnf", ".dimacs"), r"(?m)^[ \t]*p[ \t]+w?cnf[ \t]+\d"),
        Format("UVL", "uvl", (".uvl",), r"(?m)^features[ \t]*(//.*)?\n\s*[\t ]\S"),
        Format("CASA", "casa", (".citmodel",), r"\A\s*+\d[\d \t]*+(\n|\Z)"),
        Format("PICT", "pict", (".pict",)),
    )
}
MATCHES = ("pict", "exact")
# Almost any text is valid PICT, so a file that no format claims is read as that, unless it is one of these.
_FOREIGN = (".yml", ".yaml", ".toml", ".ini", ".csv", ".tsv")
_LEVEL_LIST = r"[\d\s,^*-]*|\d+\^[^./]*"  # Even a faulty one is not meant as a path.


def read_model(
    source: str | os.PathLike[str], format: str | None, *, encoding: str | None, match: str | None
) -> ModelSpec:
    """Read a file or a level list. The options are those of `load`."""
    if match is not None and match not in MATCHES:
        raise InputError(f"match cannot be {match!r}{suggestion(str(match), MATCHES)}")
    if format is not None and str(format) not in FORMATS:
        raise InputError(f"there is no model format {format!r}{suggestion(str(format), FORMATS)}")
    if (
        isinstance(source, str)
        and not format
        and re.fullmatch(_LEVEL_LIST, source)
        and not os.path.isfile(source)
    ):
        return read_level_list(source)
    file = ModelFile(os.fspath(source), encoding=encoding, match=match, format_is_named=format is not None)
    if not file.text.strip():
        raise InputError(f"{source}: the file is empty")
    chosen = FORMATS[format] if format else _format_of(file)
    model: ModelSpec = import_module(f".{chosen.reader}", __name__).read(file)
    model.files = tuple(file.files)
    return model


def _format_of(file: ModelFile) -> Format:
    extension = Path(file.path).suffix.lower()
    is_xml = re.match(r"\s*<(\?xml|\w+[^:\n]*>)", file.text)  # ACTS saves it under any name.
    by_extension = (one for one in FORMATS.values() if extension in one.extensions and not is_xml)
    by_content = (one for one in FORMATS.values() if one.signature and re.search(one.signature, file.text))
    if format := next(by_extension, None) or next(by_content, None):
        return format
    if is_xml or extension == ".xml":
        raise InputError(
            f"{file.path}: of XML, only ACTS's <System> and FeatureIDE's <featureModel> are read"
        )
    if extension in _FOREIGN:
        raise InputError(
            f"{file.path}: {extension[1:].upper()} is not a model format; write a JSON spec, "
            f"or name the file's format with {option('format', '|'.join(FORMATS))}"
        )
    return FORMATS["pict"]
