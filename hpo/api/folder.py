"""Opening a run: its folder, its workers and its loop."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..evaluation.loop import Loop
from ..evaluation.objective import Objective
from ..executors import start_executor
from ..executors.base import Executor, core_budget
from ..runs.store import Store, open_store
from ..space.space import Space
from .options import Options


@contextmanager
def open_run(
    objective: Objective, name: str, settings: Mapping[str, Any], options: Options
) -> Iterator[tuple[Loop, Store]]:
    """Start or resume a run. `settings` is all that its results depend on."""
    folder = options.out or default_folder(name, settings)
    with (
        open_store(folder, settings) as store,
        _workers(objective, options) as executor,
    ):
        loop = Loop(executor, store, options.progress)
        if loop.trials and options.notify:
            options.notify(f"Resuming {folder}, which holds {len(loop.trials):,} trials.")
        yield loop, store


def _workers(objective: Objective, options: Options) -> Executor:
    if objective.needs_callers_thread and options.scheduler is None and core_budget(options.jobs) == 1:
        return Executor(objective)
    threads = objective.tunable.runs_in_threads
    return start_executor(objective, options.jobs, threads=threads, scheduler=options.scheduler)


def default_folder(name: str, identity: Any) -> Path:
    return Path("runs", f"{name}-{digest(identity)[:8]}")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def space_digest(space: Space) -> str:
    levels = {one.name: [level.probes(9) for level in one.levels] for one in space.parameters}
    rules = [getattr(constraint, "__qualname__", constraint) for constraint in space.constraints]
    return digest([levels, rules, space.strength])
