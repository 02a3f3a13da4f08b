"""A model that remembers its files, so that no array is written over them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from .model import Model


class LoadedModel(Model):
    def __init__(self, model: Model, files: Iterable[str | os.PathLike[str]]) -> None:
        vars(self).update(vars(model))
        self.files = [Path(file).absolute() for file in files]


def files_of(model: Model) -> list[Path]:
    return model.files if isinstance(model, LoadedModel) else []
