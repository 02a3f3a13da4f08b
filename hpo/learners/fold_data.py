"""One fold's rows as a learner gets them."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from ..data.preparation import Preparation
from ..data.splits import InnerFolds
from .params import Params, identity

_CACHED_CELLS = 200_000_000  # Under a gigabyte of what is built from one fold, for each thread.
_MOST_CACHED = 32


def row_count(value: Any) -> int | None:
    if getattr(value, "shape", ()):
        return int(value.shape[0])
    return len(value) if isinstance(value, list | tuple) else None


def take_rows(params: Params, rows: Any, count: int | None) -> Params:
    """Return the parameters, those with a value for each of `count` rows cut down to these rows."""
    return {
        name: _safe_indexing(value, rows) if count and row_count(value) == count else value
        for name, value in params.items()
    }


@dataclass
class FoldData:
    """One fold's prepared rows, and what learners have built from them."""

    train_x: Any
    train_y: Any
    valid_x: Any
    valid_y: Any
    classes: NDArray[Any] | None
    fit_params: Params = field(default_factory=dict)
    callback_params: dict[str, Params] = field(default_factory=dict)  # By hook of a search's callbacks.
    # Only a table's fold has the following.
    preparation: Preparation | None = None
    categories: dict[int, int] = field(default_factory=dict)  # By column: how many codes it has.
    splits_sets: bool = False  # Whether boosters are to split those codes into sets.
    inner: InnerFolds | None = None
    _shared: dict[str, Any] = field(default_factory=dict, init=False)
    _locks: dict[str, threading.Lock] = field(default_factory=dict, init=False)
    _built: threading.local = field(default_factory=threading.local, init=False)
    _latest: threading.local = field(default_factory=threading.local, init=False)

    def reuse[T](self, key: object, build: Callable[[], T]) -> T:
        """Return what `build` made for this key earlier. Threads do not share; old entries make room."""
        built: dict[str, tuple[T, float, object]] = vars(self._built)
        name, start = identity(key), time.perf_counter()
        self._latest.setup = {name: built[name][1] if name in built else 0.0}
        # The entry keeps its key alive: a later object at the same address would pass for one in it.
        built[name] = built.pop(name) if name in built else (build(), time.perf_counter() - start, key)
        cells = int(np.prod(getattr(self.train_x, "shape", len(built))))
        if len(built) > min(_MOST_CACHED, 1 + _CACHED_CELLS // max(1, cells)):
            del built[next(iter(built))]
        return built[name][0]

    def shared[T](self, name: str, build: Callable[[], T]) -> T:
        """Return what the first thread to ask for this name has built."""
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._shared:
                self._shared[name] = build()
        return cast(T, self._shared[name])

    def latest_setup(self) -> dict[str, float]:
        """Return the key that this thread last asked `reuse` for, and the seconds that reusing saved."""
        return dict(getattr(self._latest, "setup", {}))

    def sample(self) -> FoldData:
        """Return the fold with a random quarter of its training rows."""
        count = row_count(self.train_x) or 0
        rows = np.sort(np.random.default_rng(0).permutation(count)[: count // 4])
        train = take_rows({"train_x": self.train_x, "train_y": self.train_y}, rows, count)
        return replace(self, **train, fit_params=take_rows(self.fit_params, rows, count))

    def encoded(self, labels: Any) -> NDArray[Any]:
        return np.asarray(labels if self.classes is None else np.searchsorted(self.classes, labels))
