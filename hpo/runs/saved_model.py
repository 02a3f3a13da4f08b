"""A run's saved model: a JSON manifest beside a file in the learner's own format. Loading runs no code."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cagen_py.support.errors import InputError
from cagen_py.support.files import replacing

from ..data.cells import Dialect
from ..data.column_types import ColumnType
from ..data.preparation import Preparation
from ..data.table import Table
from ..data.target import Scale, Target
from ..learners import builtin
from ..learners.base import Builtin
from ..learners.params import Params
from ..learners.predictions import Predictor
from .store import STORE, read_fact, read_run
from .voting import tally

FORMAT = 2
MANIFEST = "model.json"


class _LaterFormatError(InputError):
    """A model that this release must neither read nor replace."""


@dataclass(frozen=True)
class SavedModel:
    target: Target
    scale: Scale
    dialect: Dialect | None  # Of the training file.
    types: dict[str, ColumnType]  # Of the columns that the features are made from.
    preparation: Preparation
    identifiers: list[str]  # Not features, but worth repeating beside predictions.
    predictors: list[Predictor]  # Only an ensemble has more than one,
    vote: str | None  # and a vote.

    def predictions(self, features: pd.DataFrame) -> dict[str, Any]:
        matrix = self.preparation.transform(features)
        if self.vote is None:
            output, joined = self.predictors[0](matrix), None
        else:
            matrix = np.ascontiguousarray(matrix)
            output = (joined := tally(member(matrix) for member in self.predictors)).mean
        if not (classes := self.target.classes):
            return {"prediction": self.scale.undo(output)}
        chosen = (joined.decision(str(self.vote)) if joined else output).argmax(axis=1)
        columns = {"prediction": np.array(classes)[chosen]}
        columns |= {f"probability_{label}": output[:, code] for code, label in enumerate(classes)}
        if joined and joined.votes is not None and self.vote == "majority":
            columns["votes"] = joined.votes[np.arange(len(chosen)), chosen]
        return columns


def save_model(folder: Path, learner: str, exported: bytes, **described: Any) -> None:
    name = f"model{builtin(learner).suffix}"
    with replacing(folder / name) as scratch:
        scratch.write_bytes(exported)
    save_manifest(folder, learner, {name: hashlib.sha256(exported).hexdigest()}, **described)


def save_manifest(
    folder: Path,
    learner: str,
    files: dict[str, str],
    *,
    params: Params,
    table: Table,
    scale: Scale,
    preparation: Preparation,
    vote: str | None = None,
) -> None:
    """Describe the model in `files`, which maps their names to their SHA-256."""
    used = set(preparation.columns)
    manifest = {
        "format": FORMAT,
        "learner": learner,
        "library": builtin(learner).library_version(),
        "files": files,
        "vote": vote,
        "params": params,
        "target": asdict(table.target),
        "scale": asdict(scale),
        "identifiers": table.identifiers,
        "dialect": table.dialect,
        "types": {
            name: asdict(one) for name, one in table.types.items() if used & {*one.feature_names(name)}
        },
        "preparation": asdict(preparation),
    }
    with replacing(folder / MANIFEST) as scratch:
        scratch.write_text(json.dumps(manifest, indent=1), encoding="utf-8")


@contextmanager
def _manifest(run: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Read a run's manifest. Any fault in using it names the file."""
    path = Path(run, MANIFEST)
    if not path.is_file():
        if Path(run, STORE).is_file() and read_fact(run, "settings")["kind"] == "optimize":
            raise InputError(f"{run}: this run optimised a function, and has no model")
        raise InputError(f"{run}: there is no {MANIFEST} here; name the folder of a run that has finished")
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise _LaterFormatError(
                f"{path}: this model has format {manifest['format']}, which needs a later cagen-py"
            )
        yield manifest if manifest["format"] == FORMAT else _from_format_1(manifest, Path(run))
    except (InputError, OSError):
        raise
    except Exception as error:
        raise InputError(f"{path}: the saved model cannot be loaded: {error!r:.200}") from None


def _from_format_1(manifest: dict[str, Any], run: Path) -> dict[str, Any]:
    """Format 1 knew numbers, categories and an ensemble's versions. Only its store names the library."""
    ensemble, preparation = manifest["ensemble"] or {}, manifest["preparation"]
    types: dict[str, Any] = {
        name: {"kind": "category" if name in preparation["categories"] else "number"}
        for name in preparation["columns"]
    }
    for name, parts in ensemble.get("versions", {}).get("numeric", {}).items():
        version = ColumnType("version", version=parts)
        if [types.pop(part) for part in version.feature_names(name) if part in types]:
            types[name] = asdict(version)
    library = None
    with suppress(InputError):
        library = read_run(run).settings["library"]
    return manifest | {
        "library": library,
        "vote": ensemble.get("vote"),
        "scale": {},
        "dialect": None,
        "types": types,
    }


def saved_files(run: str | os.PathLike[str]) -> list[str]:
    """Return the names of the files that make up a run's model."""
    with _manifest(run) as manifest:
        return [MANIFEST, *manifest["files"]]


def has_model(run: Path) -> bool:
    """Whether a run's model is there and undamaged."""
    try:
        with _manifest(run) as manifest:
            _described(manifest)
            return all(_checked(run / name, sha256) for name, sha256 in manifest["files"].items())
    except _LaterFormatError:
        raise
    except InputError:
        return False


def load_model(run: str | os.PathLike[str]) -> SavedModel:
    with _manifest(run) as manifest:
        model, learner = _described(manifest), builtin(manifest["learner"])
        if manifest["library"]:
            _check_library(run, learner, manifest["library"].split()[1])
        for name, sha256 in manifest["files"].items():
            exported = _checked(Path(run, MANIFEST).with_name(name), sha256)
            model.predictors.append(learner.load(exported, len(model.target.classes)))
        return model


def _described(manifest: dict[str, Any]) -> SavedModel:
    """Return the model, as yet without its predictors."""
    return SavedModel(
        Target(**manifest["target"]),
        Scale(**manifest["scale"]),
        manifest["dialect"] and Dialect(*manifest["dialect"]),
        {name: ColumnType(**fields) for name, fields in manifest["types"].items()},
        Preparation(**manifest["preparation"]),
        manifest["identifiers"],
        [],
        manifest["vote"],
    )


def _check_library(run: object, learner: type[Builtin], saved: str) -> None:
    (library, installed), parts = learner.library_version().split(), learner.version_parts
    needed, found = (list(map(int, re.findall(r"\d+", version)[:parts])) for version in (saved, installed))
    if found < needed:
        raise InputError(
            f"{run}: this model was saved with {library} {saved}, and the older {installed} may predict "
            f"wrongly with it; install {library} {'.'.join(map(str, needed))} or later"
        )


def _checked(file: Path, sha256: str) -> bytes:
    if not file.is_file():
        raise InputError(f"{file}: this part of the model is missing")
    exported = file.read_bytes()
    if hashlib.sha256(exported).hexdigest() != sha256:  # The boosters can crash on a truncated file.
        raise InputError(f"{file}: the file is damaged, or is not the one that {MANIFEST} was saved with")
    return exported
