"""The `hpo ensemble` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import hpo
from hpo.report.ensemble_text import render
from hpo.runs.summary import Summary

from .tuner_options import run_command


@run_command(render, without=("metric", "cv", "protocol", "weight"))
def ensemble(
    shards: Annotated[int, Option(metavar="N", help="Disjoint shards of the training rows.")] = 5,
    select: Annotated[
        str, Option(metavar="BY", help="Choose features by none, lgbm or rf (experiments A, B, C), or all.")
    ] = "none",
    vote: Annotated[
        str, Option(metavar="KIND", help="majority, or average (the probabilities).")
    ] = "majority",
    preset: Annotated[
        str | None, Option(metavar="NAME", help="auto (sized to the table) or paper. [default: auto]")
    ] = None,
    params: Annotated[
        Path | None, Option(metavar="RUN", help="Take the winning settings of a sweep or tune of lgbm.")
    ] = None,
    trees: Annotated[int | None, Option(metavar="N", help="Override the number of trees.")] = None,
    compare: Annotated[
        bool, Option(help="Also train one model on all rows, naive Bayes and logistic regression.")
    ] = True,
    **options: Any,
) -> Summary:
    """Train LightGBM on shards of a table, and join the models by a vote.

    Without --data it runs on scikit-learn's breast-cancer data. The same command resumes a broken run.
    """
    return hpo.train_ensemble(
        shards=shards,
        select=select,
        vote=vote,
        preset=preset,
        params=params,
        trees=trees,
        compare=compare,
        **options,
    )
