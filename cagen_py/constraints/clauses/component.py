"""Rules as clauses. All the sets of linked rules that have no diagram share one formula."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...kernels.clauses import ClauseSearch, level_in, probe_cells
from ...kernels.jit.vectors import Ints, Words
from ...kernels.sat import ALWAYS, NONE, WORK, Literals, TooHardError, assume_in_turn
from ...model.expression import Rule, columns_read
from ...model.operators import cause, evaluate
from ...model.spec import ModelSpec
from ...model.values import FREE
from ...support import limits
from ...support.errors import InputError
from ...support.progress import Pace
from .encoding import Encoding
from .formula import copied, new_search
from .simplify import simplified

_PLAIN_SECONDS_PER_LITERAL = 1e-5


class ClauseComponent:
    """A `Component` as clauses."""

    def __init__(self, rules: Sequence[Rule], model: ModelSpec) -> None:
        self.rules, self._model = rules, model
        read = {column for rule in rules for column in columns_read(rule.expression)}
        self.columns: Sequence[int] = sorted(column for column in read if column < len(model.levels))
        self.encoding = encoding = Encoding(model.all_levels)
        doubts = [(rule, literal) for rule in rules if (literal := encoding.require(rule)) is not None]
        encoding.clauses[encoding.first_of_rules :] = simplified(encoding.clauses[encoding.first_of_rules :])
        self._search = new_search(encoding, self.columns, len(model.levels))
        self.worst_work = 20 * len(self._search.rule_literals)
        assume_in_turn.expect(_PLAIN_SECONDS_PER_LITERAL * len(self._search.rule_literals))
        self.satisfiable = _count_held(self._search, [ALWAYS]) > 0
        for rule, undefined in doubts if self.satisfiable else ():
            if _count_held(self._search, [undefined]):
                raise self._undefined(rule)

    def search(self) -> ClauseSearch:
        """Return the clauses as kernels take them, with a state of their own."""
        return copied(self._search)

    def mark_clashes(self, clashes: Words, first: int) -> None:
        search, levels = self._search, [self._model.levels[column] for column in self.columns]
        starts = search.first_literal[search.columns] - np.cumsum(levels) + levels
        cells = np.arange(first, first + sum(levels))
        literals, cell_of = np.zeros(len(clashes), np.int32), np.full(2 * len(search.model), NONE, np.int32)
        literals[cells] = search.literal[np.repeat(starts, levels) + cells - first]
        cell_of[literals[cells]] = cells
        probe_cells.expect(_PLAIN_SECONDS_PER_LITERAL * (len(search.rule_literals) + 20 * len(cells)))
        for part in Pace().slices(len(cells), 1):
            probe_cells(search, literals, cell_of, clashes, cells[part])
            if search.sat.counters[WORK] > limits.MAX_PROBING_WORK:
                raise TooHardError(
                    "the rules are too hard: finding the values that they allow took the solver more than its "
                    "limit of work; link fewer parameters by rules"
                )
        _spread_impossible(clashes, cells)

    def conflict(self, row: Sequence[int]) -> list[Rule]:
        search = self._search
        cells = [search.literal[search.first_literal[c] + row[c]] for c in self.columns if row[c] != FREE]
        if self.satisfiable and _count_held(self.search(), cells) == len(cells):
            return []
        search, guards = copied(self._guarded[0]), self._guarded[1]
        culprits, suspects = list[int](), len(guards)
        # The rule that tips the balance is needed, and those after it are not.
        while True:
            settled = [*cells, *guards[culprits]]
            suspects = _count_held(search, settled, guards[:suspects]) - len(settled)
            if suspects < 0:
                return [self.rules[i] for i in sorted(culprits)]
            culprits.append(suspects)

    @cached_property
    def _guarded(self) -> tuple[ClauseSearch, Literals]:
        """The same clauses, where a rule counts only if its own literal is assumed."""
        encoding = Encoding(self._model.all_levels)
        guards = [encoding.new_literal() for _ in self.rules]
        for rule, guard in zip(self.rules, guards, strict=True):
            encoding.require(rule, [guard])
        return new_search(encoding, self.columns, len(self._model.levels)), np.array(guards, np.int32)

    def _undefined(self, rule: Rule) -> InputError:
        """Explain why the rule cannot be worked out for the solver's present model."""
        row = {c: level_in(self._search, self._search.model, c) for c in columns_read(rule.expression)}
        why = "it has no value"
        try:
            evaluate(rule.expression, lambda lookup: lookup.table[row[lookup.column]])
        except Exception as error:
            why = cause(error)
        cells = self._model.describe(sorted(row.items()))
        return InputError(f"{rule} cannot be worked out for {cells or 'any row'}: {why}")


def _count_held(search: ClauseSearch, *parts: Sequence[int] | Literals) -> int:
    """Return how many of these literals, from the first on, can hold together."""
    literals, held = np.concatenate([np.array(part, np.int32) for part in parts]), 0
    for part in Pace().slices(len(literals), 1):
        held += assume_in_turn(search.sat, search.model, held, literals[part])
        if held < part.stop:
            break
    return held


def _spread_impossible(clashes: Words, cells: Ints) -> None:
    """A cell that excludes itself excludes every other."""
    impossible = cells[clashes[cells, cells >> 5] >> (cells & 31) & 1 == 1]
    if len(impossible):
        for rows, marked in ((slice(cells[0], cells[-1] + 1), impossible), (impossible, cells)):
            bits = np.zeros(32 * clashes.shape[1], np.bool_)
            bits[marked] = True
            clashes[rows] |= np.packbits(bits, bitorder="little").view("<u4")
