"""A run's saved model: a JSON manifest beside a file in the learner's own format. Loading runs no code."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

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
    predictor: Predictor

    def output(self, features: pd.DataFrame) -> Output:
        return self.predictor(self.preparation.transform(features))


def save_model(
    folder: Path,
    learner: str,
    exported: bytes,
    *,
    params: Params,
    target: Target,
    preparation: Preparation,
    identifiers: list[str],
) -> None:
    with replacing(folder / f"model{builtin(learner).suffix}") as scratch:
        scratch.write_bytes(exported)
    manifest = {
        "format": FORMAT,
        "learner": learner,
        "sha256": hashlib.sha256(exported).hexdigest(),
        "params": params,
        "target": asdict(target),
        "identifiers": identifiers,
        "preparation": asdict(preparation),
    }
    with replacing(folder / MANIFEST) as scratch:
        scratch.write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def load_model(run: str | os.PathLike[str]) -> SavedModel:
    path = Path(run, MANIFEST)
    if not path.is_file():
        raise InputError(f"{run}: there is no {MANIFEST} here; name the folder of a run that has finished")
    try:
        manifest: dict[str, Any] = json.loads(read_text(path, _MAX_MANIFEST_BYTES))
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{path}: this model has format {manifest['format']}, which needs a later cagen-py"
            )
        target, learner = Target(**manifest["target"]), builtin(manifest["learner"])
        file = path.with_suffix(learner.suffix)
        exported = file.read_bytes()
        # The boosters can crash on a truncated file.
        if hashlib.sha256(exported).hexdigest() != manifest["sha256"]:
            raise InputError(f"{file}: the file is damaged, or is not the one that {MANIFEST} was saved with")
        predictor = learner.load(exported, len(target.classes))
        return SavedModel(target, Preparation(**manifest["preparation"]), manifest["identifiers"], predictor)
    except (InputError, OSError):
        raise
    except Exception as error:
        raise InputError(f"{path}: the saved model cannot be loaded: {error!r:.200}") from None
