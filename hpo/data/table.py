"""The table that a run learns from: features without identifiers, labels, and any groups, times or weights."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from sklearn.datasets import load_breast_cancer

from cagen_py.support.errors import InputError, option, suggestion

from .cells import Column, Dialect, compact
from .column_types import ColumnType, Typed, infer_type, parse_types
from .hashing import float_bits, mix_in, sparse_row_hashes
from .in_memory import Features, Values, as_given, position_names
from .keys import is_key, may_be_key
from .preparation import Rows, as_float32, float32_merges
from .reading import read_table
from .sources import Source, open_source
from .target import TASKS, Target, read_target
from .threads import in_pairs

MIN_ROWS = 10  # To leave a few in each split.
_LEAST_ENTRIES = 3  # Of a sparse column. Labels play no part, so all rows may count.
_HASHED_ROWS = 1 << 16  # Few enough to stay in the processor's cache.


@dataclass(frozen=True)
class Table:
    label: str
    features: pd.DataFrame  # Each column is numbers or categories.
    types: dict[str, ColumnType]  # Of the file's columns, from which the features are made.
    dialect: Dialect | None
    ranked: list[str]  # Features whose values 32-bit floats would merge.
    target: Target
    labels: NDArray[Any]
    identifiers: list[str]  # Columns left out of the features.
    groups: NDArray[np.int64] | None
    times: NDArray[Any] | None
    notes: list[str]  # What was decided or dropped, for the user to read.
    is_kept: NDArray[np.bool_]  # For each row that was given.
    weight_name: str | None = None
    weights: NDArray[np.float64] | None = None
    is_array: bool = False  # Whether the features were given as one.
    sparse: Any = None  # A CSR matrix. Then it has the features, and `features` has no columns.

    @property
    def names(self) -> list[str]:
        return list(self.features.columns) if self.sparse is None else position_names(self.sparse.shape[1])

    @property
    def width(self) -> int:
        return int((self.features if self.sparse is None else self.sparse).shape[1])

    @cached_property
    def filled(self) -> tuple[list[str], Any]:
        """The sparse matrix as the learners get it and, if that has fewer columns, their names.

        Most of a hashed matrix's columns are too empty to split on, and yet would take most of the time.
        """
        kept = np.flatnonzero(np.bincount(self.sparse.indices) >= _LEAST_ENTRIES)
        if not 0 < 2 * len(kept) < self.sparse.shape[1]:
            return [], self.sparse
        return [f"x{position}" for position in kept], self.sparse[:, kept]

    def as_given(self, rows: Rows) -> Any:
        """Return some rows' features for the user's own code: a frame, an array or a sparse matrix."""
        if self.sparse is not None:
            return self.sparse[rows]
        return self.features.iloc[rows].to_numpy() if self.is_array else self.features.iloc[rows]

    @cached_property
    def row_hashes(self) -> NDArray[np.uint64]:
        """A hash of each row's features, as precise as the learners see them."""
        if self.sparse is not None:
            return sparse_row_hashes(self.sparse)
        hashes = np.zeros(len(self.features), dtype=np.uint64)

        def hasher(name: str, column: Any) -> Callable[[slice], NDArray[Any]]:
            if isinstance(column.dtype, pd.CategoricalDtype):
                words = np.append(pd.util.hash_array(column.cat.categories.to_numpy()), np.uint64(0))
                codes = column.array.codes
                return lambda rows: words.take(codes[rows])
            values = column.to_numpy()
            if name in self.ranked:
                return lambda rows: float_bits(values[rows].astype(np.float64))
            return lambda rows: float_bits(as_float32(values[rows]))

        hashers = [hasher(str(name), column) for name, column in self.features.items()]

        def mix(start: int) -> None:
            block = hashes[start : start + _HASHED_ROWS]
            for cells in hashers:
                mix_in(block, cells(slice(start, start + _HASHED_ROWS)))

        in_pairs(mix, range(0, len(hashes), _HASHED_ROWS))
        return hashes

    def fingerprint(self) -> str:
        """Equal for equal content, whatever the file's name or format."""
        digest = hashlib.sha256(repr((self.names, self.target)).encode())
        for array in (self.row_hashes, self.labels, self.groups, self.times):
            digest.update(b"-" if array is None else np.ascontiguousarray(array).data)
        digest.update(b"" if self.weights is None else self.weights.tobytes())
        return digest.hexdigest()


