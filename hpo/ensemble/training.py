"""`hpo ensemble` from start to end."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from cagen_py import InputError, suggestion

from ..conclusion import Summary, describe_data
from ..data.preparation import Preparation
from ..learners.base import SIZE, Params, is_count
from ..model_files import save_manifest
from ..study import Options, Study
from ..workers import MAX_THREADS, core_budget
from .experiment import EXPERIMENTS, Design, Experiment, deal_shards
from .settings import PRESETS, check_unseen, preset_params, winning_run
from .voting import VOTES

MAX_SHARDS = 1000
_FIXED_OPTIONS = ("cv", "metric", "protocol")


def prepare(options: Options) -> tuple[Study, Preparation]:
    """Load and split the table, and learn category codes and medians from its training rows."""
    table = options.load(versions=True)
    study = Study("lgbm", options, table)
    return study, Preparation.fit(table.features, study.splits.train, ranked=table.ranked, impute=True)


def train_ensemble(
    *,
    shards: int = 5,
    select: str = "none",
    vote: str = "majority",
    preset: str | None = None,
    params: str | os.PathLike[str] | None = None,
    trees: int | None = None,
    compare: bool = True,
    **options: Any,
) -> Summary:
    """Train the ensemble, or resume its run, and return the summary. docs/ensemble.md has the options."""
    _check_choice("--select", select, (*EXPERIMENTS, "all"))
    _check_choice("--vote", vote, VOTES)
    _check_choice("--preset", preset or "auto", PRESETS)
    if not is_count(shards, 2) or shards > MAX_SHARDS:
        raise InputError(f"--shards must be from 2 to {MAX_SHARDS:,}, not {shards}")
    if trees is not None and not is_count(trees):
        raise InputError(f"--trees must be at least 1, not {trees}")
    if preset and params:
        raise InputError("give either --preset or --params, not both")
    if fixed := [name for name in _FIXED_OPTIONS if name in options]:
        raise InputError(
            f"the ensemble has one test split and one table of scores, so it takes no {fixed[0]}"
        )
    winner = winning_run(params) if params else None
    cores = core_budget(options.pop("jobs", None))
    # Workers that are threads share one copy of the table. Further cores go to LightGBM's own threads.
    study, preparation = prepare(Options(**options, cv=1, jobs=min(cores, MAX_THREADS)))
    data = describe_data(study)
    if params and winner:
        check_unseen(params, winner["data"], study)

    def params_for(rows: int) -> Params:
        chosen = winner["best_params"] if winner else preset_params(preset or "auto", rows)
        return study.spell(chosen | ({SIZE: trees} if trees else {}))

    cores = 1 if study.options.scheduler else cores
    design = Design(study, preparation, deal_shards(study, shards), params_for, vote, compare, cores)
    # The vote and the comparison change no model, so a run can be repeated with others.
    single_params = params_for(len(study.splits.train))
    settings = {"shards": shards, "select": select, "params": design.shard_params, "single": single_params}
    # Models train side by side, so threads of BLAS would only get in each other's way.
    with threadpool_limits(1, "blas"), study.open("ensemble", settings) as evaluator:
        store = evaluator.store
        assert store is not None
        experiments = []
        for one in EXPERIMENTS if select == "all" else [select]:
            experiments.append(Experiment(design, one, evaluator, store))
            experiments[-1].train()
        results = [experiment.results() for experiment in experiments]
        save_manifest(  # The first: to pick by test score would spoil that score.
            store.folder,
            "lgbm",
            experiments[0].model_files(),
            params=design.shard_params,
            table=study.table,
            scale=study.scale,
            preparation=experiments[0].preparation,
            vote=vote,
        )
        summary = {
            "kind": "ensemble",
            "model": "lgbm",
            "metric": study.metric.name,
            "protocol": study.options.protocol,
            "shards": shards,
            "vote": vote,
            "best_params": design.shard_params,
            "single_params": single_params if compare else None,
            **{key: results[0][key] for key in ("validation_score", "test_score", "test_interval")},
            "evaluations": sum(len(result["models"]) for result in results),
            "fits": evaluator.fits,
            "experiments": results,
            "data": data,
            "notes": study.notes,
            "folder": str(store.folder),
        }
        if study.classes:
            summary["confusion_matrix"] = results[0]["models"][shards]["confusion_matrix"]
        store.put("summary", summary)
    return summary


def _check_choice(option: str, given: str, choices: Sequence[str]) -> None:
    if given not in choices:
        raise InputError(f"{option}: unknown choice {given!r}{suggestion(str(given), choices)}")
