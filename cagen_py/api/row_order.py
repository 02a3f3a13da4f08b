"""The last steps of `generate` and `shrink`: put the rows best first, and keep only as many as are wanted."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

from ..algorithms.auto import DEFAULT_WORK
from ..algorithms.job import Job
from ..algorithms.opening import with_opening
from ..algorithms.ordering import allowance, ordered
from ..model.spec import checked_count
from ..model.values import Cells
from ..suites.array import CoveringArray
from ..support.errors import InputError, option
from .model import Model, as_model
from .options import Options
lazy from .verification import percent, verify


def opened(options: Options, job: Job, rows: Cells, searched: bool) -> tuple[Cells, list[int]]:
    return with_opening(job, rows, allowance(_work(options, searched)))


def in_best_order(
    model: Model, options: Options, rows: Cells, fixed: int, searched: bool, opening: Sequence[int] = ()
) -> Cells:
    """`opening` has places after the fixed rows."""
    places = [fixed + place for place in opening]
    return ordered(model, options.groups, rows, fixed, _work(options, searched), places)


def _work(options: Options, searched: bool) -> float:
    """A search that did not stop at the lower bound has spent its budget, which buys a better order too."""
    return options.pace.growth_work + searched * DEFAULT_WORK


def check_max_rows(max_rows: int | None, fixed: int) -> None:
    if max_rows is not None and checked_count(option("max_rows"), max_rows) < fixed:
        raise InputError(
            f"{option('max_rows', max_rows)} leaves no room for the {fixed:,} rows to extend and seed rows"
        )


def cut_short(array: CoveringArray, max_rows: int | None, lambda_: int) -> CoveringArray:
    if max_rows is None or len(array) <= max_rows:
        return array
    rows = array.indices[:max_rows].copy()
    report = verify(as_model(array.model), rows, array.strength, lambda_=lambda_)
    if not report:
        warnings.warn(
            f"the array is incomplete: its {max_rows:,} rows cover {percent(report.coverage)} of the tuples "
            f"and miss {report.missing_count:,}; {len(array):,} rows cover all",
            stacklevel=3,
        )
    suite = None if array.suite is None else array.suite.extended(rows)
    return replace(array, indices=rows, suite=suite, coverage=report.coverage)