def load_table(
    data: Features,
    target: Values,
    *,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    group: Values = None,
    time_column: Values = None,
    weight: Values = None,
    task: str | None = None,
    positive: object = None,
    types: Mapping[str, str] | Iterable[str] = (),
    encoding: str | None = None,
    decimal: str | None = None,
    versions: bool = False,
) -> Table:
    """Load a table. With `versions`, strings such as `1.273.1735.0` are split into their parts."""
    if task not in (None, *TASKS):
        raise InputError(f"{option('task')}: unknown task {task!r}{suggestion(str(task), TASKS)}")
    asked, notes = parse_types(types), []
    roles = {"target": target, "group": group, "time_column": time_column, "weight": weight}
    given = as_given(data, roles)
    target, group, time_column, weight = map(given.columns.get, roles)
    source = open_source(_breast_cancer() if given.data is None else given.data, encoding, decimal)
    if given.numbers is not None or given.sparse is not None:
        source.label = "the array" if given.sparse is None else "the sparse matrix"
    if data is None:
        source.label, target = "breast-cancer", target or "diagnosis"
        notes.append("No --data was given, so this is scikit-learn's bundled breast-cancer data.")
    if target is None:
        raise InputError(
            f"{source.label}: name the column to predict with {option('target')}{suggestion('', source.names)}"
        )
    target = source.require(target)
    group, time_column, weight = (name and source.require(name) for name in (group, time_column, weight))
    dropped, kept = ({source.require(name) for name in names} for names in (drop, keep))
    if clash := (dropped & kept) or {target} & {*dropped, *kept, group, time_column, weight}:
        raise InputError(f"column {min(clash)!r} is named by two options that contradict each other")
    asked = {source.require(name): one for name, one in asked.items()}
    if target in asked:
        implied = {"category": "classification", "number": "regression"}.get(asked[target].kind)
        if implied is None or task not in (None, implied):
            raise InputError(
                f"{option('types')} {target}: the target is a number for a regression, or else a category"
            )
        task = implied

    set_aside = {name for name in (group, time_column, weight) if name}
    wanted = [name for name in source.names if name not in dropped - set_aside]
    as_words = dict.fromkeys(
        [target, *({group} - kept - {time_column, weight} if group else ())], ColumnType("category")
    )
    plain = {
        name: Typed(ColumnType("number"), {name: compact(column.to_numpy())})
        for name, column in (() if given.numbers is None else given.numbers.items())
        if isinstance(name, str) and name not in dropped | set_aside | {*asked, target}
    }
    read, reading_notes = _read(
        source, [one for one in wanted if one not in plain], asked | as_words, versions
    )
    notes += reading_notes
    columns = {name: plain.get(name) or read[name] for name in wanted}
    del read
    task = task or ("classification" if given.has_classes else None)
    described, labels, labelled = read_target(
        pd.Categorical(columns.pop(target).features[target]), target, source, task, positive
    )
    if not labelled.all():
        notes.append(f"Dropped {int((~labelled).sum()):,} row(s) with no label.")
    is_kept, weights = labelled, None
    if weight:
        weights = checked_weights(columns[weight].features.get(weight), labelled, weight, source.label)
        if not weights.all():
            notes.append(f"Dropped {int((weights == 0).sum()):,} row(s) with a weight of 0.")
            is_kept = labelled.copy()
            is_kept[labelled] = weights > 0
            labels, weights = labels[weights > 0], weights[weights > 0]
        notes.append(f"Training and scores weigh each row by {weight!r}.")
    if not is_kept.all():
        for one in columns.values():
            one.features.update({name: values[is_kept] for name, values in one.features.items()})
    if len(labels) < MIN_ROWS:
        raise InputError(
            f"{source.label}: {len(labels)} labelled row(s) are too few; {MIN_ROWS} is the least"
        )

    groups = _group_numbers(next(iter(columns[group].features.values()))) if group else None
    times = _times(columns[time_column], time_column) if time_column else None
    columns = {name: one for name, one in columns.items() if name not in set_aside - kept}
    judged = {
        name: one for name, one in columns.items() if not (name in kept or name in asked or name in plain)
    }
    identifiers = _identifiers(judged, labels, source.label)
    if identifiers:
        notes.append(f"Left out as identifiers: {', '.join(identifiers)} (--keep COLUMN overrides).")
    columns = {name: one for name, one in columns.items() if name not in identifiers}
    features = _features(columns, source.label, plain, len(labels))
    if features.columns.empty and given.sparse is None:
        raise InputError(f"{source.label}: no feature columns are left. {' '.join(notes)}".strip())
    used = {name: one.type for name, one in columns.items() if any(part in features for part in one.features)}
    numbers = features.select_dtypes("number")
    ranked = [str(name) for name, column in numbers.items() if float32_merges(column.to_numpy())]
    notes += _type_notes(used, ranked)
    return Table(
        source.label,
        features,
        used,
        source.dialect,
        ranked,
        described,
        labels,
        identifiers,
        groups,
        times,
        notes,
        is_kept,
        weight,
        weights,
        is_array=given.numbers is not None,
        sparse=given.sparse if given.sparse is None or is_kept.all() else given.sparse[is_kept],
    )


