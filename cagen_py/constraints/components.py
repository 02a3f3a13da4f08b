"""Splits the rules into components that share no parameter, and says what an engine makes of each."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

from ..kernels.jit.vectors import Words
from ..model.expression import Rule, columns_read


class Component(Protocol):
    """Linked rules, compiled by some engine. Its other half, for kernels, is behind `kernels.constraints`."""

    columns: Sequence[int]  # In the engine's own order, and none hidden. Empty if no row can break the rules.
    satisfiable: bool
    worst_work: int  # Roughly the most that one question from a kernel costs.

    def mark_clashes(self, clashes: Words, first: int) -> None:
        """Set the bits of cells that no valid row holds together. They are numbered along `columns`, from `first`.

        A cell that no valid row holds clashes with all, itself included. Other pairs may be left to the kernels.
        """

    def conflict(self, row: Sequence[int]) -> list[Rule]:
        """Return rules that no completion of `row` meets together, none of which can be left out."""


def linked_rules(rules: Sequence[Rule]) -> list[list[Rule]]:
    """Split rules into sets that share no parameter."""
    leader: dict[int, int] = {}

    def find(column: int) -> int:
        while leader.setdefault(column, column) != column:
            leader[column] = leader[leader[column]]
            column = leader[column]
        return column

    reads = [list(columns_read(rule.expression)) or [-1] for rule in rules]
    for columns in reads:
        for column in columns:
            leader[find(column)] = find(columns[0])
    sets = defaultdict(list)
    for rule, columns in zip(rules, reads, strict=True):
        sets[find(columns[0])].append(rule)
    return list(sets.values())
