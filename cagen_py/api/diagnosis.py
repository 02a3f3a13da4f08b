"""What `locate` found, as data and as text."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..model.values import spell
from ..suites.array import Row
from ..support.errors import counted

_SHOWN = 10  # Of each kind: enough to show a pattern, and few enough to read.


class Suspect(NamedTuple):
    values: Row
    failures: int  # The failing rows that hold it.
    likely: bool  # Whether it is probably a cause.

    def __str__(self) -> str:
        values = ", ".join(f"{name}={spell(value)}" for name, value in self.values.items())
        return f"{values or 'any row: none has passed'} (in {counted(self.failures, 'failing row')})"


@dataclass(frozen=True)
class Diagnosis:
    """Row numbers count from 1, through the rows given and then those that `locate` ran itself."""

    strength: int
    passed: int
    failed: int
    further_runs: int  # Those that `locate` made after the first rows.
    likeliest: list[Suspect]  # The simplest explanation: each failing row holds one of them.
    others: list[Suspect]  # The best of the rest, in order. None is left once the causes are settled.
    other_count: int
    equivalents: list[Suspect]  # Once settled: what no valid row can tell from one of the causes.
    masked: int  # Once settled: suspects that ran only beside a cause, and are not worth a row.
    next_rows: list[Row]
    contradictions: list[list[int]]  # Sets of equal rows, of which some passed and some failed.
    unexplained: list[int]  # Failing rows of which each combination has passed elsewhere.

    @property
    def causes(self) -> list[Row]:
        """The combinations that could explain the failures, likeliest first. Once settled, only the causes."""
        return [suspect.values for suspect in (*self.likeliest, *self.others)]

    @property
    def ok(self) -> bool:
        """Whether the outcomes agree with each other."""
        return not (self.contradictions or self.unexplained)

    @property
    def settled(self) -> bool:
        """Whether the outcomes agree, and there is nothing more to run."""
        return self.ok and not self.next_rows

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        lists = {
            name: [s._asdict() for s in vars(self)[name]] for name in ("likeliest", "others", "equivalents")
        }
        return {"ok": self.ok, "settled": self.settled, "causes": self.causes, **vars(self), **lists}

    @property
    def doubt(self) -> str:
        return f"the test is flaky, or a cause has more than {counted(self.strength, 'value')}"

    def suspect_lines(self, most_others: int, settled: bool = False) -> list[str]:
        shown = [*self.likeliest, *self.others[:most_others]]
        shown = shown if settled else shown[: _SHOWN + most_others]
        lines = [f"{'cause' if settled else 'likely cause' if s.likely else 'suspect'}: {s}" for s in shown]
        lines += [f"the rules allow no row that tells it from: {s}" for s in self.equivalents[:most_others]]
        if more := len(self.likeliest) + self.other_count - len(shown):
            lines.append(f"... and {more:,} more")
        if len(self.likeliest) > _SHOWN and not settled:
            lines.append(
                f"it takes some {len(self.likeliest):,} causes to explain the failures; perhaps {self.doubt}"
            )
        return lines

    def __str__(self) -> str:
        state = (
            f"{counted(len(self.next_rows), 'further row')} to run"
            if self.next_rows
            else "nothing more to run"
        )
        lines = [f"{self.failed:,} of {counted(self.passed + self.failed, 'row')} failed; {state}"]
        lines += self.suspect_lines(_SHOWN, self.settled)
        if self.masked:
            lines.append(
                f"{counted(self.masked, 'combination')} ran only beside a cause and could hide another; "
                "run the suite again after the fix"
            )
        lines += [
            f"contradiction: {_numbers(rows)} have the same values but not the same outcome, and are left out"
            for rows in self.contradictions[:_SHOWN]
        ]
        if len(self.contradictions) > _SHOWN:
            lines.append(f"... and {len(self.contradictions) - _SHOWN:,} more contradictions")
        if self.unexplained:
            lines.append(
                f"contradiction: {_numbers(self.unexplained)} failed, but only with combinations that pass "
                f"in other rows; {self.doubt}"
            )
        return "\n  ".join(lines)


def _numbers(rows: list[int]) -> str:
    more = f" and {len(rows) - _SHOWN:,} more" if len(rows) > _SHOWN else ""
    return f"row{'s' * (len(rows) != 1)} {', '.join(map(str, rows[:_SHOWN]))}{more}"
