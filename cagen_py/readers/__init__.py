"""Model files. Each format has one reader, imported on first use, and all yield a Model."""

from __future__ import annotations

import os
import re
from importlib import import_module
from pathlib import Path

from .. import limits
from ..errors import InputError, suggestion
from ..files import read_text
from ..model import Model
from .json_spec import read_spec
from .level_list import is_level_list, read_level_list

__all__ = ["FORMATS", "load", "read_spec"]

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
_SIGNATURES = {
    "json": r"\A\s*(\{|\[\s*[\d\"{\[\]])",
    "acts": r"(?im)^[ \t]*\[[ \t]*(System|Parameters?)[ \t]*\][ \t]*(--.*)?$",
    "ctwedge": r"(?im)^[ \t]*(Model[ \t]+[^\s:]+[ \t]*(Parameters[ \t]*:|//|$)|Parameters[ \t]*:[ \t]*$)",
    "casa": r"\A\s*+\d[\d \t]*+(\n|\Z)",
}


def load(source: str | os.PathLike[str], format: str | None = None, *, encoding: str | None = None) -> Model:
    """Read a model from a file, or from a level list such as `3^4,2^10`.

    `format` is json, acts, ctwedge, casa or pict. By default the extension tells it, or else the content.
    """
    if format is not None and format not in FORMATS:
        raise InputError(f"there is no model format {format!r}{suggestion(str(format), FORMATS)}")
    if isinstance(source, str) and format is None and is_level_list(source) and not os.path.isfile(source):
        return read_level_list(source)
    text = re.sub(r"\r\n?", "\n", read_text(source, limits.MAX_MODEL_BYTES, encoding=encoding))
    if not text.strip():
        raise InputError(f"{source}: the file is empty")
    if format is None:
        by_content = (name for name, signature in _SIGNATURES.items() if re.search(signature, text))
        format = _EXTENSIONS.get(Path(source).suffix.lower()) or next(by_content, "pict")
    model: Model = import_module(f".{_READERS[format]}", __name__).read(text, os.fspath(source))
    return model
