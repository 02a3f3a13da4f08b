"""Lays clauses out as the solver reads them."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from ...kernels import sat
from ...kernels.clauses import ClauseSearch
from ...kernels.primitives import random_state
from ...kernels.sat import ALWAYS, LITERALS, NEVER, NONE, Assignment, Literals, Sat
from ...model.values import Cells
from ...support import limits
from .encoding import Encoding

_LEAST_LEARNT_ROOM = 1 << 18  # Items of the arena.
_RECENT_CLAUSES = 256
_SHARED = {"first_implied", "implied", "first_use", "uses", "price_row", "prices"}  # No search changes these.


def new_search(encoding: Encoding, columns: Sequence[int], shown: int) -> ClauseSearch:
    """`columns` are those that the rules read, and the first `shown` of the model's are not hidden.

    The model is all false. It meets every clause, as those with no negative literal are given NEVER. So the
    first question, which makes NEVER false, is a repair like any other.
    """
    variables = len(encoding.column_of)
    sizes = np.fromiter(map(len, encoding.clauses), np.int64, len(encoding.clauses))
    literals = np.fromiter(chain.from_iterable(encoding.clauses), np.int32, sizes.sum())
    first_of_rules, clause_of = encoding.first_of_rules, np.repeat(np.arange(len(sizes)), sizes)
    rule_literals = np.insert(literals[clause_of >= first_of_rules], np.cumsum(sizes[first_of_rules:]), NONE)

    all_positive = np.bincount(clause_of[literals & 1 == 0], minlength=len(sizes)) == 0
    added = np.maximum(all_positive, 2 - sizes)
    literals = np.insert(literals, np.repeat(np.cumsum(sizes), added), NEVER)
    sizes += added
    is_long = np.repeat(sizes > 2, sizes)
    pairs, literals, sizes = literals[~is_long].reshape(-1, 2), literals[is_long], sizes[sizes > 2]
    starts = np.cumsum(sizes) - sizes
    places = starts + LITERALS * np.arange(len(sizes))
    own = np.insert(literals, np.repeat(starts, LITERALS), NONE)
    own[places] = sizes

    counters, truth = np.zeros(sat.WORK + 1, np.int64), np.zeros(2 * variables, np.int8)
    counters[[sat.TRAIL, sat.ARENA_END]] = 1, len(own)
    truth[[NEVER, ALWAYS]] = -1, 1
    levels = 2 * variables + 2 * shown + 8  # Each assumption takes one, even if it repeats another.
    solver = Sat(
        *_by_literal(pairs.ravel() ^ 1, pairs[:, ::-1].ravel(), variables),
        *_by_literal(literals, np.repeat(places, sizes), variables),
        first_learnt=len(own),
        most_work=limits.MAX_SOLVER_WORK,
        arena=np.pad(own, (0, _LEAST_LEARNT_ROOM + 8 * variables)),
        first_watcher=np.empty(2 * variables, np.int32),
        truth=truth,
        level=np.zeros(variables, np.int32),
        reason=np.empty(variables, np.int32),
        trail=np.full(variables, ALWAYS, np.int32),
        level_start=np.empty(levels, np.int32),
        assumed=np.empty(levels, np.int32),
        activity=np.zeros(variables, np.int64),
        counters=counters,
        random=random_state(0),
        price_row=np.zeros(2 * variables, np.int32),
        prices=np.zeros((1, 1), np.int32),
        seen=np.zeros(variables, np.bool_),
        recent=np.empty(_RECENT_CLAUSES, np.int32),
    )
    column_of = np.array(encoding.column_of, np.int32)
    return ClauseSearch(
        solver,
        model=np.zeros(variables, np.int8),
        columns=np.array(columns, np.int64),
        first_literal=np.cumsum([0, *map(len, encoding.cells)]),
        literal=np.fromiter(chain.from_iterable(encoding.cells), np.int32),
        column_of=np.where(column_of < shown, column_of, np.int32(NONE)),
        rule_literals=rule_literals,
    )


def copied(search: ClauseSearch) -> ClauseSearch:
    """Return the search for another thread, with all that it has learnt."""
    arrays = {name: item for name, item in search.sat._asdict().items() if isinstance(item, np.ndarray)}
    own: dict[str, Any] = {name: array.copy() for name, array in arrays.items() if name not in _SHARED}
    return search._replace(sat=search.sat._replace(**own), model=search.model.copy())


def _by_literal(literals: Literals, items: np.ndarray, variables: int) -> tuple[Literals, Literals]:
    """Return where each literal's items start, and the items in that order."""
    starts = np.append(0, np.cumsum(np.bincount(literals, minlength=2 * variables)))
    return starts.astype(np.int32), items[np.argsort(literals, kind="stable")].astype(np.int32)


def levels_in(models: Assignment, cells: Sequence[Sequence[int]]) -> Cells:
    """Return the rows that these models stand for, given the literals of each column's levels."""
    rows = np.zeros((len(models), len(cells)), np.int16)
    for level in range(1, max(map(len, cells))):
        columns = [column for column, literals in enumerate(cells) if len(literals) > level]
        # Past level 0, all literals are positive.
        variables = [cells[column][level] >> 1 for column in columns]
        rows[:, columns] += np.int16(level) * models[:, variables]
    return rows
