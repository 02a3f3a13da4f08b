"""Sub-models as ordinary models. A sub-model's *set-ups* are the distinct rows that its columns hold.

They are found as an array for the sub-model alone. Then they are the values of one parameter, which takes the
place of those columns.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from .expression import Apply, Clause, Constant, Expression, Lookup, Rule, columns_read
from .operators import COMPARISONS, folded
from .spec import Cell, Group, ModelSpec
from .values import FREE, Cells

# Where a column has gone: its new column, and for each level of that, the level that it had.
_Homes = Mapping[int, tuple[int, Sequence[int]]]


def alone(model: ModelSpec, columns: Sequence[int], rules: Sequence[Rule]) -> ModelSpec:
    """Return a model of these columns. Others that the rules read are hidden, so each row can be made whole."""
    read = {column for rule in rules for column in columns_read(rule.expression)}
    order = [*columns, *sorted(read - set(columns))]
    homes = {column: (new, range(model.all_levels[column])) for new, column in enumerate(order)}
    parameters = {model.all_names[column]: model.all_values[column] for column in order}
    return ModelSpec(
        parameters,
        hidden=list(parameters)[len(columns) :],
        rules=_moved_rules(rules, homes),
        weights={(homes[c][0], v): weight for (c, v), weight in model.weights.items() if c in columns},
        negatives=[(homes[c][0], v) for c, v in model.negatives if c in columns],
    )


def setups_in(rows: Cells, columns: Sequence[int]) -> Cells:
    """Return the distinct, whole set-ups that the rows hold, in order of first use."""
    held = rows[:, list(columns)]
    held = held[(held != FREE).all(axis=1)]
    return np.asarray(held[np.sort(np.unique(held, axis=0, return_index=True)[1])])


class Compound:
    """A model whose parameters are the sub-models, with their set-ups as values, and then the other parameters."""

    def __init__(self, model: ModelSpec, setups: Sequence[Cells]) -> None:
        self._model, others = model, model.outside_submodels
        # For each parameter: its columns, and the cells that each of its levels gives them.
        self._columns = [*(list(part.columns) for part in model.submodels), *([column] for column in others)]
        self._cells = [*setups, *(np.arange(model.levels[c], dtype=np.int16)[:, None] for c in others)]
        homes: dict[int, tuple[int, Sequence[int]]] = {}
        agreements = []
        for new, (columns, cells) in enumerate(zip(self._columns, self._cells, strict=True)):
            for column, levels in zip(columns, cells.T.tolist(), strict=True):
                first, first_levels = homes.setdefault(column, (new, levels))
                if first != new:
                    same = Apply(
                        COMPARISONS["="], (Lookup(first, tuple(first_levels)), Lookup(new, tuple(levels)))
                    )
                    agreements.append(Rule(same, f"{model.names[column]} has one value", "sub-models"))
        for number, values in enumerate(model.hidden.values()):
            homes[len(model.names) + number] = len(self._columns) + number, range(len(values))
        names = [*(f"{{ sub-model {n + 1} }}" for n in range(len(setups))), *(model.names[c] for c in others)]
        touched = [(sorted({homes[c][0] for c in group.columns}), group.strength) for group in model.groups]
        self.spec = ModelSpec(
            {name: range(len(cells)) for name, cells in zip(names, self._cells, strict=True)},
            hidden=model.hidden,
            rules=[*_moved_rules(model.rules, homes), *agreements],
            groups=[Group(tuple(columns), min(strength, len(columns))) for columns, strength in touched],
            weights={(homes[c][0], v): weight for (c, v), weight in model.weights.items() if c in others},
            negatives=[
                (homes[c][0], new)
                for c, v in model.negatives
                for new, old in enumerate(homes[c][1])
                if old == v
            ],
        )

    def coded(self, rows: Cells, partly: bool = False) -> Cells:
        """Return rows of the model as rows of the compound, with a free cell where no set-up is theirs.

        With `partly`, a row that sets only some of a sub-model's columns takes the first set-up that fits.
        """
        coded = np.full((len(rows), len(self._columns)), FREE, np.int16)
        for new, (columns, cells) in enumerate(zip(self._columns, self._cells, strict=True)):
            held, of_row = np.unique(rows[:, columns], axis=0, return_inverse=True)
            level_of = {tuple(setup): level for level, setup in enumerate(cells.tolist())}
            levels = np.array([level_of.get(tuple(setup), FREE) for setup in held.tolist()], np.int16)
            for r in np.flatnonzero((levels == FREE) & (held != FREE).any(axis=1)) if partly else ():
                fits = ((cells == held[r]) | (held[r] == FREE)).all(axis=1)
                levels[r] = fits.argmax() if fits.any() else FREE
            coded[:, new] = levels[of_row.ravel()]
        return coded

    def decoded(self, coded: Cells) -> Cells:
        """Where any set-up would do, the first is taken, since free cells would stand for further set-ups."""
        rows = np.full((len(coded), len(self._model.names)), FREE, np.int16)
        for new, (columns, cells) in enumerate(zip(self._columns, self._cells, strict=True)):
            is_submodel = new < len(self._model.submodels)
            rows[:, columns] = cells[np.maximum(coded[:, new], 0)] if is_submodel else coded[:, [new]]
        return rows

    def spelt_out(self, cells: Sequence[Cell]) -> list[Cell]:
        """Return a tuple of the compound as cells of the model."""
        parts = (
            zip(self._columns[new], self._cells[new][level].tolist(), strict=True) for new, level in cells
        )
        return sorted({cell for part in parts for cell in part})


def _moved_rules(rules: Sequence[Rule], homes: _Homes) -> list[Rule]:
    """A rule within one sub-model holds for all its set-ups, and is left out."""
    moved = (rule._replace(expression=folded(_moved(rule.expression, homes))) for rule in rules)
    return [
        rule for rule in moved if not (isinstance(rule.expression, Lookup) and all(rule.expression.table))
    ]


def _moved(expression: Expression, homes: _Homes) -> Expression:
    if isinstance(expression, Constant):
        return expression
    if isinstance(expression, Lookup):
        column, levels = homes[expression.column]
        return Lookup(column, tuple(expression.table[level] for level in levels))
    if isinstance(expression, Clause):
        allowed: dict[int, set[int]] = {}
        for old, wanted in expression.literals:
            column, levels = homes[old]
            allowed.setdefault(column, set()).update(n for n, level in enumerate(levels) if level in wanted)
        return Clause(tuple((column, tuple(sorted(levels))) for column, levels in allowed.items()))
    return expression._replace(operands=tuple(_moved(operand, homes) for operand in expression.operands))
