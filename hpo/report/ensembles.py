"""The sections for an ensemble."""

from collections import defaultdict
from collections.abc import Iterator

from ..runs.store import Run
from ..runs.summary import Summary
from . import ensemble_text as text
from . import figures, tested
from .blocks import (
    Block,
    Card,
    Cards,
    Gallery,
    Lines,
    Listing,
    Picture,
    Section,
    settings_table,
    tested_card,
)
from .text import Facts, number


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
        [
            tested.giveaway_warning(summary),
            verdict,
            Cards(cards),
            Lines([text.design(summary)]),
            settings_table(summary["best_params"]),
        ],
    )
    for experiment in summary["experiments"]:
        yield f"Experiment {experiment['name']}", _experiment(experiment, summary)
    yield from tested.sections(summary)


def _experiment(experiment: Facts, summary: Summary) -> list[Block]:
    kinds = defaultdict(list)
    for model in experiment["models"]:
        kind = "shards" if model["kind"].startswith("shard") else model["kind"]
        kinds[text.model_label(model | {"kind": kind}, bool(summary["data"]["classes"]))].append(model)
    blocks: list[Block] = [
        Lines([text.title(experiment, summary), *text.verdict(experiment, summary)]),
        Gallery(
            [
                Picture(figures.ensemble_models(kinds, summary["metric"], by_time), description)
                for by_time, description in (
                    (False, "Each model's test score"),
                    (True, "The same, by training time"),
                )
            ]
        ),
        Listing(text.table(experiment, summary)),
        Lines(list(text.remarks(summary))),
    ]
    if shares := experiment["importances"]:
        blocks += [Lines(["The most important features:"]), *tested.importance_bars(shares)]
    return blocks
