"""The sections for an ensemble."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..runs.store import Run
from ..runs.summary import Summary
from . import ensemble_text as text
from . import figures
from .blocks import (
    Block,
    Card,
    Cards,
    Lines,
    Listing,
    Picture,
    Section,
    confusion,
    settings_table,
    tested_card,
)
from .text import Facts, number

_PLOTTED_FEATURES = 20


def sections(run: Run) -> Iterator[Section]:
    if (summary := run.summary) is None:
        yield (
            "Result so far",
            [Lines(["This run has not finished. Its command, repeated, carries on."], True)],
        )
        return
    saved, metric = summary["experiments"][0], summary["metric"]
    cards = [tested_card(f"test {metric} of the ensemble", summary)]
    cards += [
        Card(text.model_label(model, bool(summary["data"]["classes"])), number(model[metric]))
        for model in saved["models"]
        if model["kind"] == "single" or (model["kind"] == "ensemble" and model["learner"] != "lgbm")
    ]
    verdict = Lines(list(text.verdict(saved, summary)), True)
    yield (
        "Result",
        [verdict, Cards(cards), Lines([text.design(summary)]), settings_table(summary["best_params"])],
    )
    for experiment in summary["experiments"]:
        yield f"Experiment {experiment['name']}", _experiment(experiment, summary)
    yield confusion(summary, f"Experiment {saved['name']}'s ensemble")


def _experiment(experiment: Facts, summary: Summary) -> list[Block]:
    kinds = defaultdict(list)
    for model in experiment["models"]:
        kind = "shards" if model["kind"].startswith("shard") else model["kind"]
        kinds[text.model_label(model | {"kind": kind}, bool(summary["data"]["classes"]))].append(model)
    blocks: list[Block] = [
        Lines([text.title(experiment, summary), *text.verdict(experiment, summary)]),
        Picture(
            figures.ensemble_models(kinds, summary["metric"]), "Each model's test score and training time"
        ),
        Listing(text.table(experiment, summary)),
        Lines(list(text.remarks(summary))),
    ]
    if shares := experiment["importances"]:
        largest = dict(sorted(shares.items(), key=lambda item: -item[1])[:_PLOTTED_FEATURES])
        blocks.append(Picture(figures.importances(largest), "The most important features"))
    return blocks
