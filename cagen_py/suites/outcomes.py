"""Reading which rows of a suite passed and which failed, from a column of its own."""

import re
import warnings
from collections.abc import Collection

from ..model.values import spell
from ..support.errors import InputError, option, suggestion
from .suite import MARK_COLUMN, OwnColumn, Suite

_PASSED = ("pass", "passed", "passes", "passing", "ok", "success", "succeeded", "successful")
_FAILED = ("fail", "failed", "fails", "failing", "failure", "error", "nok", "crash", "crashed", "timeout")
_NOT_RUN = (
    *("", "skip", "skipped", "not run", "untested", "blocked", "cancelled", "canceled", "pending"),
    *("n/a", "todo", "to do", "no run", "not tested", "not executed"),  # As test managers export it.
)
# A verdict with a remark, such as "Failed (BUG-12)". "failed: 0" is a count.
_REMARKED = re.compile(r"(pass(?:ed)?|fail(?:ed)?|skipped|blocked)\s*(?:[(.!]|[:-]\s*[^\d\s])")
_YES, _NO = ("true", "yes", "y", "1"), ("false", "no", "n", "0")


def outcomes_in(suite: Suite, name: str, failed: Collection[str] = ()) -> list[bool | None]:
    """Tell for each row whether it failed, or give None if it was not run.

    `failed` lists the cells that mean a failure. Without it they must be words such as pass and fail, or truth
    values in a column that is itself called `passed` or `failed`: elsewhere, 1 could mean either.
    """
    column = _column(suite, name)
    meanings: dict[str, bool | None] = dict.fromkeys(_NOT_RUN)
    if failed:
        meanings |= dict.fromkeys(map(_word, failed), True)
    else:
        meanings |= dict.fromkeys(_PASSED, False) | dict.fromkeys(_FAILED, True)
        if (of_yes := meanings.get(_word(name))) is not None:
            meanings |= dict.fromkeys(_YES, of_yes) | dict.fromkeys(_NO, not of_yes)
    words, codes = [*map(_word, column.cells), ""], column.codes.tolist()
    words = [
        found[1] if word not in meanings and (found := _REMARKED.match(word)) else word for word in words
    ]
    for r, code in enumerate(codes):
        # With `failed` given, any other cell is a pass, but one such as "error" is surely not meant to be.
        if words[code] not in meanings and (not failed or words[code] in _FAILED):
            raise InputError(
                f"{suite.path.name}: row {r + 1}: is {spell(column.cells[code])!r:.60} a pass or a failure? "
                f"Write pass or fail, or name each cell that means a failure with {option('failed')}"
            )
    outcomes = [meanings.get(words[code], False) for code in codes]
    _warn_of_old_results(suite, outcomes)
    return outcomes


def _warn_of_old_results(suite: Suite, outcomes: list[bool | None]) -> None:
    for name, cells, codes in suite.own_columns:
        changed = {code for code, cell in enumerate(cells) if name == MARK_COLUMN and "changed:" in str(cell)}
        marked = [r for r, code in enumerate(codes.tolist()) if code in changed and outcomes[r] is not None]
        if marked:
            warnings.warn(
                f"{suite.path.name}: row {marked[0] + 1}{f' and {len(marked) - 1:,} more' * (len(marked) > 1)}: "
                f"the outcome may be from before `update` changed the row; clear it, or else clear {MARK_COLUMN}",
                stacklevel=3,
            )


def _column(suite: Suite, name: str) -> OwnColumn:
    own = suite.own_columns
    found = [c for c in own if c.name == name] or [c for c in own if _word(c.name) == _word(name)]
    if len(found) != 1:
        cause = "is a parameter" if name in suite.model.columns else "comes twice" if found else "is missing"
        hint = "" if found else suggestion(name, [column.name for column in own])
        raise InputError(f"{suite.path.name}: the column of outcomes, {name!r}, {cause}{hint}")
    return found[0]


def _word(cell: object) -> str:
    return "" if cell is None else re.sub(r"(?<=\d)[.,]0+$", "", spell(cell).strip().casefold())
