"""Random search's rows of levels."""

import numpy as np

from cagen_py.support.errors import InputError, option

from ..space.space import MAX_CANDIDATES, Space

_ROUNDS, _ROWS_A_ROUND = 100, 20_000  # Constraints that allow less than this can find are too tight.


def random_rows(space: Space, count: int, rng: np.random.Generator) -> list[tuple[int, ...]]:
    """Draw allowed rows without replacement."""
    if space.grid_size <= MAX_CANDIDATES:
        return list(map(tuple, rng.permutation(space.grid())[:count].tolist()))
    found: dict[tuple[int, ...], None] = {}
    for _ in range(_ROUNDS):
        rows = rng.integers(space.model.levels, size=(_ROWS_A_ROUND, len(space.names)))
        found |= dict.fromkeys(map(tuple, rows[space.model.allows(rows)].tolist()))
        if len(found) >= count:
            return list(found)[:count]
    raise InputError(
        f"the constraints allow too few rows for random search to find; add {option('skip', 'random')}"
    )
