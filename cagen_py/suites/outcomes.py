"""Reading which rows of a suite passed and which failed, from a column of its own."""

import re
from collections.abc import Collection

from ..model.values import spell
from ..support.errors import InputError, option, suggestion
from .suite import OwnColumn, Suite

_PASSED = ("pass", "passed", "passes", "passing", "ok", "success", "succeeded", "successful")
_FAILED = ("fail", "failed", "fails", "failing", "failure", "error", "nok", "crash", "crashed", "timeout")
_NOT_RUN = ("", "skip", "skipped", "not run", "untested", "blocked", "cancelled", "canceled", "pending")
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
    for r, code in enumerate(codes):
        # With `failed` given, any other cell is a pass, but one such as "error" is surely not meant to be.
        if words[code] not in meanings and (not failed or words[code] in _FAILED):
            raise InputError(
                f"{suite.path.name}: row {r + 1}: is {spell(column.cells[code])!r:.60} a pass or a failure? "
                f"Write pass or fail, or name each cell that means a failure with {option('failed')}"
            )
    return [meanings.get(words[code], False) for code in codes]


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
