"""The models to cover in turn."""

from __future__ import annotations

from ..api.model import Model
from ..support.errors import InputError


def stages(model: Model) -> list[Model]:
    """Return the model's stages, without the one for rows with no negative value if the rules allow none."""
    model.impossible_values()  # A contradiction among the user's own rules is raised here.
    found = model.stages()
    try:
        found[0].impossible_values()
    except InputError as error:
        if "contradict" not in str(error).partition(":")[0]:
            raise
        return found[1:]
    return found
