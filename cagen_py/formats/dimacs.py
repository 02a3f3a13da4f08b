"""DIMACS CNF. Each variable is a Boolean parameter, hidden if a `c p show` or `c ind` line leaves it out.

The values are `false` and `true`. Names come from lines such as `c 7 NAME`, or else are like `x7`, and a name
that comes twice gets `#7`. A count of clauses that differs from the `p cnf` line is refused.
"""

import re
from collections import Counter
from collections.abc import Iterator

from ..model.spec import ModelSpec, checked_count
from ..support import limits
from ..support.errors import InputError
from .booleans import Booleans
from .model_file import ModelFile

Line = tuple[int, str]

_HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,12})\s+([0-9]{1,12})", re.IGNORECASE)
_SHOWN = re.compile(r"c\s+(?:p\s+show\b|ind(?=\s+-?[0-9]))(.*)")
_NAMED = re.compile(r"c\s+([0-9]{1,12})\$?\s+(.+)")  # Some tools mark their own variables with $.
_KCONFIG_TYPE = re.compile(r"\s(bool|nonbool|choice_bool|hidden_bool)(\s|$)")


def read(file: ModelFile) -> ModelSpec:
    path = file.path
    comments: list[Line] = []
    body: list[Line] = []
    for line, item in enumerate(map(str.strip, file.text.split("\n")), 1):
        if item == "%":  # SATLIB's files end so.
            break
        if item:
            (comments if item[0] == "c" else body).append((line, item))
    line, item = body[0] if body else (1, "")
    if not (header := _HEADER.fullmatch(item)):
        raise InputError(f"{path}:{line}: expected `p cnf VARIABLES CLAUSES`, not {item!r:.60}")
    count = checked_count(f"{path}:{line}: the number of variables", int(header[1]), limits.MAX_PARAMETERS)
    booleans = Booleans(path, _names(comments, count), _hidden(comments, count, path))
    clauses = list(_clauses(body[1:], count, path))
    if len(clauses) != int(header[2]):
        raise InputError(f"{path}:{line}: {header[2]} clauses are announced, but {len(clauses)} follow")
    return booleans.model(booleans.clause(literals, line) for line, literals in clauses)


def _names(comments: list[Line], count: int) -> list[str]:
    given = {
        int(match[1]): _KCONFIG_TYPE.split(match[2], maxsplit=1)[0].strip()
        for _, item in comments
        if (match := _NAMED.fullmatch(item))
    }
    names = [given.get(variable, f"x{variable}") for variable in range(1, count + 1)]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name}#{variable}" for variable, name in enumerate(names, 1)]


def _hidden(comments: list[Line], count: int, path: str) -> set[int]:
    lists = [(line, match[1]) for line, item in comments if (match := _SHOWN.fullmatch(item))]
    hidden = set(range(1, count + 1)) if lists else set()
    for line, listed in lists:
        for word in listed.split():
            if not re.fullmatch("[0-9]{1,12}", word) or int(word) > count:
                raise InputError(f"{path}:{line}: {word!r:.60} is not a variable from 1 to {count}")
            hidden.discard(int(word))
    return hidden


def _clauses(lines: list[Line], count: int, path: str) -> Iterator[tuple[int, list[int]]]:
    """Yield each clause with its first line. One may span lines, and a line may hold several."""
    known = {str(literal): literal for literal in range(-count, count + 1)}
    pending: list[int] = []
    first = 0
    for line, item in lines:
        for word in item.split():
            if (literal := known.get(word)) is None:
                raise InputError(
                    f"{path}:{line}: expected a variable from 1 to {count}, its negative, or 0, not {word!r:.60}"
                )
            first = first or line
            if literal:
                pending.append(literal)
            else:
                yield first, pending
                pending, first = [], 0
    if pending:
        raise InputError(f"{path}:{first}: the last clause does not end in 0; is the file cut short?")
