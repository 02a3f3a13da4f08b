"""`hpo tune`: a covering array, then guided rounds, with every candidate raced."""

from __future__ import annotations

import math
from typing import Any

from cagen_py import InputError

from .conclusion import Summary, conclude
from .data.sources import Data
from .effects import estimate_effects
from .evaluator import Evaluator
from .learners import builtin
from .learners.base import SIZE, is_count
from .presets import WIDE
from .search.rounds import SEARCH_LEVELS, Search
from .space import Space
from .space_readers import SpaceSource, load_space
from .study import Options, Study, digest

BUDGET = 60
_LEAST_BUDGET = 16


def tune(
    model: str,
    data: Data | None = None,
    target: str | None = None,
    *,
    budget: int | None = None,
    seconds: float | None = None,
    space: SpaceSource | None = None,
    **options: Any,
) -> Summary:
    """Search until `budget` candidates are tried or `seconds` have passed, and return what `--json` prints."""
    builtin(model)
    chosen = Options(data, target, **options)
    if budget is not None and not is_count(budget):
        raise InputError(f"--budget must be a whole number of at least 1, not {budget}")
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError(f"--time must be a number of seconds above 0, not {seconds}")
    searched = tuning_space(model, space)
    if budget is None and seconds is None:
        budget = BUDGET if space is None else default_budget(load_space(space))

    study = Study(model, chosen)
    check_names(study, searched)
    settings = {"budget": budget, "time": seconds, "space": space_digest(searched)}
    with study.open("tune", settings) as evaluator:
        search = tuning_search(study, searched, evaluator, budget, any_defaults=space is None)
        finished = evaluator.store and evaluator.store.get("summary")
        trials = search.run(0 if finished else seconds)
        for text in search.notes():
            study.note(text)
        details = {
            "strategy": search.strategy,
            "defaults": any(trial.race["kind"] == "default" for trial in trials),
            "rows": sum(trial.race["kind"] == "array" for trial in trials),
            "stopped": sum(trial.state == "stopped" for trial in trials),
        }
        return conclude(study, evaluator, trials, details | estimate_effects(searched, trials))


def default_budget(space: Space) -> int:
    """Return BUDGET, or less for a space of listed levels whose grid is too small to warrant it."""
    if any(parameter.is_whole for parameter in space.parameters):
        return BUDGET
    return min(BUDGET, max(_LEAST_BUDGET, round(1.5 * math.sqrt(space.grid_size))))


def check_names(study: Study, space: Space) -> None:
    """Refuse a misspelt name, an unusable value or an oversized model before a folder is made."""
    values = {
        one.name: [value for level in one.levels for value in level.probes(3)] for one in space.parameters
    }
    study.learner.check_size(values, len(study.splits.train), study.classes)
    for given, probes in values.items():
        spelled = {name for value in probes for name in study.spell({given: value})}
        if SIZE in spelled - {given}:
            raise InputError(f"in the space, call {given!r} by its other name, {SIZE!r}")


def space_digest(space: Space) -> str:
    levels = {one.name: [level.probes(9) for level in one.levels] for one in space.parameters}
    rules = [getattr(constraint, "__qualname__", constraint) for constraint in space.constraints]
    return digest([levels, rules, space.strength])


def tuning_space(model: str, source: SpaceSource | None) -> Space:
    """Return the space to tune. A booster's always has a number of trees for its curve to choose."""
    space = load_space(WIDE[model] if source is None else source, SEARCH_LEVELS)
    if builtin(model).rate_name and SIZE not in space.names:
        space = space.with_parameters(load_space({SIZE: WIDE[model][SIZE]}, 1).parameters)
    return space


def tuning_search(
    study: Study,
    space: Space,
    evaluator: Evaluator,
    budget: int | None,
    seed: int | None = None,
    strategy: str = "tune",
    any_defaults: bool = False,
) -> Search:
    """Return a study's search, ready to run. Several may share an evaluator, each under its own `strategy`."""
    seed = study.options.seed if seed is None else seed
    return Search(
        space,
        evaluator,
        spell=study.spell,
        budget=budget,
        seed=seed,
        strategy=strategy,
        any_defaults=any_defaults,
    )
