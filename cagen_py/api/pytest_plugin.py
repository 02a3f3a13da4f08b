"""Names, in pytest's summary, the values that could have made `parametrize` cases fail.

Pytest loads this at every start, so it imports the rest only when there is a failure to explain. A case's values
travel on its report, which is all that pytest-xdist sends back from its workers.
"""

from collections import defaultdict
from collections.abc import Generator
from typing import Any

import pytest
lazy from _pytest.terminal import TerminalReporter

from ..support.errors import InputError
lazy from .location import rank_suspects
lazy from .model import Model

_OTHER_SUSPECTS = 3


@pytest.hookimpl(hookwrapper=True)  # The newer `wrapper=True` would stop an old pytest from starting.
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any]:
    report = (yield).get_result()
    if isinstance(item, pytest.Function) and (
        report.when == "call" or (report.when == "setup" and report.failed)
    ):
        for mark in item.iter_markers("parametrize"):
            describe = mark.args[1:] and getattr(mark.args[1], "describe_cagen_case", None)
            if describe and (case := describe(item.callspec.params)):
                report.cagen_case = {"test": item.nodeid.removesuffix(item.name) + item.originalname, **case}


def pytest_terminal_summary(terminalreporter: TerminalReporter) -> None:
    if not {"failed", "error"} & terminalreporter.stats.keys():
        return
    runs: dict[str, list[tuple[dict[str, Any], bool]]] = defaultdict(list)
    for outcome in ("passed", "failed", "error"):
        for report in terminalreporter.stats.get(outcome, ()):
            if case := getattr(report, "cagen_case", None):
                runs[case["test"]].append((case, outcome != "passed"))
    failing = {test: cases for test, cases in sorted(runs.items()) if any(failed for _, failed in cases)}
    if failing:
        terminalreporter.section("suspects")
    for test, cases in failing.items():
        terminalreporter.write_line(
            f"{test}: {sum(failed for _, failed in cases):,} of {len(cases):,} cases failed"
        )
        for line in _findings(cases):
            terminalreporter.write_line(f"  {line}")


def _findings(cases: list[tuple[dict[str, Any], bool]]) -> list[str]:
    rows = [case["labels"] for case, _ in cases]
    labels = {name: sorted({row[name] for row in rows}) for name in rows[0]}
    negatives = {
        (list(labels).index(name), labels[name].index(case["labels"][name]))
        for case, _ in cases
        for name in case["negatives"]
    }
    try:
        model = Model(labels, negatives=negatives)
        found = rank_suspects(model, rows, [failed for _, failed in cases], cases[0][0]["strength"])
    except InputError as error:
        return [str(error)]
    lines = found.suspect_lines(_OTHER_SUSPECTS)
    if not found.ok:
        lines.append(f"some failures contradict the passes: {found.doubt}")
    return lines
