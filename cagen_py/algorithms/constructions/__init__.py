"""Arrays that algebra gives directly.

A construction is a function that yields arrays of symbols 0, 1, .. for a `Target`, or nothing if it does not apply.
It knows no rules, groups, seed rows or lambda. Unless it is `OPTIMAL`, an array may lack the last columns, or have
too many symbols or too few. `Starts` frees what does not fit, and grows the rest. Unless it is a `SEARCH`, an array
must cover the columns and symbols that it has, because one with enough of both is taken as it is.
"""

from collections.abc import Callable, Iterator
from enum import Enum, auto

from ...model.values import Cells
from . import binary_pairs, catalogue, families, family_search, orthogonal, products
from .target import Target


class Kind(Enum):
    OPTIMAL = auto()  # It covers, and no array is smaller. The first to apply can spare all other work.
    FORMULA = auto()  # It is cheap, so it is tried even if it is a little larger than the best so far.
    CATALOGUED = auto()  # As a formula, but made from the entries of the catalogue.
    SEARCH = auto()  # It spends the target's budget, and may leave tuples uncovered.


CONSTRUCTIONS: list[tuple[Kind, Callable[[Target], Iterator[Cells]]]] = [
    (Kind.OPTIMAL, orthogonal.propose),
    (Kind.FORMULA, families.propose),
    (Kind.FORMULA, binary_pairs.propose),
    (Kind.CATALOGUED, catalogue.propose),
    (Kind.CATALOGUED, products.propose),
    (Kind.SEARCH, family_search.propose),
]
