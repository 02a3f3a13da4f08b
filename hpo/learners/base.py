"""What the evaluator needs of a learner, and how any scikit-learn estimator provides it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self, TypeGuard, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import ClassifierTags, RegressorTags, _safe_indexing

from cagen_py import InputError, suggestion

from .experience import Regrets

Params = dict[str, Any]
Output = NDArray[Any]  # Class probabilities (rows x classes), or a regression's values.
Predictor = Callable[[Any], Output]
T = TypeVar("T")

SIZE = "n_estimators"
_CACHED_CELLS = 200_000_000


def identity(value: Any) -> str:
    """Return text that is equal only for interchangeable values: `1`, `1.0` and `True` all differ.

    Any other object goes by its address, so the text is good only while that object lives.
    """
    if type(value) in (int, float, str):
        return repr(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return (
            "{" + ",".join(sorted(f"{identity(key)}:{identity(item)}" for key, item in value.items())) + "}"
        )
    if isinstance(value, list | tuple):
        return f"{type(value).__name__}({','.join(map(identity, value))})"
    return repr(value) if value is None or isinstance(value, str | int | float) else f"<{id(value)}>"


def is_count(value: object, least: int = 1) -> TypeGuard[int]:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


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
    _built: threading.local = field(default_factory=threading.local, init=False)
    _latest: threading.local = field(default_factory=threading.local, init=False)

    def reuse(self, key: object, build: Callable[[], T]) -> T:
        """Return what `build` made for this key earlier. Threads do not share; old entries make room."""
        built: dict[str, tuple[T, float, object]] = vars(self._built)
        name, start = identity(key), time.perf_counter()
        self._latest.setup = {name: built[name][1] if name in built else 0.0}
        # The entry keeps its key alive: a later object at the same address would pass for one in it.
        built[name] = built.pop(name) if name in built else (build(), time.perf_counter() - start, key)
        cells = int(np.prod(getattr(self.train_x, "shape", len(built))))
        if len(built) > min(32, 1 + _CACHED_CELLS // max(1, cells)):
            del built[next(iter(built))]
        return built[name][0]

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


class Plan(NamedTuple):
    """How to train a candidate. Plans with equal `params` are one fit, read off at each `size` of trees."""

    params: Params
    size: int = 0


class Training:
    """A model in training. This one is fitted in a single step."""

    def __init__(self, estimator: Any, data: FoldData) -> None:
        self.estimator, self.data = estimator, data

    def grow(self, size: int) -> None:
        """Train on until the model has `size` trees. Growing in steps gives the same model as one step."""
        labels = () if self.data.train_y is None else (self.data.train_y,)
        self.estimator.fit(self.data.train_x, *labels, **self.data.fit_params)

    def model(self) -> Any:
        """Return the model so far, as something that scikit-learn's scorers take."""
        return self.estimator

    def export(self) -> bytes:
        """Return the model in a format that runs no code on loading."""
        raise NotImplementedError


class Learner:
    """Any estimator: every candidate is fitted by the estimator's own `fit`."""

    size_name: str | None = None  # The parameter that counts trees, if smaller models are prefixes.
    rate_name: str | None = None  # A booster's learning rate.
    shares = False  # Whether its fits share a fold's data, and so never write to it.
    runs_in_threads = False  # Whether a fit spends nearly all its time outside Python's global lock.

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    @property
    def is_forest(self) -> bool:
        return self.size_name is not None and self.rate_name is None

    def default(self, name: str) -> Any:
        """Return the value that the library uses for a parameter that is not set."""
        return self.estimator.get_params().get(name)

    def regrets(self, shape: tuple[int, int]) -> Regrets:
        """Return what is known of good values, before any trial on a table of this shape."""
        return {}

    def plan(self, params: Params, rows: int) -> Plan:
        """Return a candidate's plan for folds of up to `rows` rows. Equivalent candidates get equal plans."""
        return Plan(params)

    def coarse(self, plan: Plan, shape: tuple[int, int]) -> Params:
        """Return settings that are equal for plans whose models would hardly differ on such a table."""
        return plan.params

    def effort(self, plan: Plan) -> float:
        """Guess a fit's relative cost, so that long ones can start first."""
        return 1.0

    def start(self, params: Params, data: FoldData, threads: int | None) -> Training:
        """Begin a plan's fit. With `threads` None the estimator keeps its own setting."""
        estimator = clone(self.estimator).set_params(**clone(params, safe=False))
        if threads is not None:
            # Boosters take None for "every core", but obey the workers' OpenMP limit.
            greedy = [
                name
                for name, value in estimator.get_params().items()
                if name.rpartition("__")[2] == "n_jobs" and value is not None and not 0 < value <= threads
            ]
            estimator.set_params(**dict.fromkeys(greedy, threads))
        return Training(estimator, data)


class Builtin(Learner):
    """One of the four tree learners, whose candidates can share work and whose models can be saved."""

    library: ClassVar[str]
    suffix: ClassVar[str]
    shares = True

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self.defaults: Params = estimator.get_params(deep=False)
        self.classifies: bool = is_classifier(estimator)

    @classmethod
    def untuned(cls, classifies: bool, seed: int) -> Self:
        """Return the learner with its library's default settings, made repeatable."""
        raise NotImplementedError

    @classmethod
    def load(cls, saved: bytes, classes: int) -> Predictor:
        """Return the predictor of an exported model."""
        raise NotImplementedError

    def names(self) -> Collection[str]:
        return self.defaults

    def check_size(self, values: Mapping[str, Sequence[Any]], rows: int, classes: int) -> None:
        """Refuse a table on which models with these values of their parameters would exhaust the memory."""

    def obstacle(self, params: Params) -> str | None:
        """Return the name of a setting that only the estimator's own `fit` can honour, if there is one."""
        settings = self.defaults | params
        if not (settings["random_state"] is None or is_count(settings["random_state"], 0)):
            return "random_state"
        if SIZE in settings and not is_count(params.get(SIZE, self.default(SIZE))):
            return SIZE
        return next((name for name in params if name not in self.names()), None)

    def spell(self, params: Params, classes: int) -> Params:
        """Return a space file's settings as today's library takes them for this kind of target."""
        params = {name: None if value == "None" else value for name, value in params.items()}
        if name := self.obstacle(params):
            if name in self.names():
                raise InputError(f"the space sets {name!r} to {params[name]!r}, which a search cannot use")
            kind = type(self.estimator).__name__
            raise InputError(f"{kind} has no parameter {name!r}{suggestion(name, self.names())}")
        return params


class Predictions(BaseEstimator):  # type: ignore[misc]
    """Stands in for a fitted estimator before scikit-learn's scorers. `output` does the predicting."""

    def __init__(self, output: Predictor, classes_: NDArray[Any] | None) -> None:
        self.output, self.classes_ = output, classes_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.classes_ is None:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def predict(self, x: Any) -> NDArray[Any]:
        output = self.output(x)
        return output if self.classes_ is None else self.classes_[output.argmax(axis=1)]

    def predict_proba(self, x: Any) -> Output:
        return self.output(x)


def both_classes(output: Output, classifies: bool) -> Output:
    """Boosters give one probability for two classes; return both."""
    return np.column_stack((1 - output, output)) if classifies and output.ndim == 1 else output


def effective_limits(leaves: int, depth: int) -> tuple[int, int]:
    """Tighten a tree's limits to what each implies for the other; a depth of 0 or less is no limit."""
    depth = min(depth, leaves - 1) if depth > 0 else leaves - 1
    return min(leaves, 2 ** min(depth, 32)), depth