def checked_weights(
    column: Column | None, rows: NDArray[np.bool_], name: str, label: str
) -> NDArray[np.float64]:
    """Return the weights of the chosen rows."""
    if not isinstance(column, np.ndarray):
        raise InputError(f"{label}: the weights in {name!r} are not numbers")
    weights = column.astype(np.float64)
    if len(wrong := np.flatnonzero(rows & ~(np.isfinite(weights) & (weights >= 0)))):
        found = "no weight" if np.isnan(weights[wrong[0]]) else f"the weight {weights[wrong[0]]:g}"
        raise InputError(
            f"{label}: row {wrong[0] + 1:,} has {found} in {name!r}; give a number of at least 0"
        )
    return weights[rows]


def _read(
    source: Source, names: Sequence[str], asked: Mapping[str, ColumnType], versions: bool
) -> tuple[dict[str, Typed], list[str]]:
    declared = {name: kind for name, kind in source.declared.items() if kind != "bool"}

    def infer(name: str, column: Column) -> Typed:
        dialect = source.dialect or Dialect()
        return infer_type(
            name, column, dialect, asked=asked.get(name), declared=declared.get(name), versions=versions
        )

    return read_table(source, names, {*asked, *declared}, infer)


def _identifiers(columns: Mapping[str, Typed], labels: NDArray[Any], label: str) -> list[str]:
    plain = {
        name: one.features.values()
        for name, one in columns.items()
        if one.type.kind in ("number", "category")
    }
    keys = [name for name, parts in plain.items() if any(is_key(name, part, labels) for part in parts)]
    for name, parts in plain.items():
        if name not in keys and any(may_be_key(part, labels) for part in parts):
            raise InputError(
                f"{label}: column {name!r} rises or falls evenly down a file that is sorted by label, so it "
                f"may be a key that gives the label away; {option('drop', [name])}, "
                f"or if it is a measurement {option('keep')} it"
            )
    return keys


def _features(columns: Mapping[str, Typed], label: str, plain: Collection[str], rows: int) -> pd.DataFrame:
    """Return the columns' features, less the empty ones. An array's `plain` ones stay, to keep their places."""
    features: dict[str, Any] = {}
    for name, one in columns.items():
        if taken := [part for part in one.features if part != name and part in columns]:
            raise InputError(
                f"{label}: column {taken[0]!r} has the name of a part of {name!r}; rename or {option('drop')} it"
            )
        features |= {
            part: values
            for part, values in one.features.items()
            if part in plain or not pd.isna(values).all()
        }
    return pd.DataFrame(features, index=range(rows), copy=False)


def _type_notes(types: Mapping[str, ColumnType], ranked: Collection[str]) -> list[str]:
    subjects = {
        "Read as dates, with their calendar parts": [name for name in types if types[name].kind == "date"],
        "Split into parts, as versions": [name for name in types if types[name].kind == "version"],
        "Learned by rank, since 32-bit floats would merge their values": list(ranked),
    }
    return [
        f"{text}: {', '.join(names[:10])}{f' and {len(names) - 10:,} more' * (len(names) > 10)}."
        for text, names in subjects.items()
        if names
    ]


def _breast_cancer() -> pd.DataFrame:
    bundle = load_breast_cancer(as_frame=True)
    frame: pd.DataFrame = bundle.data.assign(diagnosis=bundle.target_names[bundle.target])
    return frame


def _group_numbers(column: Column) -> NDArray[np.int64]:
    """Number the groups; a row with none is a group of its own."""
    numbers = pd.factorize(pd.Series(column))[0].astype(np.int64)
    alone = numbers < 0
    numbers[alone] = numbers.max() + 1 + np.arange(alone.sum())
    return numbers


def _times(column: Typed, name: str) -> NDArray[Any]:
    if column.type.kind not in ("number", "date"):
        raise InputError(
            f"{option('time_column')}: {name!r} holds neither numbers nor dates; write dates as 2024-01-31"
        )
    times = np.asarray(column.features[name])
    if missing := int(np.isnan(times).sum()):
        raise InputError(
            f"{option('time_column')}: {missing:,} row(s) have no {name!r}, so they cannot be put in order"
        )
    if column.type.kind == "date":
        return np.asarray(np.round(times.astype(np.float64) * 1e6), dtype=np.int64)
    if ((times >= 1) & (times < 13) & (np.abs(times % 1 - 0.2) <= 0.01)).all():
        raise InputError(
            f"{option('time_column')}: {name!r} seems to hold months as 1.2021; write them as 2021-01"
        )
    return times
