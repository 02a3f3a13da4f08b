"""`hpo.optimize`: a covering array, then guided rounds, for any Python function."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, cast

import cagen_py
from cagen_py.support.errors import InputError, option, suggestion

from ..evaluation.function import SIGNS, FunctionObjective, oriented
from ..evaluation.search import Search
from ..evaluation.trial import best_trial
from ..executors.base import core_budget, describe
from ..executors.pickling import dumps
from ..learners.params import Params
from ..runs.spreadsheet import write_trials
from ..runs.store import STORE, Store, read_fact
from ..runs.summary import Summary
from ..samplers.guided import SEARCH_LEVELS
from ..samplers.refining import RefiningSampler
from ..space.readers import SpaceSource, load_space
from ..space.space import Constraint, Space, listed
from .fingerprint import fingerprint
from .folder import default_folder, digest, open_run
from .options import File, Listener, Options
from .searches import check_limits, describe_search, search_notes

BUDGET = 50
_KIND = "optimize"
_FUNCTION, _LIMITS = "function", "limits"  # Facts in the store: its fingerprint, and those of the summary.


def optimize(
    function: Callable[[Params], Any],
    space: SpaceSource,
    budget: int | None = None,
    *,
    direction: str = "minimize",
    seconds: float | None = None,
    constraints: Iterable[Constraint] = (),
    seed: int = 0,
    jobs: int | None = 1,
    scheduler: str | None = None,
    out: File | None = None,
    notify: Listener | None = None,
    progress: Listener | None = None,
) -> Summary:
    """Search for a function's best parameters. The summary has `best_params` and `best_value`.

    function: Takes a dict of parameters and returns a number. A call that raises, returns NaN, infinity or no
        number, or kills its worker is a failed trial. If all fail, `InputError` is raised.
    space: A space file, or a mapping as it would hold.
    budget: Call the function so many times; by default 50, unless `seconds` is given.
    direction: "minimize" or "maximize". Scores keep the function's own sign either way.
    seconds: Search for so long. With a budget too, the first to run out ends the search. With one job, a call
        under way is finished.
    constraints: Rules that every call meets, besides the space's own: text, or functions of parameters.
    seed: Seeds the array and the search. The same seed and number of workers give the same trials.
    jobs: Calls at a time, each in a process. With 1, the function runs in this thread. With N, a call is chosen
        without the results of the N-1 before it.
    scheduler: The address of a Dask scheduler, whose workers then make the calls.
    out: The run's folder; by default one under `runs/`. The same call resumes it, and a larger budget or more
        seconds extend it.
    notify: Called with each note.
    progress: Called with a line of progress.

    A folder made with another function, space, direction or seed is refused. A function is known by its code and
    by the values that it reads: defaults, closures, globals, a partial's arguments and an object's attributes.
    Values that change while it runs, such as a counter, do not count. Nor do files, or what it reaches through a
    module's name (`module.helper`): if those change, give another `out`.
    """
    options = Options.among(locals())
    _check(function, direction, options)
    check_limits(budget, seconds)
    budget = BUDGET if budget is None and seconds is None else budget
    rules = listed(constraints)
    searched, sign = _constrained(space, rules), SIGNS[direction]
    source = dict(space) if isinstance(space, Mapping) else Path(space).read_bytes()
    settings = {"kind": _KIND, "direction": direction, "seed": int(seed)} | {
        "space": digest(fingerprint([source, rules], "space"))
    }
    parts = fingerprint(function, _FUNCTION)
    options = replace(options, out=out or _own_folder(settings, parts))

    with (
        open_run(FunctionObjective(function), _KIND, settings, options) as (loop, store),
        _recognising(store, function, parts),
    ):
        limits = [budget and int(budget), seconds and float(seconds)]
        is_finished = store.get("summary") and store.get(_LIMITS) == limits
        if not is_finished:
            store.put("summary", None)
        sampler = RefiningSampler(searched, loop.objective, seed=seed, sign=sign, workers=loop.workers)
        search = Search(loop, _KIND, sampler, budget=budget)
        trials = loop.trials_of(_KIND) if is_finished else search.run(seconds)
        write_trials(trials, store.folder / "trials.csv")
        if not is_finished:
            ranked = oriented(trials, sign)
            summary = describe_search(searched, ranked, _KIND, sign) | {
                "kind": _KIND,
                "direction": direction,
                "best_value": sign * cast(float, best_trial(ranked).score),
                "search_seconds": loop.clock(),
                "notes": search_notes(search, sampler, trials),
            }
            store.put(_LIMITS, limits)
            store.put("summary", summary)
            for note in summary["notes"] if notify else ():
                cast(Listener, notify)(note)
        return cast(Summary, store.get("summary")) | {"fits": loop.fits, "folder": str(store.folder)}


def _check(function: object, direction: object, options: Options) -> None:
    if not callable(function):
        raise InputError(f"{option('function')} must be callable, not {function!r:.60}")
    if direction not in list(SIGNS):
        raise InputError(
            f"{option('direction')} cannot be {direction!r:.60}{suggestion(str(direction), SIGNS)}"
        )
    if options.scheduler is not None or core_budget(options.jobs) > 1:
        try:
            dumps(function)
        except Exception as error:
            raise InputError(
                f"the function cannot be sent to workers ({describe(error)}); use {option('jobs', 1)}"
            ) from None


def _constrained(source: SpaceSource, rules: list[Constraint]) -> Space:
    if not isinstance(source, Mapping | str | os.PathLike):
        raise InputError(f"{option('space')} must be a mapping or a file, not {source!r:.60}")
    space = load_space(source, SEARCH_LEVELS)
    if not rules:
        return space
    rules = [*space.constraints, *rules]
    if isinstance(source, Mapping):
        spec = source if "parameters" in source else {"parameters": source}
    elif Path(source).suffix.lower() == ".json":
        spec = cagen_py.read_spec(source)
    else:
        return Space(space.parameters, rules, strength=space.strength)
    return load_space({**spec, "constraints": rules}, SEARCH_LEVELS)


def _changed(known: Mapping[str, str] | None, parts: Mapping[str, str]) -> list[str]:
    return [path for path, stored in (known or {}).items() if parts.get(path) != stored]


def _own_folder(settings: Mapping[str, Any], parts: Mapping[str, str]) -> Path:
    """Return the first default folder that is free or this function's. Closures may share their code."""
    folders = (default_folder(_KIND, [settings, parts[_FUNCTION], number]) for number in count())
    return next(
        one for one in folders if not (one / STORE).exists() or not _changed(read_fact(one, _FUNCTION), parts)
    )


@contextmanager
def _recognising(store: Store, function: object, parts: Mapping[str, str]) -> Iterator[None]:
    """Refuse another function's run. What a function changes as it runs, such as a counter, does not count."""
    known = store.get(_FUNCTION) or parts
    if changed := _changed(known, parts):
        raise InputError(
            f"{store.folder}: this run was made with another function ({changed[0]} differs); "
            f"give {option('out')} another folder"
        )
    store.put(_FUNCTION, known)
    try:
        yield
    finally:
        after = fingerprint(function, _FUNCTION)
        store.put(_FUNCTION, {path: stored for path, stored in known.items() if after.get(path) == stored})
