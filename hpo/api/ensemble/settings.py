"""LightGBM's settings for the ensemble: a preset, or the winner of an earlier run."""

import math
import os
from collections.abc import Mapping
from typing import Any

from cagen_py.support.errors import InputError, option
from hpo.data.overlap import holds_out_any
from hpo.learners.params import Params
from hpo.runs.store import read_fact, read_run
from hpo.runs.summary import Summary

from ..conclusion import TUNED_ROWS
from ..study import Study

PRESETS = ("auto", "paper")
PAPER: Params = {
    "num_leaves": 250,
    "n_estimators": 6000,
    "learning_rate": 0.02,
    "min_child_samples": 42,
    "colsample_bytree": 0.8,
    "subsample_freq": 5,
    "subsample": 0.8,
    "bagging_seed": 11,
    "max_depth": -1,
}


def preset_params(preset: str, rows: int) -> Params:
    """The paper's settings are for shards of 1.4 million rows; `auto` sizes the trees to the rows at hand."""
    if preset == "paper":
        return dict(PAPER)
    return PAPER | {
        "num_leaves": max(7, min(PAPER["num_leaves"], math.isqrt(rows) // 4)),
        "n_estimators": 300,
        "learning_rate": 0.05,
        "min_child_samples": max(1, min(PAPER["min_child_samples"], math.isqrt(rows) // 5)),
        **({"min_data_in_bin": 1} if rows < 30 else {}),
    }


def winning_run(folder: str | os.PathLike[str]) -> Summary:
    """Return the summary of a finished run that tuned LightGBM."""
    summary = read_run(folder).summary
    if summary is None:
        raise InputError(
            f"{option('params')} {folder}: this run has not finished; repeat its command to resume it"
        )
    if (model := summary.get("model", "a function")) != "lgbm":
        raise InputError(f"{option('params')} {folder}: this run tuned {model}, and the ensemble is of lgbm")
    return summary


def check_unseen(folder: str | os.PathLike[str], theirs: Mapping[str, Any], study: Study) -> None:
    """Refuse settings that were chosen with the help of rows that are now test rows."""
    ours: Mapping[str, Any] = study.describe()
    if sample := read_fact(folder, TUNED_ROWS):
        has_seen = holds_out_any(sample, study.table, study.splits.test)
    else:  # A run of format 1 knows only its size, and the places of its labels and test rows.
        same_size = all(theirs[key] == ours[key] for key in ("rows", "target", "classes"))
        has_seen = same_size and any(theirs[key] != ours[key] for key in ("labels_digest", "test_digest"))
    if has_seen:
        versions = [name for name in theirs["identifiers"] if f"{name}[1]" in ours["features"]]
        advice = "give both commands the same file, seed, columns, groups and times"
        raise InputError(
            f"{option('params')} {folder}: that run's settings have seen our test rows; "
            f"{advice}{', with ' + option('keep', versions[:1]) if versions else ''}"
        )
