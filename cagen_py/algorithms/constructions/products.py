"""Wide arrays made of narrow ones: products at strength 2, and doubling at strength 3.

Colbourn and others, "Products of mixed covering arrays of strength two", 2006; Chateauneuf and Kreher, "On the
state of strength-three covering arrays", 2002, after Roux.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...model.values import Cells
from .binary_pairs import binary_pairs
from .catalogue import entries
from .families import arc, expand
from .fields import is_prime_power
from .target import Target


class _Factor(NamedTuple):
    """An array of strength 2, less the rows that are constant in symbols 0, 1, .."""

    constant: int
    others: Cells


class _Product(NamedTuple):
    """Each column takes one column of each factor, so any two differ in some factor."""

    constant: int
    others: int
    factors: tuple[_Factor, ...]

    @property
    def rows(self) -> int:
        return self.constant + self.others


def propose(target: Target) -> Iterator[Cells]:
    levels = target.levels[0]
    if target.strength > 3 or levels not in target.nearby_level_counts():
        return
    if any(one.levels == levels for one in entries(target.strength)):
        for columns in target.column_counts(levels):
            if target.strength == 3:
                rows = doubled(levels, columns)
            else:
                product = _best_product(levels, columns)
                rows = _multiply(product, levels, columns) if product and len(product.factors) > 1 else None
            if rows is not None and len(rows) < target.most_rows:
                yield rows


def constant_rows(symbols: Iterable[int], columns: int) -> Cells:
    return np.repeat(np.array(list(symbols), np.int16)[:, None], columns, axis=1)


def smallest_pairs(levels: int, columns: int) -> Cells | None:
    if levels == 2:
        return binary_pairs(columns)
    product = _best_product(levels, columns)
    return _multiply(product, levels, columns) if product else None


def doubled(levels: int, columns: int) -> Cells | None:
    """Stack [A A] on [B B+s] for each shift s, where A has strength 3 and B has strength 2."""
    half = (columns + 1) // 2
    wide_enough = (
        one.array()[:, :half] for one in entries(3) if one.levels == levels and one.columns >= half
    )
    triples = next(wide_enough, None)
    triples = doubled(levels, half) if triples is None and half > 3 else triples
    if triples is None or (pairs := smallest_pairs(levels, half)) is None:
        return None
    shifted = [[pairs, (pairs + shift) % levels] for shift in range(1, levels)]
    return np.block([[triples, triples], *shifted])[:, :columns]


@lru_cache(maxsize=4096)
def _best_product(levels: int, columns: int) -> _Product | None:
    """A pair (x, x) is needed from one factor only, so x keeps its constant row only if all factors have one."""
    products = []
    for factor in _factors(levels):
        width = factor.others.shape[1]
        if width >= columns:
            products.append(_Product(factor.constant, len(factor.others), (factor,)))
        elif rest := _best_product(levels, -(-columns // width)):
            constant = max(0, factor.constant + rest.constant - levels)
            products.append(_Product(constant, len(factor.others) + rest.others, (factor, *rest.factors)))
    return min(products, key=lambda one: (one.rows, one.others), default=None)


def _multiply(product: _Product, levels: int, columns: int) -> Cells:
    """Each factor is shifted so that the symbols without a constant row follow on from those of the last."""
    parts, digits, shift = [], np.arange(columns), 0
    for factor in product.factors:
        digits, digit = np.divmod(digits, factor.others.shape[1])
        shift += levels - factor.constant
        parts.append((factor.others[:, digit] + shift) % levels)
    return np.concatenate([constant_rows(range(shift, levels), columns), *parts])


@lru_cache(maxsize=16)
def _factors(levels: int) -> list[_Factor]:
    arrays = [np.maximum(one.array(), 0) for one in entries(2) if one.levels == levels]
    if is_prime_power(levels):
        orthogonal = expand(arc(levels, 2)[None], levels)
        arrays += [orthogonal, orthogonal[:, :-1]]
    return [_as_factor(rows, levels) for rows in arrays]


def _as_factor(rows: Cells, levels: int) -> _Factor:
    """Rows that differ in every column become constant, once each column's symbols are renamed."""
    disjoint, candidates, chosen = (rows[:, None] != rows).all(axis=2), np.arange(len(rows)), []
    while len(candidates):
        chosen.append(candidates[disjoint[np.ix_(candidates, candidates)].sum(axis=1).argmax()])
        candidates = candidates[disjoint[chosen[-1], candidates]]
    columns = np.arange(rows.shape[1])
    ranks = np.full((levels, len(columns)), levels)
    ranks[rows[chosen], columns] = np.arange(len(chosen))[:, None]
    names = ranks.argsort(axis=0, kind="stable").argsort(axis=0).astype(np.int16)
    return _Factor(len(chosen), names[np.delete(rows, chosen, axis=0), columns])
