"""A run's saved model: a JSON manifest beside a file in the learner's own format. Loading runs no code."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cagen_py import InputError, read_text, replacing

from .data.preparation import Preparation
from .data.target import Target
from .learners import builtin
from .learners.base import Output, Params, Predictor

FORMAT = 1
MANIFEST = "model.json"
_MAX_MANIFEST_BYTES = 1 << 30


@dataclass(frozen=True)
class SavedModel:
    target: Target
    preparation: Preparation
    identifiers: list[str]  # Not features, but worth repeating beside predictions.
    predictors: list[Predictor]  # Only an ensemble has more than one.

    def inputs(self) -> tuple[list[str], list[str]]:
        """Return the columns to read as numbers, and those to read as text."""
        categories = self.preparation.categories
        return [name for name in self.preparation.columns if name not in categories], list(categories)

    def predictions(self, features: pd.DataFrame) -> dict[str, Any]:
        return self.columns(self.predictors[0](self.preparation.transform(features)))

    def columns(self, output: Output) -> dict[str, Any]:
        if not (classes := self.target.classes):
            return {"prediction": output}
        probabilities = {f"probability_{label}": output[:, code] for code, label in enumerate(classes)}
        return {"prediction": np.array(classes)[output.argmax(axis=1)], **probabilities}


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
    target: Target,
    preparation: Preparation,
    identifiers: list[str],
    ensemble: dict[str, Any] | None = None,
) -> None:
    """Describe the model in `files`, which maps their names to their SHA-256."""
    manifest = {
        "format": FORMAT,
        "learner": learner,
        "files": files,
        "ensemble": ensemble,
        "params": params,
        "target": asdict(target),
        "identifiers": identifiers,
        "preparation": asdict(preparation),
    }
    with replacing(folder / MANIFEST) as scratch:
        scratch.write_text(json.dumps(manifest, indent=1), encoding="utf-8")


@contextmanager
def _manifest(run: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Read a run's manifest. Any fault in using it names the file."""
    path = Path(run, MANIFEST)
    if not path.is_file():
        raise InputError(f"{run}: there is no {MANIFEST} here; name the folder of a run that has finished")
    try:
        manifest: dict[str, Any] = json.loads(read_text(path, _MAX_MANIFEST_BYTES))
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{path}: this model has format {manifest['format']}, which needs a later cagen-py"
            )
        yield manifest
    except (InputError, OSError):
        raise
    except Exception as error:
        raise InputError(f"{path}: the saved model cannot be loaded: {error!r:.200}") from None


def saved_files(run: str | os.PathLike[str]) -> list[str]:
    """Return the names of the files that make up a run's model."""
    with _manifest(run) as manifest:
        return [MANIFEST, *manifest["files"]]


def has_model(run: Path) -> bool:
    return (run / MANIFEST).exists() and all((run / name).exists() for name in saved_files(run))


def load_model(run: str | os.PathLike[str]) -> SavedModel:
    with _manifest(run) as manifest:
        target, learner = Target(**manifest["target"]), builtin(manifest["learner"])
        predictors = [
            learner.load(_checked(Path(run, MANIFEST).with_name(name), sha256), len(target.classes))
            for name, sha256 in manifest["files"].items()
        ]
        parts = target, Preparation(**manifest["preparation"]), manifest["identifiers"], predictors
        if ensemble := manifest["ensemble"]:
            from .ensemble.versions import Versions
            from .ensemble.voting import SavedEnsemble

            return SavedEnsemble(*parts, ensemble["vote"], Versions(**ensemble["versions"]))
        return SavedModel(*parts)


def _checked(file: Path, sha256: str) -> bytes:
    if not file.is_file():
        raise InputError(f"{file}: this part of the model is missing")
    exported = file.read_bytes()
    if hashlib.sha256(exported).hexdigest() != sha256:  # The boosters can crash on a truncated file.
        raise InputError(f"{file}: the file is damaged, or is not the one that {MANIFEST} was saved with")
    return exported
