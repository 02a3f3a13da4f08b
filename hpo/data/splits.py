"""Which rows train, validate and test. Rows that belong together are never on both sides of a split."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from cagen_py.support.errors import InputError, option, suggestion

from .held_back import hold_back
from .own_folds import Splitter, own_folds, splits_any_rows
from .preparation import Rows
from .table import Table

PROTOCOLS = ("holdout", "paper")
TEST_SHARE = 0.2
VALIDATION_SHARE = 0.25  # Of the rows outside the test split.
SMALL_TABLE = 2000  # Below this, one validation split is too noisy to rank on.
_SMALL_TABLE_FOLDS = 3
_FEW_DISTINCT = 0.5  # With a smaller share of distinct rows, any new row is likely to be a twin.
_LARGE_GROUP = 0.05  # Of the rows: a quarter of the test split.
_MOST_UNBALANCED = 1 / 3  # Of the rows, that keeping twins together may add to large groups.
_FEW_GROUPS, _MANY_ROWS = 50, 1000  # Dozens of groups, each just short of large, balance no better.
_MOST_STRATA, _STRATUM_ROWS = 10, 50  # A regression is stratified by quantiles.

_INNER_FOLDS, _INNER_PERIODS = 5, 20  # With short periods, a row's past is nearly all that came before it.

Groups = NDArray[np.int64]


class Fold(NamedTuple):
    train: Rows
    valid: Rows


class TestRows(NamedTuple):
    share: float = TEST_SHARE
    given: int = 0  # So many rows at the table's end came from a file of test rows, and no share is taken.


class InnerFolds(NamedTuple):
    """A division of training rows, for whatever learns from some of them about the others."""

    part: NDArray[np.intp]  # Each row's. A group has one.
    first: NDArray[np.intp] | None  # With an order in time, a row may learn only from the parts before this.


@dataclass(frozen=True)
class Splits:
    folds: list[Fold]  # Candidates are ranked on these.
    train: Rows  # The winner is refitted on these rows,
    test: Rows  # and scored once on these.
    groups: Groups  # For each row; rows of one group are not independent evidence.
    notes: list[str]
    everything: Rows  # All that the saved model may learn from: not a file's test rows, nor those held back.
    times: NDArray[Any] | None = None
    held_back: Rows = field(default_factory=lambda: np.empty(0, np.intp))  # Negatives, to set a threshold on.

    @property
    def unseen(self) -> Rows:
        """What a model of the training rows is asked to predict: the test rows, then those held back."""
        return np.append(self.test, self.held_back)

    def final(self, rows: Rows) -> Fold:
        """Return the fold of a model that is to be saved. A fold always predicts something."""
        return Fold(rows, self.held_back if self.held_back.size else rows[:1])

    def inner_folds(self, rows: Rows) -> InnerFolds:
        groups = pd.factorize(self.groups[rows])[0]
        if self.times is None:
            return InnerFolds(
                (np.random.default_rng(0).permutation(groups.max() + 1) % _INNER_FOLDS)[groups], None
            )
        edges = np.sort(self.times[rows])[np.arange(1, _INNER_PERIODS) * len(rows) // _INNER_PERIODS]
        periods = pd.Series(np.searchsorted(edges, self.times[rows], side="right")).groupby(groups)
        return InnerFolds(periods.transform("max").to_numpy(), periods.transform("min").to_numpy())


def split_table(
    table: Table,
    *,
    cv: int | Splitter | None = None,
    protocol: str = "holdout",
    seed: int = 0,
    test: TestRows | None = None,
    fpr: float | None = None,
) -> Splits:
    """Split a table. `cv` is the number of folds, where 1 means a single split, or the user's own splitter.

    With `fpr`, negatives are held back for a threshold that keeps that rate.
    """
    rows = np.arange(len(table.labels))
    if protocol not in PROTOCOLS:
        raise InputError(
            f"{option('protocol')}: unknown protocol {protocol!r}{suggestion(protocol, PROTOCOLS)}"
        )
    if protocol == "paper":
        if any(one is not None for one in (cv, test, fpr, table.groups, table.times)):
            raise InputError(
                f"{option('protocol', 'paper')} has one fixed split: "
                f"it takes no {', '.join(map(option, ('cv', 'test', 'fpr', 'group')))} or {option('time_column')}"
            )
        # The split that scikit-learn's train_test_split makes with this seed.
        tested, train = np.split(np.random.RandomState(seed).permutation(rows), [-(-len(rows) // 4)])
        note = (
            "The paper's protocol: a plain 75/25 split, identical rows not grouped, ranked on the test split."
        )
        splits = Splits([Fold(train, tested)], train, tested, rows, [note], rows)
        _check(table, splits, has_test=True)
        return splits
    cv = (_SMALL_TABLE_FOLDS if len(rows) < SMALL_TABLE else 1) if cv is None else cv
    is_count = isinstance(cv, int | np.integer)
    if is_count and not 1 <= cv <= len(rows) // 2:
        raise InputError(f"{option('cv')} must be from 1 to {len(rows) // 2:,} for this table, not {cv}")
    if not is_count and table.times is not None:
        raise InputError(f"{option('time_column')} and a splitter each choose the folds; give only one")
    (groups, notes), rng = _groups(table), np.random.default_rng(seed)
    holding = None if fpr is None else partial(hold_back, table, groups, rate=fpr, rng=rng)
    by_splitter = test is None and not is_count and splits_any_rows(cv)
    test = test or (TestRows() if is_count else TestRows(0))
    if table.times is not None:
        splits = _chronological(table.times, groups, int(cv), test, notes, holding)
    else:
        splits = _shuffled(table, groups, int(cv) if is_count else 1, test, rng, notes)
    if not is_count:
        splits = _with_own_folds(table, splits, cv, by_splitter)
    if holding and table.times is None:  # Only now, so that the test rows keep the classes' shares.
        splits = _without(splits, *holding(splits.train))
    if holding:
        notes = [*splits.notes, f"{len(splits.held_back):,} negatives are held back to set the threshold."]
        splits = replace(splits, notes=notes)
    _check(table, splits, has_test=by_splitter or any(test))
    return splits


def _with_own_folds(table: Table, splits: Splits, cv: Splitter, chooses_test: bool) -> Splits:
    """A splitter knows which rows may meet, so by default it also chooses the test rows."""
    train, test, notes = splits.train, splits.test, splits.notes
    if chooses_test:
        train, test = _without_seen_groups(splits.groups, Fold(*own_folds(table, cv, train)[-1]))
        notes = [*notes, "The splitter's last fold gave the test rows, and it then split the others afresh."]
    folds = [Fold(*pair) for pair in own_folds(table, cv, train)]
    return replace(splits, folds=folds, train=train, test=test, notes=notes)


def _without(splits: Splits, held_back: Rows, train: Rows) -> Splits:
    is_left = np.ones(len(splits.groups), bool)
    is_left[splits.train], is_left[train] = False, True
    folds = [Fold(*(rows[is_left[rows]] for rows in fold)) for fold in splits.folds]
    everything = splits.everything[~np.isin(splits.groups[splits.everything], splits.groups[held_back])]
    return replace(splits, folds=folds, train=train, everything=everything, held_back=held_back)


def _without_seen_groups(groups: Groups, fold: Fold) -> Fold:
    return Fold(fold.train, fold.valid[~np.isin(groups[fold.valid], groups[fold.train])])


def _groups(table: Table) -> tuple[Groups, list[str]]:
    twins = pd.factorize(table.row_hashes)[0].astype(np.int64)
    given = np.arange(len(twins)) if table.groups is None else table.groups
    notes = []
    if table.groups is not None:
        notes.append(f"Each of the {given.max() + 1:,} groups stays on one side of a split.")
    distinct = int(twins.max()) + 1
    if distinct == len(twins):
        return given, notes
    joined = twins if table.groups is None else _join(twins, given)
    if _share_in_large_groups(joined) > _share_in_large_groups(given) + _MOST_UNBALANCED:
        notes.append(
            f"Identical rows are not kept together: with {distinct:,} distinct rows, "
            "that would unbalance the splits."
        )
        return given, notes
    notes.append(f"{len(twins) - distinct:,} rows repeat another; each stays on its twin's side of a split.")
    return joined, notes


def _join(first: Groups, second: Groups) -> Groups:
    """Return groups in which rows are together if either grouping has them together."""
    offset = int(first.max()) + 1
    size = offset + int(second.max()) + 1
    links = coo_array((np.ones(len(first), dtype=bool), (first, second + offset)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][first], dtype=np.int64)


def _share_in_large_groups(groups: Groups) -> float:
    sizes = np.bincount(groups)
    if len(groups) > _MANY_ROWS and len(sizes) < _FEW_GROUPS:
        return 1.0
    return float(sizes[sizes > max(2, _LARGE_GROUP * len(groups))].sum() / len(groups))


def _set_apart(groups: Groups, test: TestRows, notes: list[str]) -> tuple[Rows, Rows]:
    """Return the training rows, and the given test rows that are not their twins."""
    train, given = np.split(np.arange(len(groups)), [len(groups) - test.given])
    unseen = given[~np.isin(groups[given], groups[train])]
    if not (twins := len(given) - len(unseen)):
        return train, given
    if 2 * twins > len(given) and _FEW_DISTINCT * len(train) > len(np.unique(groups[train])):
        notes.append(
            f"{twins:,} test rows repeat a training row. Training rows do so too, so all are scored."
        )
        return train, given
    if not unseen.size:
        raise InputError(f"{option('test')}: every test row is also a training row")
    notes.append(f"{twins:,} test rows repeat a training row, and are not scored.")
    return train, unseen


def _shuffled(
    table: Table, groups: Groups, cv: int, test_rows: TestRows, rng: np.random.Generator, notes: list[str]
) -> Splits:
    labels = table.labels
    if table.target.classes:
        strata = labels.astype(np.int64)
    else:
        count = min(_MOST_STRATA, len(labels) // _STRATUM_ROWS)
        strata = np.searchsorted(np.quantile(labels, np.linspace(0, 1, count + 1)[1:-1]), labels)

    def divide(rows: Rows, edges: list[float]) -> NDArray[np.intp]:
        parts = np.searchsorted(edges, _places(groups[rows], strata[rows], rng), side="right")
        if len(np.unique(parts)) <= len(edges):  # Too few groups to stratify: deal them out by count.
            numbers = np.unique(groups[rows], return_inverse=True)[1]
            count = int(numbers.max()) + 1
            parts = np.searchsorted(edges, (rng.permutation(count) + 1 - 1e-6) / count)[numbers]
        return parts

    train, test = rows, _ = _set_apart(groups, test_rows, notes)
    if test_rows.share:
        held_out = divide(rows, [1 - test_rows.share]) == 1
        train, test = rows[~held_out], rows[held_out]
    if not train.size:
        return Splits([], train, test, groups, notes, rows)
    parts = divide(train, [1 - VALIDATION_SHARE] if cv == 1 else [fold / cv for fold in range(1, cv)])
    folds = [Fold(train[parts != part], train[parts == part]) for part in ([1] if cv == 1 else range(cv))]
    return Splits(folds, train, test, groups, notes, rows)


def _places(groups: Groups, strata: Groups, rng: np.random.Generator) -> NDArray[np.float64]:
    """Line up each stratum's groups at random, and return each row's place in its line, from 0 to 1.

    Cutting all lines at the same places stratifies any number of classes, however rare. Groups too large
    for a held-out split go first, where the training rows are.
    """
    numbers = pd.factorize(groups)[0]
    sizes = np.bincount(numbers)
    # A group of several strata counts as its rarest.
    by_rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    stratum = np.full(len(sizes), len(by_rarity))
    np.minimum.at(stratum, numbers, by_rarity[strata])
    totals = np.bincount(stratum, weights=sizes)
    oversized = sizes > np.maximum(2, TEST_SHARE / 2 * totals[stratum])
    order = rng.permutation(len(sizes))
    order = order[np.argsort((2 * stratum + ~oversized)[order].astype(np.int16), kind="stable")]
    middles = np.empty(len(sizes))
    middles[order] = np.cumsum(sizes[order]) - sizes[order] / 2
    return np.asarray(((middles - (np.cumsum(totals) - totals)[stratum]) / totals[stratum])[numbers])


def _chronological(
    times: NDArray[np.number],
    groups: Groups,
    cv: int,
    test_rows: TestRows,
    notes: list[str],
    holding: Callable[[Rows], tuple[Rows, Rows]] | None,
) -> Splits:
    def cut(rows: Rows, start: float, end: float) -> Fold:
        ordered = np.sort(times[rows])
        later = times[rows] >= ordered[int(start * len(rows))]
        inside = later if end >= 1 else later & (times[rows] < ordered[int(end * len(rows))])
        return Fold(rows[~later], rows[inside])

    without_seen_groups = partial(_without_seen_groups, groups)
    rows, given = _set_apart(groups, test_rows, notes)
    held_back, rows = holding(rows) if holding else (rows[:0], rows)
    whole = cut(rows, 1 - test_rows.share, 1) if test_rows.share and rows.size else Fold(rows, given)
    train, test = without_seen_groups(whole)
    edges = [1 - VALIDATION_SHARE, 1] if cv == 1 else [(fold + 1) / (cv + 1) for fold in range(cv + 1)]
    folds = [
        without_seen_groups(cut(train, *edges[fold : fold + 2])) for fold in range(cv if train.size else 0)
    ]
    note = "The splits are chronological: every model is scored on rows later than its training rows"
    if unscored := len(whole.valid) - len(test):
        note += f"; {unscored:,} test rows with an earlier twin or group member are not scored"
    return Splits(folds, train, test, groups, [*notes, f"{note}."], rows, times, held_back)


def _check(table: Table, splits: Splits, has_test: bool) -> None:
    pairs = [Fold(splits.train, splits.test if has_test else splits.train), *splits.folds]
    if not all(fold.train.size and fold.valid.size for fold in pairs):
        unit = (
            "distinct times" if table.times is not None else "groups" if table.groups is not None else "rows"
        )
        raise InputError(
            f"{table.label}: there are too few {unit} to fill the training, validation and test splits"
        )
    if not table.target.classes:
        return
    counts = [
        np.bincount(table.labels[rows], minlength=len(table.target.classes))
        for fold in pairs
        for rows in fold
    ]
    if any(np.count_nonzero(count) < 2 for count in counts[::2]):
        raise InputError(
            f"{table.label}: a training split would hold only one class of {table.target.name!r}"
        )
    if rare := [repr(table.target.classes[code]) for code in np.flatnonzero(np.min(counts, axis=0) == 0)]:
        splits.notes.append(f"Too rare or too clustered to be in every split: class {', '.join(rare[:10])}.")
