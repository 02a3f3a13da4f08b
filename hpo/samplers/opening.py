"""The covering array that opens a guided search."""

from collections.abc import Mapping, Sequence

from ..space.domains import Choice, Domain
from ..space.space import Candidate, Space
from .axes import Axis
from .learning_rates import LearningRates


def opening_array(
    space: Space,
    axes: Mapping[str, Axis],
    size: str | None,
    rates: LearningRates | None,
    room: int,
    seed: int,
) -> tuple[list[Candidate], bool]:
    """Return the rows of a pairwise array, and whether levels were merged to fit it into `room` rows."""
    recut: dict[str, Sequence[Domain]] = {}
    if size:  # Every size is read off one curve.
        recut[size] = [Choice(axes[size].values)]
    if rates and any(one.is_whole and one.name == rates.axis.name for one in space.parameters):
        recut[rates.axis.name] = rates.opening_levels()
    merged, strength = False, space.strength or 2
    for most in (None, 3, 2):
        if most:
            bands = {
                parameter.name: axes[parameter.name].bands(most)
                for parameter in space.parameters
                if axes[parameter.name].ordered and len(recut.get(parameter.name, parameter.levels)) > most
            }
            recut, merged = recut | bands, merged or bool(bands)
        cut = space.with_levels(recut)
        # Shrinking would take longer than the trials that it saves, but the best binary array is constructed.
        is_plain = strength == 2 and not space.constraints and all(len(p.levels) <= 2 for p in cut.parameters)
        rows = cut.array(strength, seed, algorithm="auto" if is_plain else "fipog")
        if len(rows) <= room:
            break
    if not space.constraints:  # A constraint might need the part of a level that this leaves out.
        drawn = [one for one in cut.parameters if one.is_drawn and axes[one.name].regrets.any()]
        cut = cut.with_levels({one.name: list(map(axes[one.name].likeliest, one.levels)) for one in drawn})
    return cut.candidates(rows, 1, seed), merged
