"""The options that `hpo`'s commands share, and how a command that makes a run is wrapped."""

import functools
import inspect
import json
import os
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hpo.learners import LEARNERS
from hpo.runs.summary import Summary

from .shell import INTERRUPTED, note, status

Model = Annotated[str, Argument(metavar="MODEL", help=f"One of {', '.join(LEARNERS)}.", show_default=False)]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="The folder of a run.", show_default=False)]
Space = Annotated[Path | None, Option(metavar="FILE", help="A space file, in place of the built-in space.")]
Cells = Annotated[str, Option(metavar="KIND", help="What an array file holds: auto, values or indices.")]
Runs = Annotated[int, Option(metavar="N", help="Repeat the rows, with fresh draws from their sub-domains.")]

Data = Annotated[Path | None, Option(metavar="FILE", help="CSV (plain, zip or gzip) or Parquet.")]
Target = Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Repeatable.")]
Keep = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Keep what looks like an identifier. Repeatable.")
]
Group = Annotated[
    str | None, Option(metavar="COLUMN", help="Keep rows of one group on one side of each split.")
]
TimeColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="Train on earlier rows, score on later ones.")
]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="Weigh each row, in training and in scores.")]
Task = Annotated[
    str | None, Option(metavar="KIND", help="classification or regression. [default: by the target]")
]
Positive = Annotated[str | None, Option(metavar="CLASS", help="The positive class of a binary target.")]
Types = Annotated[
    list[str] | None,
    Option("--type", metavar="COLUMN=KIND", help="Read a column as number, category or date. Repeatable."),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of a CSV table, such as cp1252. [default: utf-8]")
]
Decimal = Annotated[
    str | None, Option(metavar="MARK", help="The decimal mark, where 1.250 is in doubt: . or ,")
]
Metric = Annotated[
    str | None,
    Option(metavar="NAME", help="A scikit-learn metric. [default: r2, or accuracy; tune: neg_log_loss]"),
]
Cv = Annotated[int | None, Option(metavar="N", help="Validation folds. [default: by the table's size]")]
Protocol = Annotated[str, Option(metavar="NAME", help="holdout, or paper (ranks on the test split).")]
Seed = Annotated[int, Option(metavar="N", help="Seeds the splits, the array and the models.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Cores to use. [default: all]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
Out = Annotated[Path | None, Option(metavar="RUN", help="The run's folder. [default: under runs/]")]
AsJson = Annotated[bool, Option("--json", help="Print the summary as one JSON object.")]

# By their names in hpo.api.options.Options, each with its default.
COMMON: dict[str, tuple[Any, Any]] = {
    "data": (Data, None),
    "target": (Target, None),
    "drop": (Drop, None),
    "keep": (Keep, None),
    "group": (Group, None),
    "time_column": (TimeColumn, None),
    "weight": (Weight, None),
    "task": (Task, None),
    "positive": (Positive, None),
    "types": (Types, None),
    "encoding": (Encoding, None),
    "decimal": (Decimal, None),
    "metric": (Metric, None),
    "cv": (Cv, None),
    "protocol": (Protocol, "holdout"),
    "seed": (Seed, 0),
    "jobs": (Jobs, None),
    "scheduler": (Scheduler, None),
    "out": (Out, None),
}


def run_command(
    render: Callable[[Summary], str], without: Collection[str] = ()
) -> Callable[[Callable[..., Summary]], Callable[..., None]]:
    """Give a command the common options and `--json`, and print the summary that it returns.

    The command receives them as `**options`, ready to pass on to the library.
    """

    def decorate(command: Callable[..., Summary]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(as_json: bool, **given: Any) -> None:
            def notify(text: str) -> None:
                status.clear()
                print(text, file=sys.stderr if as_json else sys.stdout, flush=True)

            given = {name: value for name, value in given.items() if value is not None or name not in COMMON}
            try:
                summary = command(**given, notify=notify, progress=status)
            except KeyboardInterrupt:
                note("Interrupted. The same command carries on from here.")
                os._exit(INTERRUPTED)  # The store is closed; a thread inside a long fit is not waited for.
            status.clear()
            print(json.dumps(summary) if as_json else render(summary))

        shared = {name: option for name, option in COMMON.items() if name not in without}
        parameters = [
            one for one in inspect.signature(command).parameters.values() if one.kind != one.VAR_KEYWORD
        ]
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for name, (annotation, default) in (shared | {"as_json": (AsJson, False)}).items()
        ]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate
