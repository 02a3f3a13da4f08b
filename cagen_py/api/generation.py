"""`generate` and `shrink`: check a request, run the algorithms, and finish the array."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

import numpy as np

from ..algorithms.bound import lower_bound
from ..algorithms.ipog import ALGORITHMS, grow
from ..algorithms.job import Job
from ..algorithms.seed_rows import distinct_rows, with_seed_rows
from ..formats.python_rules import Constraint
from ..model.spec import Parameters
from ..model.tuple_counts import require_room
from ..model.values import FREE, Cells
from ..suites.array import CoveringArray
from ..suites.python_rows import Rows, as_levels, matching_rows
from ..suites.suite import Suite
from ..support.errors import InputError, suggestion
from ..support.progress import Progress
from .model import Model, as_model
from .options import Options
from .row_order import check_max_rows, cut_short, in_best_order, opened
lazy from .submodels import generate_with_setups, shrink_with_setups
lazy from .verification import verify


def generate(
    model: Model | Parameters,
    strength: int | None = None,
    *,
    constraints: Iterable[Constraint] = (),
    groups: Iterable[Mapping[str, Any]] = (),
    seeds: Iterable[Mapping[str, object]] = (),
    extend: Rows | Suite | None = None,
    lambda_: int = 1,
    algorithm: str = "auto",
    seed: int = 0,
    time: float | None = None,
    threads: int | None = None,
    keep_free: bool = False,
    best_first: bool = True,
    max_rows: int | None = None,
    progress: Progress | None = None,
) -> CoveringArray:
    """Return rows that hold every allowed combination of `strength` parameters' values.

    model: A `Model`, a mapping from names to values, or a list of level counts.
    strength: By default the model's, or 2.
    constraints, groups, seeds: They add to the model's own.
    extend: Rows that are kept and come first. Only what they lack is added.
    lambda_: How many rows must hold each combination. Rows may repeat.
    algorithm: "auto", or one greedy algorithm alone: "fipog" (or "ipog"), "fipog-f" or "fipog-f2".
    seed: Another seed usually gives another array.
    time: Seconds for "auto" to spend, unless it meets the lower bound. Ctrl-C then returns the best array so far.
        Without it the work is counted, so that a seed repeats.
    threads: Cores to use; by default all.
    keep_free: Leave a cell free where any value would do. Otherwise such cells even out each column's values.
        Under rules that are solved as clauses, a cell may be filled although it could have stayed free.
    best_first: Put the new rows that cover most first. An array too long for that stays as it was grown, which is
        roughly best first too.
    max_rows: Keep only the first so many rows, with a warning if they miss tuples. A larger number only adds
        rows.
    progress: Called with a line of progress.
    """
    model, algorithm = as_model(model).adding(constraints, groups, seeds), _checked_algorithm(algorithm, time)
    options = Options(model, strength, lambda_, seed, time, threads, keep_free, progress)
    if model.rules:
        options.pace.report("compiling the rules")
    for group in options.groups:
        require_room(model.compiled_rules.possible_levels().tolist(), group, options.times)
    given, suite = _levels_and_suite([] if extend is None else extend, model)
    rows, distinct = with_seed_rows(model, model.compiled_rules, given), distinct_rows(model, given)
    check_max_rows(max_rows, fixed := len(rows))
    if impossible := model.impossible_values():
        more = f" and {len(impossible) - 10} more" if len(impossible) > 10 else ""
        warnings.warn(f"the rules never allow {model.describe(impossible[:10])}{more}", stacklevel=2)
    if model.submodels:
        solve = partial(generate, algorithm=algorithm, seed=seed, threads=threads, progress=progress)
        rows, bound = generate_with_setups(
            model,
            options.strength,
            rows,
            solve,
            time,
            lambda_=lambda_,
            keep_free=keep_free,
            best_first=best_first,
        )
        suite = None if suite is None else suite.extended(rows)
        return cut_short(CoveringArray(model, rows, options.strength, bound, suite), max_rows, lambda_)
    bounds, opening, searched = list[int](), list[int](), False
    for stage in model.stages():
        takes_part = stage.allows(rows)
        job = options.job(stage, rows[takes_part], distinct)
        if algorithm == "auto":
            solved, bound = options.auto(job).generate()
        else:
            solved = grow(job, job.fixed, algorithm, options.pace)
            bound = lower_bound(job, solved)
        solved, searched = _relabelled(job, solved), algorithm == "auto" and len(solved) > bound
        if best_first and not (keep_free or bounds):
            solved, opening = opened(options, job, solved, searched)
        solved = options.settled(job, solved)
        rows[takes_part] = solved[: len(job.fixed)]
        rows = np.concatenate([rows, solved[len(job.fixed) :]]) if len(rows) else solved
        bounds.append(bound)
    if best_first:
        rows = in_best_order(model, options, rows, fixed, searched, opening)
    suite = None if suite is None else suite.extended(rows)
    return cut_short(CoveringArray(model, rows, options.strength, max(bounds), suite), max_rows, lambda_)


def shrink(
    model: Model | Parameters,
    rows: Rows | Suite,
    strength: int | None = None,
    *,
    lambda_: int = 1,
    seed: int = 0,
    time: float | None = None,
    threads: int | None = None,
    keep_free: bool = False,
    progress: Progress | None = None,
) -> CoveringArray:
    """Return an array with no more rows than the sound array `rows`. Its options are those of `generate`.

    It changes cells as well as removing rows, and keeps the model's rules, groups and seed rows. The result comes
    best first, unless `rows` is a `Suite` with columns of its own. Those are emptied in the rows that changed.
    """
    model = as_model(model)
    options = Options(model, strength, lambda_, seed, time, threads, keep_free, progress)
    cells, suite = _levels_and_suite(rows, model)
    if not (report := verify(model, cells, options.strength, lambda_=lambda_, progress=progress)):
        raise InputError(
            f"only a sound array can be shrunk; verify says: {str(report).splitlines()[1].strip()}"
        )
    if model.submodels:
        solve = partial(
            shrink,
            lambda_=lambda_,
            seed=seed,
            time=time,
            threads=threads,
            keep_free=keep_free,
            progress=progress,
        )
        return shrink_with_setups(model, options.strength, cells, suite, solve)
    pinned, bounds = np.full_like(cells, FREE), []
    for wanted in model.seeds:
        holder = pinned[matching_rows(cells, wanted.levels).argmax()]
        np.maximum(holder, np.array(wanted.levels, np.int16), out=holder)
    distinct, seed_rows = distinct_rows(model, cells[:0]), int((pinned != FREE).any(axis=1).sum())
    for stage in model.stages():
        takes_part = stage.allows(cells)
        is_pinned = takes_part & (pinned != FREE).any(axis=1)
        job = options.job(stage, pinned[is_pinned], distinct)
        pinned_first = np.concatenate([cells[is_pinned], cells[takes_part & ~is_pinned]])
        solved, bound = options.auto(job).shrink(pinned_first)
        solved = options.settled(job, solved)
        cells = np.concatenate([solved, cells[~takes_part]])
        pinned = np.concatenate([solved, pinned[~takes_part]])
        bounds.append(bound)
    if suite is None or not suite.own_columns:  # A suite with ids or results keeps its owner's order.
        cells = in_best_order(model, options, cells, seed_rows, len(cells) > max(bounds))
    if suite is not None:
        if suite.own_columns and len(cells) == len(suite) and FREE not in suite.indices:
            cells = suite.indices  # Changed rows would lose their own cells, and nothing be gained.
        suite = suite.rearranged(cells)
    return CoveringArray(model, cells, options.strength, max(bounds), suite)


def _levels_and_suite(rows: Rows | Suite, model: Model) -> tuple[Cells, Suite | None]:
    """Return the rows as levels of this model, and the suite that they are, if any."""
    if isinstance(rows, Suite):
        rows = CoveringArray(rows.model, rows.indices, 0, 0, rows)
    cells = as_levels(rows, model)
    if not isinstance(rows, CoveringArray) or rows.suite is None:
        return cells, None
    names = rows.suite.model.names
    layout = [model.column(names[c], "the suite") if isinstance(c, int) else c for c in rows.suite.layout]
    return cells, replace(rows.suite, model=model, indices=cells, layout=layout)


def _checked_algorithm(name: str, time: float | None) -> str:
    algorithm = "fipog" if str(name).lower() == "ipog" else str(name).lower()
    if algorithm not in (known := ("auto", *ALGORITHMS)):
        raise InputError(f"there is no algorithm {name!r}{suggestion(algorithm, known)}")
    if time is not None and algorithm != "auto":
        raise InputError(f"{algorithm} runs alone and takes no time limit; use the algorithm auto")
    return algorithm


def _relabelled(job: Job, rows: Cells) -> Cells:
    """Shuffle the levels of columns that nothing singles out, so that each seed gives another array."""
    if job.seed:
        random = Random(job.seed)
        for column in np.flatnonzero(~job.constraints.constrained & (job.fixed == FREE).all(axis=0)):
            shuffled = sorted(range(job.model.levels[column]), key=lambda _: random.random())
            rows[:, column] = np.array([*shuffled, FREE], np.int16)[rows[:, column]]
    return rows
