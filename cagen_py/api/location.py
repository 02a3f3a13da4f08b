"""`locate`: from passes and failures to the combinations of values that cause them."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from ..algorithms.location.explanation import FEW_CAUSES, Explanation, explain
from ..algorithms.location.planning import Planner, common_cells, extend_a_cause
from ..algorithms.location.suspects import Suspects
from ..kernels.jit.vectors import Ints
from ..model.spec import Parameters, checked_count
from ..model.values import FREE, Cells
from ..suites.array import CoveringArray, Row
from ..suites.python_rows import Rows, as_levels
from ..support.errors import InputError, option
from ..support.progress import Pace, Progress
from .diagnosis import Diagnosis, Suspect
from .generation import generate
from .model import Model, as_model

_ROWS_TO_PROPOSE, _ROWS_TO_RUN = 10, 1000
_LIKELY = 0.6  # Clearly above the half that each of two equal suspects has.
_MOST_LISTED = 1000  # Of the other suspects.

Outcome = bool | None  # Whether the row failed, or None if it was not run.


def locate(
    model: Model | Parameters,
    rows: Rows | None = None,
    failed: Iterable[Outcome] | None = None,
    *,
    test: Callable[[Row], bool] | None = None,
    strength: int | None = None,
    max_rows: int | None = None,
    progress: Progress | None = None,
) -> Diagnosis:
    """Find the combinations of up to `strength` values that make rows fail.

    failed: For each of `rows`, whether it failed, or None if it was not run. The result ranks the suspects, and
        proposes up to `max_rows` (10) rows that tell them apart.
    test: A function that takes a row and returns whether it passes. It is run on the rows that have no outcome,
        by default those of a covering array, and then on up to `max_rows` (1,000) further ones, until the causes
        are settled.

    A row is taken to fail if and only if it holds a cause. An invalid input may mask a cause, so a row that
    passes with one clears only the combinations that include it. Equal rows with different outcomes are a
    contradiction, and so is a failing row of which every combination has passed elsewhere.

    A cause is settled when every other parameter has varied among its failing rows, as far as the rules allow,
    and the other suspects have passed. If the rules tie two combinations together, both are named. A common cause
    hides what ran only beside it. Those combinations are tested until a further cause among them is unlikely, and
    the result says how many are left.
    """
    model, pace = as_model(model), Pace(progress)
    strength = model.strength_for(strength)
    if max_rows is None:
        max_rows = _ROWS_TO_PROPOSE if test is None else _ROWS_TO_RUN
    most = checked_count(option("max_rows"), max_rows)
    if (failed is None and test is None) or (failed is not None and rows is None):
        raise InputError(
            "give rows with failed, which tells for each whether it failed, or a function as test"
        )
    if test is not None and not callable(test):
        raise InputError(f"test must be a function of a row, not {test!r:.60}")
    cells = as_levels(generate(model, strength, progress=progress) if rows is None else rows, model)
    outcomes = _checked_outcomes(failed, len(cells))
    if not len(cells) or (test is None and set(outcomes) == {None}):
        raise InputError("no row has an outcome")
    check_rows(model, cells, outcomes, will_run=test is not None)
    if test is not None:
        outcomes = [_fails(test, model, r) if o is None else o for r, o in zip(cells, outcomes, strict=True)]
    inquiry, runs = _Inquiry(model, strength, cells, outcomes), 0
    while test is not None and runs < most and (proposed := inquiry.next_rows(1)):
        runs += 1
        pace.report(f"further run {runs:,}, {len(inquiry.suspects.tuples):,} suspects")
        inquiry.add(proposed[0], _fails(test, model, proposed[0]))
    return inquiry.diagnosis(inquiry.next_rows(most if test is None else _ROWS_TO_PROPOSE), runs)


def rank_suspects(model: Model, rows: Rows, failed: list[Outcome], strength: int) -> Diagnosis:
    """As `locate`, but without rows to run next."""
    return _Inquiry(model, strength, as_levels(rows, model), failed).diagnosis(None, 0)


def _checked_outcomes(failed: Iterable[Outcome] | None, count: int) -> list[Outcome]:
    outcomes = [None] * count if failed is None else list(failed) if isinstance(failed, Iterable) else []
    if len(outcomes) != count:
        raise InputError(f"failed must have True or False for each of the {count:,} rows")
    for number, outcome in enumerate(outcomes, 1):
        if not (outcome is None or (isinstance(outcome, int | np.bool_ | np.integer) and outcome in (0, 1))):
            raise InputError(f"row {number}: failed must be True, False or None, not {outcome!r:.60}")
    return [None if outcome is None else bool(outcome) for outcome in outcomes]


def check_rows(
    model: Model, cells: Cells, outcomes: list[Outcome], will_run: bool = False, prefix: str = ""
) -> None:
    """Refuse rows from which nothing can be concluded. `prefix` names their file."""
    counts = np.array([will_run or outcome is not None for outcome in outcomes], np.bool_)
    if (broken := counts & ~model.allows(cells)).any():
        r = int(broken.argmax())
        raise InputError(f"{prefix}row {r + 1} breaks {model.compiled_rules.broken_by(cells[r].tolist())}")
    may_fail = counts & np.array([outcome is not False for outcome in outcomes], np.bool_)
    for r, column in np.argwhere((cells == FREE) & may_fail[:, None])[:1]:
        raise InputError(
            f"{prefix}row {r + 1} has no value for {model.names[column]}, which could be part of a cause"
        )


def _as_dicts(model: Model, rows: list[Cells] | Cells) -> list[Row]:
    return list(CoveringArray(model, np.array(rows, np.int16), 0, 0))


def _fails(test: Callable[[Row], bool], model: Model, row: Cells) -> bool:
    passed: object = test(*_as_dicts(model, [row]))
    if not isinstance(passed, bool | np.bool_):
        raise InputError(f"test must return True for a pass and False for a failure, not {passed!r:.60}")
    return not passed


class _Inquiry:
    """The outcomes so far, and what follows from them."""

    def __init__(self, model: Model, strength: int, cells: Cells, outcomes: list[Outcome]) -> None:
        self._model, self._outcomes = model, list(outcomes)
        equal_rows = defaultdict(list)
        for r, outcome in enumerate(outcomes):
            if outcome is not None:
                equal_rows[cells[r].tobytes()].append(r)
        self._contradictions, passing, self._failing = [], list[int](), list[int]()
        for same in equal_rows.values():
            if any(outcomes[r] != outcomes[same[0]] for r in same):
                self._contradictions.append([r + 1 for r in same])
            else:
                (self._failing if outcomes[same[0]] else passing).append(same[0])
        self.suspects = Suspects(model, strength, cells[passing], cells[self._failing])
        self._explanation: Explanation = explain(self.suspects)
        self._planner = Planner(self.suspects, model.compiled_rules, equal_rows)

    def add(self, row: Cells, failed: bool) -> None:
        self._failing += [len(self._outcomes)] * failed
        self._outcomes.append(failed)
        self.suspects.add(row, failed)
        self._explanation = explain(self.suspects)

    def next_rows(self, most: int) -> list[Cells]:
        return self._planner.next_rows(self._explanation, most)

    def diagnosis(self, next_rows: list[Cells] | None, further_runs: int) -> Diagnosis:
        suspects, explanation = self.suspects, self._explanation
        is_longer, is_rival = extend_a_cause(suspects, explanation), np.zeros(len(suspects.tuples), np.bool_)
        for own_rows in explanation.own_rows:
            is_rival |= suspects.within(common_cells(suspects, own_rows), suspects.tuples)
        is_rival[explanation.causes] = False
        ranked = np.lexsort((-explanation.failures, -explanation.chances))
        none, is_done = ranked[:0], next_rows == []
        others = none if is_done else ranked[(is_rival | ~is_longer)[ranked]]
        return Diagnosis(
            strength=suspects.strength,
            passed=self._outcomes.count(False),
            failed=self._outcomes.count(True),
            further_runs=further_runs,
            likeliest=self._listed(np.array(explanation.causes, np.int64)),
            others=self._listed(others[:_MOST_LISTED]),
            other_count=len(others),
            equivalents=self._listed(
                ranked[(is_rival & ~is_longer)[ranked]][:_MOST_LISTED] if is_done else none
            ),
            masked=self._planner.left_masked if is_done else 0,
            next_rows=_as_dicts(self._model, next_rows or []),
            contradictions=self._contradictions,
            unexplained=[self._failing[place] + 1 for place in explanation.unexplained],
        )

    def _listed(self, places: Ints) -> list[Suspect]:
        names, values, explanation = self._model.names, self._model.values, self._explanation
        return [
            Suspect(
                {names[c]: values[c][v] for c, v in self.suspects.spelt_out(self.suspects.tuples[place])},
                int(explanation.failures[place]),
                len(explanation.causes) <= FEW_CAUSES and bool(explanation.chances[place] > _LIKELY),
            )
            for place in places
        ]
