"""What a search needs to know of a learner, and how any scikit-learn estimator provides it."""

import math
from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from typing import Any, ClassVar, NamedTuple, Self

from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from cagen_py.support.errors import InputError, suggestion

from .fold_data import FoldData
from .params import Params, is_count
from .predictions import Predictor

# What settings usually cost: for some values of each parameter, the loss above that of its best value, in percent.
# They are rounded means over random settings on the fifteen tables that the manual lists, and only steer a
# search's first trials.
Priors = dict[str, Mapping[float, float]]

_LOWEST_RATE, _HIGHEST_RATE = 0.01, 0.3  # Below, nothing more is gained. Above, boosting is unstable.
_MOST_ROUNDS, _MOST_TREES = 3000, 12_000  # Of a refined booster. Each tree takes time for every prediction.


class Fidelity(NamedTuple):
    """The parameter that counts a model's trees, where a smaller model is the start of a larger one."""

    name: str
    rate: str | None = None  # A booster's learning rate.

    @property
    def averages(self) -> bool:
        return self.rate is None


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

    def importances(self) -> NDArray[Any]:
        """Return how much each input column lowered the loss in training, in any unit, at next to no cost."""
        raise NotImplementedError

    def export(self, names: Sequence[str] = ()) -> bytes:
        """Return the model in a format that runs no code on loading, with any `names` of its features."""
        raise NotImplementedError


class Tunable:
    """Whatever has parameters. Of this one, nothing is known in advance."""

    fidelity: Fidelity | None = None
    runs_in_threads = False  # Whether a fit spends nearly all its time outside Python's global lock.

    def default(self, name: str) -> Any:
        """Return the value that is used for a parameter that is not set."""

    def defaults_for(self, names: Sequence[str]) -> Params | None:
        """Return the untuned settings of these parameters, if there are such."""

    def priors(self, shape: tuple[int, int]) -> Priors:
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


class Learner(Tunable):
    """Any estimator: every candidate is fitted by the estimator's own `fit`."""

    shares = False  # Whether its fits share a fold's data, and so never write to it.

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def default(self, name: str) -> Any:
        return self.estimator.get_params().get(name)

    def defaults_for(self, names: Sequence[str]) -> Params:
        known = self.estimator.get_params()
        return {name: value for name in names if (value := self.default(name)) is not None or name in known}

    def choose(self, params: Params) -> tuple[Learner, Params]:
        """Return the learner that trains a candidate, and the settings that are that learner's own."""
        return self, params

    def grown(self, params: Params, factor: float) -> tuple[Params, float]:
        """Return settings for more rows, which bear `factor` times a booster's trees, and their relative cost."""
        if not (self.fidelity and self.fidelity.rate) or factor == 1:
            return params, 1
        name = self.fidelity.name
        return params | {
            name: min(_MOST_ROUNDS, math.ceil(factor * (params.get(name) or self.default(name))))
        }, factor

    def refined(self, params: Params, factor: float, classes: int) -> tuple[Params, float]:
        """Return settings for much the same model with about `factor` times the work, and the true factor.

        For a booster that is more trees at as much lower a rate.
        """
        if not (self.fidelity and self.fidelity.rate) or factor == 1:
            return params, 1
        names = self.fidelity.name, self.fidelity.rate
        trees, rate = (params.get(name) or self.default(name) for name in names)
        most = min(
            _MOST_ROUNDS / trees, _MOST_TREES / (trees * (classes if classes > 2 else 1)), rate / _LOWEST_RATE
        )
        factor = min(max(factor, min(1, rate / _HIGHEST_RATE)), max(1, most))
        return params | {
            names[0]: max(1, round(trees * factor)),
            names[1]: float(f"{rate / factor:.3g}"),
        }, factor

    def train(self, params: Params, data: FoldData, threads: int | None) -> Training:
        """Fit a candidate in full."""
        plan = self.plan(params, len(data.train_y))
        training = self.start(plan.params, data, threads)
        training.grow(plan.size)
        return training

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
    """A learner that has a name, whose candidates can share work and whose models can be saved."""

    library: ClassVar[str]
    suffix: ClassVar[str]  # Of its exported model.
    version_parts: ClassVar[int] = 2  # Of the library's version, that must be as late to load that model.
    cost: ClassVar[float] = 1  # Of a typical fit, against LightGBM's.
    codings: ClassVar[Sequence[str]] = ("codes", "target")  # That a tune tries, the likeliest last.
    paper_space: ClassVar[Params]  # Table 1 of the paper on covering arrays for tuning malware detectors.
    wide_space: ClassVar[Params]  # Wide enough to hold a good model for most tables.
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
        """Return the predictor of an exported model. Threads can share it, and it can be pickled."""
        raise NotImplementedError

    @classmethod
    def library_version(cls) -> str:
        return f"{cls.library} {import_module(cls.library).__version__}"

    def names(self) -> Collection[str]:
        return self.defaults

    def check_size(self, values: Mapping[str, Sequence[Any]], rows: int, classes: int) -> None:
        """Refuse a table on which models with these values of their parameters would exhaust the memory."""

    def obstacle(self, params: Params) -> str | None:
        """Return the name of a setting that only the estimator's own `fit` can honour, if there is one."""
        settings = self.defaults | params
        if not (settings["random_state"] is None or is_count(settings["random_state"], 0)):
            return "random_state"
        if self.fidelity and not is_count(params.get(size := self.fidelity.name, self.default(size))):
            return size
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


def ranges(*bounds: tuple[int, int, int]) -> list[Any]:
    """Return levels from low to high in steps, as a space file writes them."""
    return [{"range": list(low_high_step)} for low_high_step in bounds]
