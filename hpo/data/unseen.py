"""The categories that a model has to take as missing."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cagen_py.support.errors import InputError

from .dates import other_date, seconds
from .preparation import Preparation, are_dates


class Unseen:
    def __init__(self, preparation: Preparation, label: str) -> None:
        self._preparation, self.label = preparation, label
        self._examples: dict[str, str] = {}
        self._filled: Counter[str] = Counter()
        self._unseen: Counter[str] = Counter()

    def add(self, name: str, filled: int, unseen: int, example: object) -> None:
        self._filled[name] += filled
        self._unseen[name] += unseen
        if unseen:
            self._examples.setdefault(name, repr(str(example)[:40]))

    def count(self, features: pd.DataFrame) -> None:
        for name, known in self._preparation.categories.items():
            if name not in features:
                continue
            words, cells = self._preparation.unseen(features, name)
            self.add(name, int(features[name].count()), cells, cells and words[0])
            if cells and are_dates(known) and (odd := other_date(words[np.isnan(seconds(words))])):
                raise InputError(
                    f"{self.label}: column {name!r} holds {odd!r}; "
                    f"write dates as in training, such as {known[0]}"
                )

    def notes(self, least: int = 1) -> Iterator[str]:
        for name, count in self._unseen.items():
            if count >= least and 2 * count > self._filled[name]:  # A few new categories are to be expected.
                yield (
                    f"Column {name!r} has {count:,} cell(s) of categories that training did not see, "
                    f"such as {self._examples[name]}: they count as missing."
                )
