from itertools import product
from pathlib import Path

from cagen_py.model.operators import evaluate

CASES = Path(__file__).parent / "cases"
EXAMPLES = Path(__file__).parents[2] / "examples"


def valid_rows(model):
    """The rows that meet every rule, as tuples of values, by brute force. Hidden parameters are left out."""
    shown = dict.fromkeys(
        row[: len(model.levels)]
        for row in product(*map(range, model.all_levels))
        if all(
            evaluate(rule.expression, lambda leaf, r=row: leaf.table[r[leaf.column]]) for rule in model.rules
        )
    )
    return [tuple(values[level] for values, level in zip(model.values, row, strict=True)) for row in shown]


def rows_where(model, test):
    return [row for row in product(*model.values) if test(*row)]
