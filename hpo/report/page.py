"""From a run's folder to its page."""

import os
from importlib.resources import files
from pathlib import Path

import jinja2

from cagen_py import InputError
from cagen_py.support.files import replacing

from ..runs.store import read_run
from . import ensembles, functions, searches
from .text import describe_table

_FACTS = ("library", "metric", "protocol", "direction", "seed")


def write_report(run: str | os.PathLike[str], output: str | os.PathLike[str] | None = None) -> Path:
    """Write a run, finished or not, as one HTML file, and return its path.

    run: The run's folder.
    output: The file; by default `report.html` in that folder.

    The page loads nothing, and fits a phone's screen. An unfinished run has no test score, and a run of 0.1.0 has
    no curves, thresholds, calibration or importances. The page shows:

    - Curves, calibration and a table of thresholds, measured on the test rows. Their rates follow the weights. A
      tune trains its saved model afterwards, on more rows, so at the same threshold that model's rates differ.
      Only `fpr` promises a rate for new rows.
    - The saved model's importances. For trees they are the gain of their splits, and for a linear or kernel
      member a column's squared part in the change of the output between two rows. Members count by their weights,
      and added features for the columns that they are made of. Such importances favour columns with many values;
      for importances on fresh rows, give `load(run)` to scikit-learn's `permutation_importance`.
    - Columns that alone predict the label, with a cross-validated balanced accuracy or r2 of ranks of 0.95 or
      more. Classes of under ten rows are left out. The check misses columns that give the label away only
      together, or for only a part of the rows.
    - Effects and interactions, from a Bayesian linear model of the validation scores. A stopped trial counts with
      the score that it was heading for, and a tuned forest with the estimate from its first few trees.
    - The confusion matrix for up to 40 classes, a leaderboard, scores against time, and the best 2,000 trials.

    An ensemble has its experiments in place of the importances and the sections on a search.
    """
    found = read_run(run)
    path = found.folder / "report.html" if output is None else Path(output)
    if path.suffix.lower() not in (".html", ".htm"):  # Nor can it then overwrite data or a model.
        raise InputError(f"{path}: a report's name must end in .html")
    kind, summary = found.settings["kind"], found.summary
    sections = {"ensemble": ensembles, "optimize": functions}.get(kind, searches).sections(found)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8")).render(
        title=f"hpo {kind}" + ("" if kind in ("ensemble", "optimize") else f" {found.settings['model']}"),
        subject=describe_table(summary) if summary and "data" in summary else "",
        sections=[(title, blocks) for title, blocks in sections if blocks],
        notes=summary["notes"] if summary else (),
        facts={name: found.settings[name] for name in _FACTS if name in found.settings},
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")
    return path
