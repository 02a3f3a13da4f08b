"""Writes the API reference beside this file, from signatures and docstrings: `make docs`.

A docstring is taken as Markdown, except that a paragraph of `name: meaning` entries becomes a list.
"""

import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import cagen_py
import hpo
from cagen_py.formats import FORMATS
from hpo.api.loading import Classifier
from hpo.api.options import Options
from hpo.learners import LEARNERS, builtin
from hpo.runs.store import Run
from hpo.runs.summary import DataSummary, Summary

FOLDER = Path(__file__).parent
_WIDTH = 100
# The methods and properties that are meant for users. The others serve the package itself.
_MEMBERS = {
    "Classifier": ("predict", "predict_proba"),
    "Comparison": ("ok", "to_dict"),
    "CoveringArray": ("optimal", "to_frame", "write"),
    "CoveringArraySearchCV": ("fit", "effects"),
    "Diagnosis": ("causes", "ok", "settled", "to_dict"),
    "Model": ("adding", "allows", "impossible_values"),
    "Report": ("ok", "coverage", "to_dict"),
}
_RECORDS = (
    "Comparison",
    "DataSummary",
    "Diagnosis",
    "Report",
    "Run",
    "Summary",
    "Update",
)  # Shown by their fields.
_BUILT_BY_USERS = ("CoveringArraySampler", "CoveringArraySearchCV", "Model")


def markdown(docstring: str | None) -> str:
    text = inspect.cleandoc(docstring or "")
    text = re.sub(r"(?m)^\w+\n-{3,}\n", "", text)  # scikit-learn's style of headings, and then of entries.
    text = re.sub(r"(?m)^([\w, ]+) : .*\n +", r"\1: ", text)
    entry = re.compile(r"(?m)^([a-z_]+(?:, [a-z_]+)*): ")
    paragraphs = (entry.sub(r"- `\1`: ", one) if entry.match(one) else one for one in text.split("\n\n"))
    return "\n\n".join(paragraphs).replace("\n    ", "\n  ")


def _code(text: str) -> str:
    return f"```text\n{text}\n```"  # Not `py`, which ruff would reformat.


def _call(name: str, function: Any) -> str:
    """Annotations are left out, since they are mostly aliases that mean nothing without the source."""
    signature = inspect.signature(function)
    given = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    call = f"{name}{signature.replace(parameters=given, return_annotation=signature.empty)}"
    return _code(textwrap.fill(call, _WIDTH, subsequent_indent="    "))


def _own_text(thing: Any) -> str:
    """Leave out the shared options, which have a section of their own."""
    text = thing.__doc__ or ""
    if text.startswith(f"{thing.__name__}("):  # What a dataclass makes up for a missing docstring.
        return ""
    first_shared = inspect.cleandoc(Options.__doc__ or "").splitlines()[2]
    own, shared, _ = text.partition(f"\n\n{first_shared}")
    return markdown(own) + "\n\nThe other keywords are the [shared options](#shared-options)." * bool(shared)


def _entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### {name}"
    if inspect.isfunction(thing) or name in _BUILT_BY_USERS:
        yield _call(name, thing)
    yield _own_text(thing)
    if name in _RECORDS:
        yield _code("\n".join(re.findall(r"(?m)^    ([a-z]\w*: .*|# .*)", inspect.getsource(thing))))
    for member in _MEMBERS.get(name, ()):
        yield f"#### {name}.{member}"
        found = getattr(thing, member)
        if callable(found):
            yield _call(member, found)
        yield markdown(found.__doc__)


def _package(package: ModuleType, *further: Any) -> Iterator[str]:
    things = {name: getattr(package, name) for name in package.__all__} | {
        one.__name__: one for one in further
    }
    yield " · ".join(f"[{name}](#{name.lower()})" for name in sorted(things, key=str.lower))
    for title, is_kind in ("Functions", inspect.isfunction), ("Classes", inspect.isclass):
        yield f"## {title}"
        for name in sorted(name for name in things if is_kind(things[name])):
            yield from _entry(name, things[name])


def _tuner() -> Iterator[str]:
    yield from _package(hpo, hpo.CoveringArraySampler, Classifier, Run, Summary, DataSummary)
    yield "## Shared options"
    yield markdown(Options.__doc__)
    yield "## Built-in spaces"
    yield "`hpo tune` searches these, unless it is given a space."
    for name in LEARNERS:
        lines = (
            f"  {json.dumps(key)}: {json.dumps(values)}" for key, values in builtin(name).wide_space.items()
        )
        yield f"### {name}"
        yield "```json\n{\n" + ",\n".join(lines) + "\n}\n```"


def _formats() -> Iterator[str]:
    for name, format in sorted(FORMATS.items()):
        yield f"## {format.title}"
        extensions = " or ".join(f"`{extension}`" for extension in format.extensions)
        yield f"`--model-format {name}`" + f", or the extension {extensions}" * bool(extensions) + "."
        yield markdown(import_module(f"cagen_py.formats.{format.reader}").__doc__)


def pages() -> dict[str, str]:
    """Return each page's text by its file's name."""
    note = "`make docs` writes this page from the docstrings."
    return {
        name: "\n\n".join([f"# {title}", note, *filter(None, parts)]) + "\n"
        for name, title, parts in (
            ("cagen_py.md", "Reference: `cagen_py`", _package(cagen_py)),
            ("hpo.md", "Reference: `hpo`", _tuner()),
            ("formats.md", "Reference: model formats", _formats()),
        )
    }


if __name__ == "__main__":
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
