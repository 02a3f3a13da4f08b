"""Proposes rows that tell the suspects apart, until only the causes are left.

There are two kinds. A row that avoids the likeliest causes holds as many other suspects as it can, while it stays
about as likely to pass as to fail: if it passes, it clears them all. A row that confirms a cause holds it alone,
with other values wherever its failing rows have so far agreed.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...constraints.compiled import Constraints, ContradictionError
from ...kernels.jit.vectors import Ints
from ...model.expression import Clause, Rule
from ...model.values import FREE, Cells
from .explanation import Explanation, Floats
from .suspects import Flags, Suspects

# The summed chances of the suspects in a row. Rows that run together learn nothing from each other, so each
# takes less.
_RISK_ALONE, _RISK_IN_A_BATCH = 0.6, 0.35
_WORTH_OF_CLEARING = 0.3  # Of all suspects together, beside their chances.
# Clearing the last suspects that a cause masks can take many rows. It ends when they are this unlikely to hold a
# further cause, together and in the best row for them.
_SLIGHT_CHANCE, _SLIGHT_CHANCE_OF_A_ROW = 0.005, 0.001
_FEW = 64  # Tuples to ask the rules about at a time.
_SWEEPS = 2
_SLIGHTLY = 1e-12


class _Aim(NamedTuple):
    """What a row should hold: the most `worth` among these tuples, within a summed `risk`."""

    tuples: Ints
    worth: Floats
    risk: Floats
    most_risk: float
    leaning: Floats  # For each cell, a worth of its own.


class Planner:
    def __init__(self, suspects: Suspects, rules: Constraints, already_run: Iterable[bytes]) -> None:
        self._suspects, self._proposed = suspects, set(already_run)
        self._avoiding: dict[bytes, Constraints | None] = {b"": rules}
        self.left_masked = 0  # The suspects that the last plan found not worth a row.

    def next_rows(self, explanation: Explanation, most: int) -> list[Cells]:
        """Return up to so many rows, none of them twice. With none, the explanation is settled."""
        self.left_masked = 0
        return list(islice(filter(self._is_new, self._rows(explanation, most)), most))

    def _is_new(self, row: Cells) -> bool:
        is_new = bytes(row) not in self._proposed
        self._proposed.add(bytes(row))
        return is_new

    def _rows(self, explanation: Explanation, most: int) -> Iterator[Cells]:
        causes = self._suspects.tuples[explanation.causes]
        if len(causes):
            yield from self._clearing(explanation, _RISK_ALONE if most == 1 else _RISK_IN_A_BATCH)
        for place, own_rows in enumerate(explanation.own_rows):
            yield from self._confirming(
                explanation, causes[place], np.delete(causes, place, axis=0), own_rows
            )

    def _clearing(self, explanation: Explanation, most_risk: float) -> Iterator[Cells]:
        suspects, chances = self._suspects, explanation.chances
        pending = np.argsort(-chances, kind="stable")
        pending = pending[~extend_a_cause(suspects, explanation)[pending]]
        if not len(pending) or (rules := self._rules_without(suspects.tuples[explanation.causes])) is None:
            return
        # Where no suspect has a say, values that have passed are safest.
        leaning = np.zeros(suspects.blank + 1)
        leaning[suspects.cells_of(suspects.passing[-1])] = _SLIGHTLY
        while len(pending := pending[self._first_allowed(rules, suspects.tuples[pending]) :]):
            tuples, risk = suspects.tuples[pending], chances[pending]
            aim = _Aim(tuples, risk + _WORTH_OF_CLEARING / len(pending), risk, most_risk, leaning)
            row = self._built(rules, tuples[0], aim)
            cleared = suspects.clears(row, tuples)
            if risk.sum() < _SLIGHT_CHANCE and risk[cleared].sum() < _SLIGHT_CHANCE_OF_A_ROW:
                self.left_masked = len(pending)
                return
            if cleared[0]:  # It is not, if the rules allow it only beside an invalid input.
                yield row
            pending = pending[1:][~cleared[1:]] if cleared[0] else pending[1:]

    def _confirming(
        self, explanation: Explanation, cause: Ints, others: Ints, own_rows: Ints
    ) -> Iterator[Cells]:
        suspects = self._suspects
        common = np.setdiff1d(common_cells(suspects, own_rows), cause)
        is_change = np.isin(suspects.column_of, suspects.column_of[common]) & ~suspects.is_negative
        is_change[common] = False
        if not is_change.any() or (rules := self._rules_without(others)) is None:
            return
        starts = np.column_stack([np.tile(cause, (int(is_change.sum()), 1)), np.flatnonzero(is_change)])
        if (first := self._first_allowed(rules, starts)) < len(starts):
            leaning = np.zeros(suspects.blank + 1)
            leaning[common] = -1
            # Holding another suspect would leave it open which of them made the row fail.
            harm = -(explanation.chances + _WORTH_OF_CLEARING / len(suspects.tuples))
            yield self._built(rules, starts[first], _Aim(suspects.tuples, harm, 0 * harm, 0, leaning))

    def _rules_without(self, causes: Ints) -> Constraints | None:
        """Return the model's rules, with these tuples forbidden too, or None if that leaves no row."""
        model = self._suspects.model
        if (key := causes.tobytes()) not in self._avoiding:
            rules = list(model.rules)
            for cells in map(self._suspects.spelt_out, causes):
                escapes = tuple((c, (*range(v), *range(v + 1, model.levels[c]))) for c, v in cells)
                rules.append(Rule(Clause(escapes), model.describe(cells), "a suspected cause"))
            try:
                self._avoiding[key] = Constraints(model, rules)
            except ContradictionError:
                self._avoiding[key] = None
        return self._avoiding[key]

    def _first_allowed(self, rules: Constraints, tuples: Ints) -> int:
        for start in range(0, len(tuples), _FEW):
            if (allowed := rules.allows(self._suspects.as_rows(tuples[start : start + _FEW]))).any():
                return start + int(allowed.argmax())
        return len(tuples)

    def _built(self, rules: Constraints, start: Ints, aim: _Aim) -> Cells:
        """Complete a tuple column by column, as the density algorithm does, and then reconsider each choice."""
        suspects, tuples = self._suspects, aim.tuples
        row = suspects.as_rows(start[None])[0]
        row[suspects.levels == 1] = 0
        # For each cell, the chance that the row holds it if the free cells are set at random.
        held = np.append(np.where(row == FREE, 1 / suspects.levels, 0), 1)[suspects.column_of]
        held[suspects.cells_of(row)] = 1
        risk = float(aim.risk[suspects.within(suspects.cells_of(row), tuples)].sum())
        most_risk = max(aim.most_risk, 1.05 * risk)
        columns = suspects.column_of[tuples.ravel()]
        entries = columns.argsort(kind="stable")
        bounds = columns[entries].searchsorted(np.arange(len(row) + 1))
        at_stake = np.bincount(columns, np.abs(aim.worth).repeat(tuples.shape[1]), len(row) + 1)[:-1]
        free = [column for column in (-at_stake).argsort(kind="stable").tolist() if row[column] == FREE]
        for column in free * _SWEEPS:
            first, count, before = suspects.first_cell[column], suspects.levels[column], row[column]
            its_cells, its_entries = slice(first, first + count), entries[bounds[column] : bounds[column + 1]]
            its_tuples, levels = its_entries // tuples.shape[1], tuples.take(its_entries) - first
            held[its_cells] = 1
            rest = held[tuples[its_tuples]].prod(axis=1)
            worth = np.bincount(levels, aim.worth[its_tuples] * rest, count) + aim.leaning[its_cells]
            added = np.bincount(levels, aim.risk[its_tuples] * (rest == 1), count)
            risk -= 0 if before == FREE else added[before]
            excess = np.maximum(risk + added - most_risk, 0)
            for level in np.lexsort((-worth, excess, suspects.is_negative[its_cells])):
                row[column] = level
                if level == before or not rules.constrained[column] or rules.allows(row[None])[0]:
                    break
            risk += added[row[column]]
            held[its_cells] = np.arange(count) == row[column]
        return np.asarray(row)


def common_cells(suspects: Suspects, failing_rows: Ints) -> Ints:
    cells = suspects.cells_of(suspects.failing[failing_rows])
    return np.asarray(cells[0, (cells == cells[0]).all(axis=0)])


def extend_a_cause(suspects: Suspects, explanation: Explanation) -> Flags:
    """Tell which suspects are one of the likeliest causes, with or without further values."""
    found = np.zeros(len(suspects.tuples), np.bool_)
    for cause in suspects.tuples[explanation.causes]:
        cells = cause[cause != suspects.blank]
        found |= np.isin(suspects.tuples, cells).sum(axis=1) == len(cells)
    return found
