"""Model files. Each format has one reader, imported on first use, and all yield a ModelSpec."""

from __future__ import annotations

import os
import re
from importlib import import_module
from pathlib import Path

from ..model.spec import ModelSpec
from ..support import limits
from ..support.errors import InputError, suggestion
from ..support.files import read_text
from .json_spec import read_spec
from .level_list import is_level_list, read_level_list

__all__ = ["FORMATS", "read_model", "read_spec"]

_READERS = {"json": "json_spec", "acts": "acts", "ctwedge": "ctwedge", "casa": "casa", "pict": "pict"}
FORMATS = tuple(_READERS)
_EXTENSIONS = {
    ".json": "json",
    ".acts": "acts",
    ".ctw": "ctwedge",
    ".citw": "ctwedge",
    ".citmodel": "casa",
    ".pict": "pict",
}
_OTHER_FORMATS = (".yml", ".yaml", ".toml", ".ini", ".xml", ".csv", ".tsv", ".uvl", ".cnf", ".dimacs")
_MATCHES = ("pict", "exact")
_SIGNATURES = {
    "json": r"\A\s*(\{|\[\s*[\d\"{\[\]])",
    "acts": r"(?im)^[ \t]*\[[ \t]*(System|Parameters?)[ \t]*\][ \t]*(--.*)?$",
    "ctwedge": r"(?im)^[ \t]*(Model[ \t]+[^\s:]+[ \t]*(Parameters[ \t]*:|//|$)|Parameters[ \t]*:[ \t]*$)",
    "casa": r"\A\s*+\d[\d \t]*+(\n|\Z)",
}


def read_model(
    source: str | os.PathLike[str], format: str | None, *, encoding: str | None, match: str | None
) -> ModelSpec:
    """Read a file or a level list. The options are those of `load`."""
    if match is not None and match not in _MATCHES:
        raise InputError(f"match cannot be {match!r}{suggestion(str(match), _MATCHES)}")
    if format is not None and format not in FORMATS:
        raise InputError(f"there is no model format {format!r}{suggestion(str(format), FORMATS)}")
    if isinstance(source, str) and format is None and is_level_list(source) and not os.path.isfile(source):
        return read_level_list(source)
    text = re.sub(r"\r\n?", "\n", read_text(source, limits.MAX_MODEL_BYTES, encoding=encoding))
    if not text.strip():
        raise InputError(f"{source}: the file is empty")
    path, files = os.fspath(source), [Path(source)]
    chosen = format or _format_of(text, path)
    reader = import_module(f".{_READERS[chosen]}", __name__)
    if chosen == "casa":
        clauses = reader.companion(Path(path))
        files += [clauses] if clauses else []
        model: ModelSpec = reader.read(text, path, clauses, encoding)
    elif chosen == "pict":
        model = reader.read(text, path, match, surely_pict=format is not None)
    else:
        model = reader.read(text, path)
    model.files = tuple(file.absolute() for file in files)
    return model


def _format_of(text: str, path: str) -> str:
    extension = Path(path).suffix.lower()
    by_content = (name for name, signature in _SIGNATURES.items() if re.search(signature, text))
    if format := _EXTENSIONS.get(extension) or next(by_content, None):
        return format
    if re.match(r"\s*<(\?xml|\w+[^:\n]*>)", text):
        extension = ".xml"
    if extension in _OTHER_FORMATS:
        raise InputError(
            f"{path}: {extension[1:].upper()} is not a model format; write a JSON spec, "
            f"or name the file's format with --model-format {'|'.join(FORMATS)}"
        )
    return "pict"
