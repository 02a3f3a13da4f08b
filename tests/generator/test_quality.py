"""Array sizes under default settings. A failure here means larger arrays, not wrong ones."""

import pytest

import cagen_py
from benchmarks.suites import paper


@pytest.mark.parametrize("case", list(paper()), ids=lambda case: case.key)
def test_the_papers_spaces_are_optimal(case):
    assert cagen_py.generate(case.load(), case.strength).optimal


@pytest.mark.parametrize(
    ("levels", "strength", "rows"),
    [
        ("2^3", 2, 4),
        ("2^100", 2, 10),
        ("9^10", 2, 81),
        ("12^4", 2, 144),
        ("7^4,5^2,3^2", 3, 343),
        ("10^5", 4, 10_000),
        ("10^2,4,3^2,2^7", 3, 400),
    ],
)
def test_known_optima_are_reached_and_proven(levels, strength, rows):
    array = cagen_py.generate(cagen_py.load(levels), strength)
    assert (len(array), array.optimal) == (rows, True)


@pytest.mark.parametrize(
    ("levels", "strength", "most_rows"),
    [("3^13", 2, 15), ("10^10", 2, 118), ("7^40", 3, 685), ("5^10", 4, 1245)],
)
def test_default_beats_greedy_growth_by_far(levels, strength, most_rows):
    model = cagen_py.load(levels)
    array = cagen_py.generate(model, strength)
    assert len(array) <= most_rows
    assert cagen_py.verify(model, array, strength)


def test_conditional_parameters_are_solved_optimally():
    parameters = {name: [*range(7), None] for name in "abcde"} | {"on": [True, False], "other": [0, 1, None]}
    rules = [f"on == ({name} is not None)" for name in "abcde"] + ["on == (other is None)"]
    array = cagen_py.generate(parameters, constraints=rules)
    assert (len(array), array.optimal) == (51, True)
