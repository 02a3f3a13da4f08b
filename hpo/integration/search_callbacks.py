"""What `set_callbacks` hears of a search: the same tree of tasks as from `GridSearchCV`."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing
lazy from sklearn.callback._callback_support import callback_management_context

from ..learners.base import Learner, Training
from ..learners.fold_data import FoldData
from ..learners.params import Params

_BEGIN, _END = "on_fit_task_begin", "on_fit_task_end"


def has_callbacks(estimator: Any) -> bool:
    return bool(getattr(estimator, "_skl_callbacks", None))  # scikit-learn has no public way to ask.


def callback_params(search: Any, params: Params) -> dict[str, Params]:
    """Return, for each hook, those of the parameters of `fit` that a search's callbacks ask for."""
    if not has_callbacks(search):
        return {}
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(search, "fit", **params).callback
    else:
        routed = search._get_manual_callback_params(params.get("sample_weight"))
    return {hook: dict(routed[hook]) for hook in (_BEGIN, _END)}


class Tasks:
    """The subtasks of one task. Without a context, nobody is told of them."""

    def __init__(self, search: Any, context: Any = None, numbered: bool = False) -> None:
        self._search, self._context = search, context
        self._numbers = itertools.count() if numbered else itertools.repeat(None)
        self._lock = threading.Lock()

    @contextmanager
    def searching(self, fits: int | None) -> Iterator[Tasks]:
        if self._context is None:
            yield self
            return
        context = self._context.subcontext(task_name="search", max_subtasks=fits, sequential_subtasks=False)
        context.call_on_fit_task_begin(estimator=self._search)
        yield Tasks(self._search, context, numbered=True)
        context.call_on_fit_task_end(estimator=self._search)

    @contextmanager
    def fitting(self, name: str, estimator: Any, x: Any, y: Any, params: dict[str, Params]) -> Iterator[None]:
        if self._context is None:
            yield
            return
        with self._lock:
            context = self._context.subcontext(task_name=name, task_id=next(self._numbers))
        told = {"estimator": self._search, "X": x, "y": y}
        try:
            with context.propagate_callback_context(estimator):
                context.call_on_fit_task_begin(**told, metadata=params[_BEGIN])
                yield
        finally:
            context.call_on_fit_task_end(**told, metadata=params[_END])


@contextmanager
def reported_fit(search: Any, x: Any, y: Any, params: dict[str, Params]) -> Iterator[Tasks]:
    """Set up a search's callbacks, yield the tasks of its `fit`, and tear them down."""
    if not has_callbacks(search):
        yield Tasks(search)
        return
    told = {"estimator": search, "X": x, "y": y}
    with callback_management_context(search):
        context = search._init_callback_context(max_subtasks=1 + (search.refit is not False))
        context.call_on_fit_task_begin(**told, metadata=params[_BEGIN])
        yield Tasks(search, context)
        context.call_on_fit_task_end(**told, metadata=params[_END])


class _ReportedTraining(Training):
    def __init__(self, estimator: Any, data: FoldData, tasks: Tasks) -> None:
        super().__init__(estimator, data)
        self._tasks = tasks

    def grow(self, size: int) -> None:
        x, y, params = self.data.train_x, self.data.train_y, self.data.callback_params
        with self._tasks.fitting("candidate-split-evaluation", self.estimator, x, y, params):
            super().grow(size)


class ReportingLearner(Learner):
    """Any estimator, each of whose fits is one of `tasks`."""

    def __init__(self, estimator: Any, tasks: Tasks) -> None:
        super().__init__(estimator)
        self._tasks = tasks

    def start(self, params: Params, data: FoldData, threads: int | None) -> Training:
        return _ReportedTraining(super().start(params, data, threads).estimator, data, self._tasks)
