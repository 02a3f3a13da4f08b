"""From a run's folder to its page."""

from __future__ import annotations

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
