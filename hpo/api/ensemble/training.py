"""`hpo ensemble` from start to end."""

from collections.abc import Sequence
from dataclasses import replace

from threadpoolctl import threadpool_limits

from cagen_py.support.errors import InputError, option, suggestion
from hpo.analysis.giveaways import find_giveaways
from hpo.data.in_memory import Features, Values
from hpo.data.preparation import Preparation
from hpo.executors.base import core_budget
from hpo.executors.pool import MAX_THREADS
from hpo.learners.boosting import TREES
from hpo.learners.params import Params, is_count
from hpo.runs.saved_model import equal_members, save_manifest
from hpo.runs.summary import Summary
from hpo.runs.voting import VOTES

from ..options import File, Listener, Names, Options, Types, check_count, with_shared_options
from ..study import Study
from .experiment import EXPERIMENTS, Design, Experiment, deal_shards
from .settings import PRESETS, check_unseen, preset_params, winning_run

MAX_SHARDS = 1000


def prepare(options: Options) -> tuple[Study, Preparation]:
    """Load and split the table, and learn category codes and medians from its training rows."""
    table = options.load(versions=True)
    if table.sparse is not None:
        raise InputError("an ensemble takes no sparse matrix; tune or sweep one learner")
    study = Study("lgbm", options, table)
    return study, Preparation.fit(table.features, study.splits.train, ranked=table.ranked, impute=True)


@with_shared_options
def train_ensemble(
    data: Features = None,
    target: Values = None,
    *,
    shards: int = 5,
    select: str = "none",
    vote: str = "majority",
    preset: str | None = None,
    params: File | None = None,
    trees: int | None = None,
    compare: bool = True,
    drop: Names = (),
    keep: Names = (),
    types: Types = (),
    group: Values = None,
    time_column: Values = None,
    task: str | None = None,
    positive: object = None,
    encoding: str | None = None,
    decimal: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: File | None = None,
    notify: Listener | None = None,
    progress: Listener | None = None,
) -> Summary:
    """Train LightGBM on disjoint shards of a table, and join the models by a vote.

    shards: How many. They are equal in size and in their mix of labels.
    select: Choose features by "none", "lgbm" or "rf" (the paper's experiments A, B and C), or try "all" and save
        A. B and C keep those with at least 0.5% of LightGBM's splits or of a forest's decrease in impurity, on up
        to 200,000 training rows.
    vote: "majority", with ties settled by the mean probability, or "average" for that alone.
    preset: "paper" is 6,000 trees of 250 leaves at the rate 0.02, with 42 rows a leaf and 80% of features and
        rows. The default, "auto", has 300 trees at 0.05, and scales the leaves to each model's rows.
    params: The folder of a sweep or tune of lgbm, whose winning settings replace the preset. It is refused if
        that run tuned on rows that are test rows here.
    trees: Overrides the number of trees.
    compare: Also train one model on all rows, and ensembles of naive Bayes and of linear models on standardised
        features.

    Columns of versions, such as `17134.1.amd64fre`, are first split at `.`, `-` and `+` into `NAME[1]`, `NAME[2]`
    and so on. The parts of a malformed version are missing. A fifth of the rows is then held out. Categories
    become codes, with -1 for a missing or unseen one, and missing numbers become medians.

    With more than two classes, precision, recall and F1 are means over the classes. A regression's models are
    averaged, and scored by R², RMSE and MAE. `validation_score` is the mean score of each shard's model on rows
    of the next shard. For a majority vote, `predict` also gives the number of `votes`.
    """
    options = Options.among(locals())
    _check_choice("select", select, (*EXPERIMENTS, "all"))
    _check_choice("vote", vote, VOTES)
    _check_choice("preset", preset or "auto", PRESETS)
    if not is_count(shards, 2) or shards > MAX_SHARDS:
        raise InputError(f"{option('shards')} must be from 2 to {MAX_SHARDS:,}, not {shards}")
    check_count("trees", trees)
    if preset and params:
        raise InputError(f"give either {option('preset')} or {option('params')}, not both")
    winner = winning_run(params) if params else None
    cores = core_budget(jobs)
    # Workers that are threads share one copy of the table. Further cores go to LightGBM's own threads.
    study, preparation = prepare(replace(options, cv=1, jobs=min(cores, MAX_THREADS)))
    if params and winner:
        check_unseen(params, winner["data"], study)

    def params_for(rows: int) -> Params:
        chosen = winner["best_params"] if winner else preset_params(preset or "auto", rows)
        return study.spell(chosen | ({TREES: trees} if trees else {}))

    cores = 1 if study.options.scheduler else cores
    design = Design(study, preparation, deal_shards(study, shards), params_for, vote, compare, cores)
    # The vote and the comparison change no model, so a run can be repeated with others.
    single_params = params_for(len(study.splits.train))
    settings = {"shards": shards, "select": select, "params": design.shard_params, "single": single_params}
    # Models train side by side, so threads of BLAS would only get in each other's way.
    with threadpool_limits(1, "blas"), study.open("ensemble", settings) as (loop, store):
        experiments = []
        for one in EXPERIMENTS if select == "all" else [select]:
            experiments.append(Experiment(design, one, loop, store))
            experiments[-1].train()
        results = [experiment.results() for experiment in experiments]
        first = experiments[0]  # To pick by test score would spoil that score.
        files = first.model_files()
        members = equal_members("lgbm", files, design.shard_params)
        save_manifest(store.folder, files, members, study.table, study.scale, first.preparation, vote=vote)
        summary: Summary = {
            "kind": "ensemble",
            "model": "lgbm",
            "metric": study.metric.name,
            "protocol": study.options.protocol,
            "shards": shards,
            "vote": vote,
            "best_params": design.shard_params,
            "single_params": single_params if compare else None,
            "validation_score": results[0]["validation_score"],
            "test_score": results[0]["test_score"],
            "test_interval": results[0]["test_interval"],
            "evaluations": sum(len(result["models"]) for result in results),
            "fits": loop.fits,
            "experiments": results,
            "test_outputs": first.test_outputs(),
            "giveaways": find_giveaways(study.table, study.splits.train, study.splits.groups),
            "data": study.describe(),
            "notes": study.notes,
            "folder": str(store.folder),
        }
        if study.classes:
            summary["confusion_matrix"] = results[0]["models"][shards]["confusion_matrix"]
        store.put("summary", summary)
    return summary


def _check_choice(name: str, given: str, choices: Sequence[str]) -> None:
    if given not in choices:
        raise InputError(f"{option(name)}: unknown choice {given!r}{suggestion(str(given), choices)}")
