"""Sets other tools' arrays beside ours."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..model.spec import Parameters
from ..suites.python_rows import Rows, as_levels
from ..support.errors import InputError
from ..support.progress import Progress
from .generation import generate
from .model import Model, as_model
from .verification import Report, percent, verify


class Entry(NamedTuple):
    name: str
    report: Report
    coverage_by_quarter: list[float]  # After the first quarter of the rows, the first half, and so on.


@dataclass(frozen=True)
class Comparison:
    """The given arrays in their order, then ours."""

    entries: list[Entry]
    lower_bound: int

    @property
    def ok(self) -> bool:
        """Whether every array is sound."""
        return all(entry.report.ok for entry in self.entries)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        arrays = [
            {"name": name, **report.to_dict(), "coverage_by_quarter": quarters}
            for name, report, quarters in self.entries
        ]
        return {"lower_bound": self.lower_bound, "arrays": arrays}

    def __str__(self) -> str:
        ours = self.entries[-1].report
        table = [["array", "rows", "vs ours", "sound", "after 1/4", "after 1/2", "after 3/4", "all rows"]]
        for name, report, quarters in self.entries:
            size = f"{report.rows / ours.rows:.2f}x" if report.ok else "-"
            table.append(
                [name, f"{report.rows:,}", size, "yes" if report.ok else "NO", *map(percent, quarters)]
            )
        table.append([f"lower bound, t={ours.strength}", f"{self.lower_bound:,}"])
        name_width = max(len(line[0]) for line in table)
        lines = [name.ljust(name_width) + "".join(cell.rjust(11) for cell in cells) for name, *cells in table]
        return "\n".join(
            [*lines, *(f"\n{name}: {report}" for name, report, _ in self.entries if not report.ok)]
        )


def compare(
    model: Model | Parameters,
    arrays: Mapping[str, Rows],
    strength: int | None = None,
    *,
    lambda_: int = 1,
    seed: int = 0,
    time: float | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Verify each named array, and set it beside the lower bound and an array that `generate` makes.

    The result prints as a table, with the coverage after each quarter of an array's rows.
    """
    model = as_model(model)
    if not isinstance(arrays, Mapping):
        raise InputError("arrays must map a name to each array")
    given = [(name, as_levels(rows, model)) for name, rows in arrays.items()]
    ours = generate(model, strength, lambda_=lambda_, seed=seed, time=time, progress=progress)
    entries = []
    for name, cells in [*given, ("cagen-py", ours.indices)]:
        reports = [
            verify(model, cells[: len(cells) * quarter // 4], strength, lambda_=lambda_, progress=progress)
            for quarter in range(1, 5)
        ]
        entries.append(Entry(name, reports[-1], [report.coverage for report in reports]))
    return Comparison(entries, ours.lower_bound)
