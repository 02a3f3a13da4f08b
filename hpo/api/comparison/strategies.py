"""The strategies of a comparison, and the candidates that each tries in each run.

Within a run, a row of levels stands for the same drawn values whichever strategy picks it. Strategies then
differ only in the rows that they pick, and every array's fits are among the grid's.
"""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cagen_py.support.errors import InputError, option, suggestion
from hpo.learners.params import Params
from hpo.samplers.random_rows import random_rows
from hpo.space.space import MAX_CANDIDATES, Candidate, Rows, Space

STRENGTHS = (2, 3, 4)
SKIPPABLE = (*(f"t={strength}" for strength in STRENGTHS), "grid", "random", "tune")


@dataclass(frozen=True)
class Strategy:
    name: str
    kind: str  # "array", "imported", "grid", "random" or "tune".
    rows: Rows  # Random search and a tune have none of their own.
    budget: int  # Candidates in a whole run.
    tried: int  # How many of them are evaluated.
    strength: int | None = None

    @property
    def is_sampled(self) -> bool:
        return self.tried < self.budget

    def sampled(self, most: int | None) -> Strategy:
        return self if most is None or self.kind == "tune" else replace(self, tried=min(self.budget, most))


def choose_strategies(
    space: Space,
    *,
    arrays: Sequence[str | os.PathLike[str]],
    cells: str,
    budgets: Sequence[int],
    skip: Collection[str],
    seed: int,
) -> tuple[list[Strategy], list[str]]:
    """Return the strategies in the order of the table, and notes on them."""
    if unknown := next((name for name in skip if name not in SKIPPABLE), None):
        raise InputError(f"{option('skip')}: unknown strategy {unknown!r}{suggestion(unknown, SKIPPABLE)}")
    notes = []

    def listed(name: str, kind: str, rows: Rows, strength: int) -> Strategy:
        return Strategy(name, kind, rows, len(rows), len(rows), strength)

    imported, names = [], [Path(path).name for path in arrays]
    for path, name in zip(arrays, names, strict=True):
        rows = space.read_array(path, seed, cells)
        strength = space.strength_of(rows)
        imported.append(
            listed(f"file {name if names.count(name) == 1 else path}", "imported", rows, strength)
        )
        covers = f"has strength {strength}" if strength else "does not even hold every level"
        notes.append(f"Verified {path}: {len(rows):,} rows; in this space it {covers}.")
    ours = [
        listed(f"t={strength}", "array", space.array(strength, seed), strength)
        for strength in STRENGTHS
        if f"t={strength}" not in skip and strength < len(space.names)
    ]
    if len(space.names) <= STRENGTHS[-1]:
        notes.append(
            f"With {len(space.names)} parameter(s), an array of strength {len(space.names)} is the grid."
        )
    chosen = [*ours, *{one.name: one for one in imported}.values()]

    nothing = np.zeros((0, len(space.names)), dtype=np.int32)
    tunes = [Strategy(f"tune {n}", "tune", nothing, n, n) for n in sorted(set(budgets)) if "tune" not in skip]
    sizes = sorted({one.budget for one in (*chosen, *tunes)}) if "random" not in skip else []
    grid_size = space.grid_size
    if grid_size <= MAX_CANDIDATES:
        grid = listed("grid", "grid", space.grid(), len(space.names))
        chosen, grid_size = chosen + [grid] * ("grid" not in skip), grid.budget
    elif "grid" not in skip:
        notes.append(f"The full grid is left out: its {grid_size:,} rows are over {MAX_CANDIDATES:,}.")
    chosen += [Strategy(f"random {n}", "random", nothing, n, n) for n in sizes if n < grid_size]
    if not chosen and not tunes:
        raise InputError("no strategy is left to compare; skip fewer")
    return chosen + tunes, notes


class Draws:
    """One run's candidates. They come in random order, so that the first few are a random sample."""

    def __init__(self, space: Space, spell: Callable[[Params], Params], seed: int, run: int) -> None:
        self._space, self._spell, self._seed, self._run = space, spell, seed, run
        self._known: dict[tuple[int, ...], Candidate] = {}

    def of(self, strategy: Strategy, count: int | None = None) -> list[Candidate]:
        """Return the first `count` of a strategy's candidates; by default, those that it evaluates."""
        count = strategy.tried if count is None else min(count, strategy.budget)
        rng = np.random.default_rng([self._seed, self._run])
        if strategy.kind == "random":
            return list(map(self._candidate, random_rows(self._space, count, rng)))
        return [self._candidate(tuple(row)) for row in rng.permutation(strategy.rows)[:count].tolist()]

    def _candidate(self, row: tuple[int, ...]) -> Candidate:
        if row not in self._known:
            levels = dict(zip(self._space.names, row, strict=True))
            params = self._space.draw(levels, np.random.default_rng([self._seed, self._run, *row]))
            self._known[row] = Candidate(self._spell(params), levels, self._run)
        return self._known[row]
