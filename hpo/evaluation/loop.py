"""The one loop. It hands out tasks, waits for them, counts fits, and commits what ends to the store."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

from cagen_py.support.errors import InputError

from ..executors.base import Executor, Failure, Task, describe
from .objective import Objective
from .trial import Outcome, Trial

OutcomeKey = tuple[str, int, int]  # The fit, its fidelity, and the fold.
_PROGRESS_SECONDS = 1


class Storage(Protocol):
    def trials(self) -> list[Trial]: ...

    def outcomes(self) -> dict[OutcomeKey, Outcome]: ...

    def commit(self, trials: Sequence[Trial], outcomes: Mapping[OutcomeKey, Outcome]) -> None: ...


class Loop:
    def __init__(
        self,
        executor: Executor,
        storage: Storage | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        """The executor's shared object is the objective."""
        self.objective: Objective = executor.shared
        self.progress = progress
        self.fits = 0  # Models trained through this object, not found in the store.
        self.outcomes = storage.outcomes() if storage else {}
        self.trials = {(one.strategy, one.number): one for one in (storage.trials() if storage else ())}
        self._executor, self._storage, self._pending = executor, storage, 0
        self._began = time.monotonic() - max((trial.finished for trial in self.trials.values()), default=0)

    @property
    def workers(self) -> int:
        return self._executor.capacity

    def clock(self) -> float:
        """Return how long the run has been working, over all the times it was started."""
        return time.monotonic() - self._began

    def trials_of(self, strategy: str) -> list[Trial]:
        return [self.trials[key] for key in sorted(key for key in self.trials if key[0] == strategy)]

    def submit(self, on_done: Callable[[Any], None], task: Task, *arguments: Any) -> None:
        """Have `run` call `on_done` with what `task(objective, *arguments)` returns, or with a Failure."""
        self._pending += 1
        self._executor.submit(on_done, task, *arguments)

    def run(
        self,
        activity: Callable[[], str],
        refill: Callable[[], None] = lambda: None,
        seconds_left: Callable[[], float] = lambda: math.inf,
    ) -> None:
        """Work until `refill` leaves no task, or the time is up. Unfinished tasks are then abandoned."""
        while (left := seconds_left()) > 0:
            refill()
            if not self._pending:
                return
            self.report(activity())
            if done := self._executor.next_done(min(_PROGRESS_SECONDS, left)):
                self._pending -= 1
                on_done, result = done
                on_done(result)
        self._executor.cancel()
        self._pending = 0

    def train[T](
        self,
        activity: str,
        tasks: Sequence[tuple[str, Callable[[Any], T]]],
        keep: Callable[[int, T], None] = lambda *_: None,
    ) -> list[T]:
        """Run named tasks that each train a model and must not fail. `keep` gets each result as it ends."""
        results: dict[int, Any] = {}

        def on_done(number: int, result: T | Failure) -> None:
            results[number] = result
            if not isinstance(result, Failure):
                self.fits += 1
                keep(number, result)

        for number, (_, task) in enumerate(tasks):
            self.submit(partial(on_done, number), _attempt, task)
        self.run(lambda: f"{activity}, {len(results)} of {len(tasks)}")
        for number, (name, _) in enumerate(tasks):  # Only now, as the other models are worth keeping.
            if isinstance(failure := results[number], Failure):
                raise InputError(f"training failed for {name}: {failure.reason}")
        return [results[number] for number in range(len(tasks))]

    def record(self, trials: Sequence[Trial], outcomes: Mapping[OutcomeKey, Outcome] | None = None) -> None:
        self.trials |= {(trial.strategy, trial.number): trial for trial in trials}
        self.outcomes |= outcomes or {}
        if self._storage:
            self._storage.commit(trials, outcomes or {})

    def report(self, text: str) -> None:
        if self.progress:
            self.progress(f"{text}, {self.clock():.0f} s")


def _attempt[T](objective: Objective, task: Callable[[Any], T]) -> T | Failure:
    try:
        return task(objective)
    except Exception as error:
        return Failure(describe(error))
