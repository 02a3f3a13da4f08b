"""`update`: bring a suite up to a changed model, with the least change."""

import os
import warnings
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..algorithms.repair import with_fewest_cells_freed
from ..model.spec import Parameters
from ..model.values import FREE, Cells, find_level, spell
from ..suites.array import CoveringArray
from ..suites.array_reader import read_suite
from ..suites.array_writer import FREE_CELL
from ..suites.python_rows import Rows, python_columns
from ..suites.suite import MARK_COLUMN, OwnColumn, Suite
from ..support.errors import InputError, counted
from ..support.progress import Pace, Progress
from .generation import generate
from .model import Model, as_model

_CELLS_IN_A_MARK = 10  # A spreadsheet's cell has room for no more.


@dataclass(frozen=True)
class Update:
    """The new suite, and the places in it, from 0, of the rows that were kept, changed and added."""

    array: CoveringArray
    kept: list[int]
    changed: list[int]
    added: list[int]
    changed_cells: int

    def __str__(self) -> str:
        cells = f" in {counted(self.changed_cells, 'cell')}" if self.changed else ""
        return f"{len(self.kept):,} kept, {len(self.changed):,} changed{cells}, {len(self.added):,} added"


def update(
    model: Model | Parameters,
    suite: str | os.PathLike[str] | Suite | Rows,
    strength: int | None = None,
    *,
    lambda_: int = 1,
    seed: int = 0,
    time: float | None = None,
    threads: int | None = None,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Update:
    """Make a suite, which was made for an earlier model, sound for this one.

    `suite` is a file of values (not indices), an array, a data frame or a list of dicts. The other options are
    those of `generate`. Rows keep their order, their aliases and their own columns, and no test is removed. Free
    cells that nothing needs stay free.

    - Where a value is gone, its cells get others, chosen to cover what is missing.
    - A row that breaks a new rule is repaired in the fewest cells. With dozens of clashes in one row that search
      is cut short: no changed cell could then be put back, but a repair with fewer may exist.
    - A new parameter adds a column, which changes every row. The column of one that is gone stays, as the suite's
      own.
    - A new value or group, or a higher strength, adds rows.

    Changed and added rows are marked in the column `cagen_update`. A mark stays through later updates until you
    clear it.
    """
    model = as_model(model)
    old = _as_suite(suite, model, encoding)
    is_lost = _lost_values(old)
    if not (old.indices != FREE).any():
        raise InputError(f"{old.path.name or 'the suite'}: no cell holds a value of this model")
    is_new = ~is_lost.any(axis=0) & (old.indices == FREE).all(axis=0)
    _warn_of_renaming(old, [model.names[column] for column in np.flatnonzero(is_new)])
    start = replace(old, indices=with_fewest_cells_freed(model.compiled_rules, old.indices, Pace(progress)))
    has_free_cells = bool(((old.indices == FREE) & ~is_lost & ~is_new).any())
    array = generate(
        model,
        strength,
        extend=start,
        lambda_=lambda_,
        seed=seed,
        time=time,
        threads=threads,
        keep_free=has_free_cells,
        progress=progress,
    )
    differs = (array.indices[: len(old)] != old.indices) | is_lost
    changed, added = np.flatnonzero(differs.any(axis=1)).tolist(), list(range(len(old), len(array)))
    marks = {r: _mark(old, r, differs[r], is_new) for r in changed} | dict.fromkeys(added, "added")
    array = replace(array, suite=_marked(old.extended(array.indices), marks))
    return Update(array, np.flatnonzero(~differs.any(axis=1)).tolist(), changed, added, int(differs.sum()))


def _as_suite(suite: str | os.PathLike[str] | Suite | Rows, model: Model, encoding: str | None) -> Suite:
    if isinstance(suite, str | os.PathLike):
        return read_suite(suite, model, cells="values", encoding=encoding, outdated=True)
    if isinstance(suite, Suite):
        if suite.model is model:
            return suite
        suite = CoveringArray(suite.model, suite.indices, 0, 0, suite)
    columns = python_columns(suite)
    source = suite.suite if isinstance(suite, CoveringArray) else None
    rows: Cells = np.full((len(columns[0].codes), len(model.names)), FREE, np.int16)
    written = {column.name: column for column in columns if column.name in model.columns}
    for name, (_, cells, codes) in written.items():
        found = [find_level(model.values[model.columns[name]], cell) for cell in cells]
        rows[:, model.columns[name]] = np.array([*(FREE if v is None else v for v in found), FREE])[codes]
    layout = [model.columns.get(column.name, column) for column in columns]
    if source is None:
        return Suite(model, rows, Path(), True, layout, "", written)
    return replace(source, model=model, indices=rows, layout=layout, as_written=written)


def _lost_values(suite: Suite) -> NDArray[np.bool_]:
    """Tell which cells are free only because the model no longer has their value."""
    is_lost = np.zeros(suite.indices.shape, np.bool_)
    for name, (_, cells, codes) in suite.as_written.items():
        is_value = np.array([*(spell(cell).strip() not in ("", FREE_CELL) for cell in cells), False])
        is_lost[:, suite.model.columns[name]] = is_value[codes]
    is_lost &= suite.indices == FREE
    return is_lost


def _warn_of_renaming(suite: Suite, new_names: list[str]) -> None:
    """A column may be a new parameter under its old name if the names are alike, or the values the same."""
    own = {c.name: {spell(cell).strip() for cell in c.cells} - {""} for c in suite.own_columns}
    own.pop(MARK_COLUMN, None)
    for name in new_names[:_CELLS_IN_A_MARK]:
        values = set(map(spell, suite.model.values[suite.model.columns[name]]))
        same_values = [other for other, cells in own.items() if cells == values != {"false", "true"}]
        for close in get_close_matches(name, own, n=1) or same_values[:1]:
            warnings.warn(
                f"{name} is taken for a new parameter; if it is the column {close!r}, rename that and start again",
                stacklevel=3,
            )


def _mark(old: Suite, r: int, differs: NDArray[np.bool_], is_new: NDArray[np.bool_]) -> str:
    columns, notes = np.flatnonzero(differs).tolist(), []
    for column in columns[:_CELLS_IN_A_MARK]:
        name = old.model.names[column]
        level, written = old.indices[r, column], old.as_written.get(name)
        was = FREE_CELL if level == FREE else spell(old.model.values[column][level])
        if written is not None and written.codes[r] >= 0:
            was = spell(written.cells[written.codes[r]]).strip() or was
        notes.append(f"{name} is new" if is_new[column] else f"{name} was {was}")
    more = f" and {len(columns) - len(notes):,} more" if len(columns) > len(notes) else ""
    return f"changed: {', '.join(notes)}{more}"


def _marked(suite: Suite, marks: dict[int, str]) -> Suite:
    """An earlier mark stays until its owner clears it, since the row may not have been run since."""
    if not marks:
        return suite
    layout = list(suite.layout)
    known = {column for column in layout if isinstance(column, int)}
    last = max(place for place, column in enumerate(layout) if isinstance(column, int))
    layout[last + 1 : last + 1] = [column for column in range(len(suite.model.names)) if column not in known]
    place = next(
        (p for p, c in enumerate(layout) if isinstance(c, OwnColumn) and c.name == MARK_COLUMN), None
    )
    earlier = layout.pop(place) if place is not None else OwnColumn(MARK_COLUMN, [], np.full(len(suite), -1))
    assert isinstance(earlier, OwnColumn)
    before, codes = [*earlier.cells, None], earlier.codes.astype(np.int64)
    texts = [f"{before[codes[r]]}; {mark}" if before[codes[r]] else mark for r, mark in marks.items()]
    codes[list(marks)] = len(earlier.cells) + np.arange(len(marks))
    layout.insert(
        len(layout) if place is None else place, OwnColumn(MARK_COLUMN, earlier.cells + texts, codes)
    )
    return replace(suite, layout=layout)
