"""LightGBM's settings for the ensemble: a preset, or the winner of an earlier run."""

from __future__ import annotations

import math
import os
from typing import Any

from cagen_py import InputError

from ..learners.base import Params
from ..store import read_run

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


def winning_run(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the summary of a finished run that tuned LightGBM."""
    summary = read_run(folder).summary
    if summary is None:
        raise InputError(f"--params {folder}: this run has not finished; repeat its command to resume it")
    if summary["model"] != "lgbm":
        raise InputError(f"--params {folder}: this run tuned {summary['model']}, and the ensemble is of lgbm")
    return summary


def check_unseen(theirs: dict[str, Any], ours: dict[str, Any], folder: object) -> None:
    """Refuse settings that were chosen with the help of rows that are now test rows."""
    if theirs["labels_digest"] == ours["labels_digest"] and theirs["test_digest"] != ours["test_digest"]:
        versions = [name for name in theirs["identifiers"] if f"{name}[1]" in ours["features"]]
        advice = "give both commands the same --seed, --drop, --keep, --group and --time-column"
        raise InputError(
            f"--params {folder}: that run held out other rows of this table, so its settings have seen "
            f"our test rows; {advice}{''.join(f', with --keep {name}' for name in versions[:1])}"
        )
