"""What DIMACS and feature models share: Boolean variables, numbered from 1, and clauses over them."""

from collections.abc import Iterable, Sequence, Set

from ..model.expression import Clause, Literal, Rule
from ..model.spec import ModelSpec
from .declarations import naming

_VALUES = (False, True)


class Booleans:
    """As in DIMACS, the number n says that variable n is true, and -n that it is false."""

    def __init__(self, path: str, names: Sequence[str], hidden: Set[int]) -> None:
        self._path, self._names, self._hidden = path, names, hidden
        # Clauses share these, which keeps hundreds of thousands of them small.
        self._literals: dict[int, Literal] = {}
        self._words: dict[int, str] = {}
        for column, variable in enumerate(sorted(range(1, len(names) + 1), key=hidden.__contains__)):
            name = names[variable - 1]
            self._literals[variable], self._literals[-variable] = (column, (1,)), (column, (0,))
            self._words[variable], self._words[-variable] = name, f"not {name}"

    def column(self, variable: int) -> int:
        return self._literals[variable][0]

    def clause(self, numbers: Sequence[int], line: int, text: str = "") -> Rule | None:
        """Return the rule that one of the literals holds, or None if that is always so."""
        if len(variables := set(map(abs, numbers))) < len(numbers):
            numbers = list(dict.fromkeys(numbers))
            if len(variables) < len(numbers):
                return None
        text = text or " or ".join(map(self._words.__getitem__, numbers)) or "an empty clause"
        return Rule(Clause(tuple(map(self._literals.__getitem__, numbers))), text, f"{self._path}:{line}")

    def model(self, rules: Iterable[Rule | None]) -> ModelSpec:
        kept = list(filter(None, rules))
        hidden = [self._names[variable - 1] for variable in sorted(self._hidden)]
        with naming(self._path):
            return ModelSpec(dict.fromkeys(self._names, _VALUES), hidden=hidden, rules=kept)
