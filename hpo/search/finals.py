"""Which scouted forests are grown in full.

No later choice reads a grown forest's score, so nothing waits for one, and the outcome is still the same for
any number of workers.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..domains import is_number
from ..evaluator import Evaluator
from ..trials import Candidate, Trial
from ..workers import Died
from .entries import Entries, Start
from .forests import finish
from .planner import Evidence, Planner
from .race import Result

_SCOUTS_PER_FINAL, _SCOUTS_PER_LAST_FINAL = 12, 15
_LEAST_FINALS = 2


class Final(NamedTuple):
    """The tag of a task that grows the forest of a trial."""

    number: int


class Finals:
    def __init__(self, evaluator: Evaluator, entries: Entries, planner: Planner) -> None:
        self._evaluator, self._entries, self._planner = evaluator, entries, planner
        self._chosen: set[int] = set()
        self._has_defaults = self._has_closed = False
        self.running: dict[Final, Trial] = {}

    def start_defaults(self, first: Trial | None) -> None:
        """Grow the library's defaults whatever their promise, so that the winner is no worse."""
        if first and first.race["kind"] == "default" and not self._has_defaults:
            self._has_defaults = True
            self._start(first, self._entries.defaults)

    def start_if_due(self, guided: int, seen: Sequence[Trial]) -> None:
        """Grow the best guess now and then, for a search that the clock may end at any moment."""
        if guided >= 0 and (guided % _SCOUTS_PER_FINAL == 0 or not self._chosen):
            self._start_best(seen)

    def start_last(self, trials: Sequence[Trial]) -> None:
        """Grow the leaders, once the last scout has ended."""
        if not self._has_closed:
            self._has_closed = True
            for _ in range(max(_LEAST_FINALS, len(trials) // _SCOUTS_PER_LAST_FINAL)):
                self._start_best(trials)

    def _start_best(self, trials: Sequence[Trial]) -> None:
        rivals = [
            n for n, one in enumerate(trials) if one.state != "failed" and one.race["kind"] != "default"
        ]
        if waiting := [n for n in rivals if trials[n].number not in self._chosen]:
            evidence = Evidence.of(trials)
            worth = self._planner.worth(evidence, evidence.points[sorted({*rivals} - {*waiting})])
            best = trials[max(waiting, key=lambda n: worth[n])]
            self._chosen.add(best.number)
            # The point has the space's own spelling of each word, but only the nearest to a drawn number.
            numbers = {name: value for name, value in best.params.items() if is_number(value)}
            params = self._planner.params_at(best.race["point"]) | numbers
            self._start(best, self._entries.start("final", params))

    def _start(self, trial: Trial, start: Start | None) -> None:
        if (
            start and trial.state == "stopped" and not trial.error
        ):  # If not, it was grown before a resumption.
            self.running[Final(trial.number)] = trial
            self._evaluator.workers.submit(Final(trial.number), finish, start.entry)

    def record(self, final: Final, result: Result | Died) -> None:
        """Replace a scout's result with the grown forest's. The scout's marks stay, for later choices."""
        trial = self.running.pop(final)
        if isinstance(result, Died):
            self._evaluator.record([replace(trial, error=result.reason)])
            return
        candidate = Candidate(self._entries.sized(trial.params, result.size), trial.levels)
        grown = self._evaluator.trial(trial.strategy, trial.number, candidate, trial.fit, result.outcomes)
        self._evaluator.fits += len(result.outcomes)
        self._evaluator.record(
            [replace(trial, error=grown.error) if grown.error else replace(grown, race=trial.race)]
        )
